package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/document"
)

// annotationApplied holds the digest of what was last applied to an object.
const annotationApplied = "cacheproxy.dev/applied"

// objectPointer is a pointer to an API type T.
type objectPointer[T any] interface {
	*T
	client.Object
}

// manifest is what a builder returns: an apply configuration or, for prometheus-operator, an object.
type manifest any

// changeSet collects the writes that some objects need, and then makes them.
type changeSet struct {
	*pass
	applies  []change
	removals []removal
	err      error
}

type change struct {
	live client.Object
	// wanted is untyped because that is the one form in which the client applies every kind.
	wanted *unstructured.Unstructured
}

type removal struct {
	live        client.Object
	propagation metav1.DeletionPropagation
}

// read returns the cache's object of that name, or an empty one. If the name is another owner's, it
// also returns a problem.
func read[T any, P objectPointer[T]](ctx context.Context, p *pass, name string) (P, error) {
	live, key := P(new(T)), types.NamespacedName{Namespace: p.cache.Namespace, Name: name}
	err := p.client.Get(ctx, key, live)
	if apierrors.IsNotFound(err) {
		// The informers hold only objects with the operator's label.
		err = p.api.Get(ctx, key, live)
	}
	if err != nil {
		return new(T), client.IgnoreNotFound(err)
	}
	if !metav1.IsControlledBy(live, p.cache) {
		p.lookAgain(p.Recheck)
		return new(T), &problemError{reasonNameTaken, fmt.Sprintf(
			"%s %s exists and does not belong to this CacheProxy; remove it, or give the CacheProxy another name", kindOf(live), name)}
	}
	return live, nil
}

// readLeftover returns the cache's object of a type that it should not have, or an empty one.
func readLeftover[T any, P objectPointer[T]](ctx context.Context, p *pass) (P, error) {
	live := P(new(T))
	if err := p.client.Get(ctx, client.ObjectKeyFromObject(p.cache), live); err != nil || !metav1.IsControlledBy(live, p.cache) {
		return new(T), client.IgnoreNotFound(err)
	}
	return live, nil
}

func exists(object client.Object) bool {
	return object.GetUID() != ""
}

func kindOf(object client.Object) string {
	return reflect.TypeOf(object).Elem().Name()
}

// want reads the live object of type T, and adds the manifest.
func want[T any, P objectPointer[T]](ctx context.Context, c *changeSet, built manifest) {
	wanted := c.prepare(built)
	live, err := read[T, P](ctx, c.pass, wanted.GetName())
	c.err = errors.Join(c.err, err)
	c.compare(live, wanted)
}

// unwanted adds the removal of the cache's object of type T, if it has one.
func unwanted[T any, P objectPointer[T]](ctx context.Context, c *changeSet) {
	live, err := readLeftover[T, P](ctx, c.pass)
	c.err = errors.Join(c.err, err)
	if exists(live) && live.GetDeletionTimestamp() == nil {
		c.removals = append(c.removals, removal{live, metav1.DeletePropagationBackground})
	}
}

// add has the manifest applied unless the live object agrees with it. Commit then updates live.
func (c *changeSet) add(live client.Object, built manifest) {
	c.compare(live, c.prepare(built))
}

func (c *changeSet) compare(live client.Object, wanted *unstructured.Unstructured) {
	if !wasApplied(live, wanted) || !stillOwns(live, wanted) {
		c.applies = append(c.applies, change{live, wanted})
	}
}

// prepare adds the owner and the digest to a manifest.
func (p *pass) prepare(built manifest) *unstructured.Unstructured {
	encoded := encode(built)
	wanted := &unstructured.Unstructured{}
	utilruntime.Must(wanted.UnmarshalJSON(encoded))
	utilruntime.Must(unstructured.SetNestedField(wanted.Object, document.Revision(encoded), "metadata", "annotations", annotationApplied))
	p.own(wanted)
	return wanted
}

func (p *pass) own(object client.Object) {
	object.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(p.cache, v1alpha1.GroupVersion.WithKind(v1alpha1.Kind))})
}

func wasApplied(live, wanted client.Object) bool {
	return live.GetAnnotations()[annotationApplied] == wanted.GetAnnotations()[annotationApplied]
}

// encode is for API types, whose encoding cannot fail.
func encode[T any](value T) []byte {
	encoded, err := json.Marshal(value)
	utilruntime.Must(err)
	return encoded
}

func (c *changeSet) commit(ctx context.Context) error {
	if c.err != nil {
		return c.err
	}
	// An edit of which the API server refuses one part must not change a running cache by halves.
	if len(c.applies) > 1 && slices.ContainsFunc(c.applies, func(change change) bool { return exists(change.live) }) {
		for _, change := range c.applies {
			if _, err := c.apply(ctx, change, client.DryRunAll); err != nil {
				return err
			}
		}
	}
	var applied []string
	for _, change := range c.applies {
		result, err := c.apply(ctx, change)
		if err != nil {
			return err
		}
		if exists(change.live) {
			applied = append(applied, kindOf(change.live)+" "+result.GetName())
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(result.Object, change.live); err != nil {
			return err
		}
	}
	if len(applied) > 0 {
		c.events.Eventf(c.cache, nil, corev1.EventTypeNormal, "Updated", "Apply", "Updated %s", strings.Join(applied, ", "))
	}
	for _, removal := range c.removals {
		if err := c.remove(ctx, removal); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) remove(ctx context.Context, removal removal) error {
	live := removal.live
	err := p.client.Delete(ctx, live, client.Preconditions{UID: new(live.GetUID())}, client.PropagationPolicy(removal.propagation))
	if err != nil {
		return client.IgnoreNotFound(fmt.Errorf("removing %s %s: %w", kindOf(live), live.GetName(), err))
	}
	p.events.Eventf(p.cache, live, corev1.EventTypeNormal, "Removed", "Delete", "Removed %s %s", kindOf(live), live.GetName())
	return nil
}

func (c *changeSet) apply(ctx context.Context, change change, options ...client.ApplyOption) (*unstructured.Unstructured, error) {
	object := change.wanted.DeepCopy()
	if exists(change.live) {
		// Force is used only on the very version that was seen to be this cache's.
		object.SetResourceVersion(change.live.GetResourceVersion())
		options = append(options, client.ForceOwnership)
	}
	if err := c.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), options...); err != nil {
		return nil, fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return object, nil
}
