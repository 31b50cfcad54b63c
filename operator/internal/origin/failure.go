package origin

import (
	"errors"
	"fmt"
	"slices"
)

// Failure says why no target gave a valid response. The zero value means that there was no target.
type Failure struct{ results []targetError }

type targetError struct {
	Target
	err error
}

// Add records a target's error. A verdict is never replaced by the absence of one.
func (f *Failure) Add(target Target, err error) {
	index := slices.IndexFunc(f.results, func(result targetError) bool { return result.IsSame(target) })
	if index < 0 {
		f.results = append(f.results, targetError{target, err})
	} else if IsVerdict(err) || !IsVerdict(f.results[index].err) {
		f.results[index].err = err
	}
}

// GetError returns a target's error, or nil if no request was sent to it.
func (f *Failure) GetError(target Target) error {
	for _, result := range f.results {
		if result.IsSame(target) {
			return result.err
		}
	}
	return nil
}

// Covers reports whether this failure is also the result for targets. It is not if one of them was
// not tried, or if the named one's request was canceled.
func (f *Failure) Covers(targets []Target) bool {
	return !slices.ContainsFunc(targets, func(target Target) bool {
		err := f.GetError(target)
		return err == nil || target.IsNamed && errors.Is(err, ErrCanceled)
	})
}

// GetNamedVerdict returns the verdict of the target that the client named, or nil.
func (f *Failure) GetNamedVerdict(targets []Target) error {
	for _, target := range targets {
		if err := f.GetError(target); target.IsNamed && IsVerdict(err) {
			return err
		}
	}
	return nil
}

// GetAnyVerdict returns the named target's verdict, or else another's, or nil. Another target's 404
// counts only if every target that is expected to have the resource has responded.
func (f *Failure) GetAnyVerdict(targets []Target) error {
	if verdict := f.GetNamedVerdict(targets); verdict != nil {
		return verdict
	}
	var notFound error
	isComplete := true
	for _, target := range targets {
		switch err := f.GetError(target); {
		case IsNotFound(err):
			notFound = err
		case IsVerdict(err):
			return err
		case !target.IsSpeculative:
			isComplete = false
		}
	}
	if !isComplete {
		return nil
	}
	return notFound
}

// Err joins the errors, one line for each target.
func (f *Failure) Err() error {
	lines := make([]error, len(f.results))
	for i, result := range f.results {
		lines[i] = fmt.Errorf("%s: %w", result.url.Host, result.err)
	}
	return errors.Join(lines...)
}
