package tlsfront

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

// certificate is one Secret as it was last read.
type certificate struct {
	secret string
	// inUse is nil if the Secret has never held a certificate.
	inUse *tls.Certificate
	// files are what inUse was read from.
	files [2][]byte
	// problem is what is wrong with the Secret's present content.
	problem error
}

// reread returns the certificate that the Secret now holds, or else this one and the reason.
func (c certificate) reread(dir string) certificate {
	next := c
	var chainErr, keyErr error
	next.files[0], chainErr = os.ReadFile(filepath.Join(dir, c.secret, "tls.crt"))
	next.files[1], keyErr = os.ReadFile(filepath.Join(dir, c.secret, "tls.key"))
	if c.problem = errors.Join(chainErr, keyErr); c.problem != nil {
		return c
	}
	if c.inUse == nil || !slices.EqualFunc(c.files[:], next.files[:], bytes.Equal) {
		mark := []byte("\ufeff")
		pair, err := tls.X509KeyPair(bytes.TrimPrefix(next.files[0], mark), bytes.TrimPrefix(next.files[1], mark))
		if err != nil {
			c.problem = err
			return c
		}
		next.inUse = &pair
	}
	// One that is out of date is still better than none.
	if next.problem = checkDates(next.inUse); next.problem != nil && c.inUse != nil {
		c.problem = next.problem
		return c
	}
	return next
}

func checkDates(pair *tls.Certificate) error {
	switch now, leaf := time.Now(), pair.Leaf; {
	case now.After(leaf.NotAfter):
		return fmt.Errorf("the certificate expired at %s", leaf.NotAfter.Format(time.RFC3339))
	case now.Before(leaf.NotBefore):
		return fmt.Errorf("the certificate is not valid until %s", leaf.NotBefore.Format(time.RFC3339))
	}
	return nil
}

// report logs how a certificate differs from what it was.
func (c certificate) report(was certificate) {
	switch {
	case c.problem != nil && fmt.Sprint(was.problem) != c.problem.Error():
		slog.Error("a TLS Secret is bad: any certificate that it had stays in use", "secret", c.secret, "error", c.problem)
	case c.problem == nil && (c.inUse != was.inUse || was.problem != nil):
		slog.Info("a certificate is in use", "secret", c.secret, "names", c.inUse.Leaf.DNSNames, "notAfter", c.inUse.Leaf.NotAfter)
	}
}

func (c certificate) snapshot() snapshot.Certificate {
	s := snapshot.Certificate{Secret: c.secret}
	if c.inUse != nil {
		s.Names, s.NotAfter = c.inUse.Leaf.DNSNames, c.inUse.Leaf.NotAfter
	}
	if c.problem != nil {
		s.Error = c.problem.Error()
	}
	return s
}

// choose prefers a certificate with the very name to a wildcard, and gives the first to a client
// that none suits.
func choose(certificates []certificate, hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	var first, suitable *tls.Certificate
	for _, c := range certificates {
		if c.inUse == nil {
			continue
		}
		if first == nil {
			first = c.inUse
		}
		if hello.SupportsCertificate(c.inUse) != nil {
			continue
		}
		if slices.ContainsFunc(c.inUse.Leaf.DNSNames, func(name string) bool { return strings.EqualFold(name, hello.ServerName) }) {
			return c.inUse, nil
		}
		if suitable == nil {
			suitable = c.inUse
		}
	}
	switch {
	case suitable != nil:
		return suitable, nil
	case first != nil:
		return first, nil
	}
	return nil, errors.New("TLS is off")
}
