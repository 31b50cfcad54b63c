package snmp

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/acl"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

const (
	maxCommunity = 64 // as in the API
	rereadEvery  = time.Second
)

// Access says who gets an answer.
type Access struct {
	sources   acl.List
	community string

	file string // empty unless the community is a Secret's
	read time.Time
}

// NewAccess reads the community from its Secret, if it has one.
func NewAccess(settings *plan.SNMP, secretsDir string) (*Access, error) {
	a := &Access{sources: settings.Sources, community: settings.Community}
	secret := settings.CommunitySecret
	if secret == nil {
		return a, nil
	}
	if secretsDir == "" {
		return nil, errors.New("spec.monitoring.snmp.communitySecretRef: needs --secrets-dir")
	}
	a.file = filepath.Join(secretsDir, string(secret.Name), secret.Key)
	if err := a.readSecret(); err != nil {
		return nil, fmt.Errorf("spec.monitoring.snmp.communitySecretRef: %w", err)
	}
	return a, nil
}

func (a *Access) readSecret() error {
	a.read = time.Now()
	content, err := os.ReadFile(a.file)
	if err != nil {
		return err
	}
	// Editors and echo add a line end, and some a byte order mark.
	community := strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
	if community == "" || len(community) > maxCommunity {
		return fmt.Errorf("%s must hold 1 to %d bytes, not %d", a.file, maxCommunity, len(community))
	}
	a.community = community
	return nil
}

func (a *Access) accepts(community string) bool {
	if a.file != "" && time.Since(a.read) >= rereadEvery {
		_ = a.readSecret() // While the file is being replaced, the last community holds.
	}
	return subtle.ConstantTimeCompare([]byte(community), []byte(a.community)) == 1
}
