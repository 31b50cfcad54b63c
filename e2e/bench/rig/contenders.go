package rig

import (
	"bytes"
	"context"
	"crypto/rand"
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/template"

	"k8s.io/apimachinery/pkg/api/resource"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

//go:embed config
var configFiles embed.FS

var configs = template.Must(template.ParseFS(configFiles, "config/*"))

// A Contender is a cache program with its settings.
type Contender struct {
	Name string
	// Configure writes the cache's files, and returns the command that runs it in the foreground
	// until SIGINT. The command must come from exec.CommandContext.
	Configure func(context.Context, *Lab, *Cache) (*exec.Cmd, error)
	// Serves tells when it has started. Nil: when it gives a CVMFS object.
	Serves func(*Cache) error
}

func (c Contender) String() string { return c.Name }

// The usual contenders.
var (
	Ours     = CacheProxy("CacheProxy", nil)
	WithDisk = CacheProxy("CacheProxy, disk tier", func(spec *v1alpha1.CacheProxySpec) {
		spec.Storage.Disk = &v1alpha1.Disk{Size: resource.MustParse("50G")}
	})
	Varnish = varnish("Varnish", "varnish.vcl")
	Squid   = Contender{Name: "Squid", Configure: configureSquid}
	Nginx   = nginx("nginx", "on")
	// VarnishTuned fails over and revalidates as well as VCL alone allows.
	VarnishTuned = varnish("Varnish, tuned", "varnish-tuned.vcl")
	// NginxCopying is the faster nginx for small objects.
	NginxCopying = nginx("nginx, no sendfile", "off")
)

// AgainstPeers lists a contender and then the three peers.
func AgainstPeers(ours Contender) []Contender { return []Contender{ours, Varnish, Squid, Nginx} }

// CacheProxy is CacheProxy with its defaults, the lab's origins and store, and perhaps a change.
// Its Secrets are under "secrets" in the cache's Dir.
func CacheProxy(name string, change func(*v1alpha1.CacheProxySpec), args ...string) Contender {
	return Contender{Name: name, Configure: func(ctx context.Context, l *Lab, c *Cache) (*exec.Cmd, error) {
		return exec.CommandContext(ctx, l.Program, append([]string{
			"serve", "-f", c.Document(), "--state-dir", c.StateDir(), "--secrets-dir", filepath.Join(c.Dir, "secrets"),
			"--listen", c.Listen, "--admin-listen", c.Admin, "--snmp-listen", c.SNMP,
		}, args...)...), c.WriteDocument(change)
	}}
}

// Replicas are contenders that share one cache when they are started together, with no others.
func Replicas(name string, count int) []Contender {
	secret := rand.Text() + rand.Text()
	replica := Contender{Name: name, Configure: func(ctx context.Context, l *Lab, c *Cache) (*exec.Cmd, error) {
		file := filepath.Join(c.Dir, "peer-secret")
		if err := os.WriteFile(file, []byte(secret), 0o600); err != nil {
			return nil, err
		}
		peers := strings.Join(Each(c.group, func(c *Cache) string { return c.Peer }), ",")
		return CacheProxy(name, nil, "--peer-listen", c.Peer, "--peers", peers, "--peer-secret-file", file).Configure(ctx, l, c)
	}}
	return Each(make([]int, count), func(int) Contender { return replica })
}

// Document is the file that a CacheProxy follows.
func (c *Cache) Document() string { return filepath.Join(c.Dir, "cacheproxy.json") }

// WriteDocument replaces that file.
func (c *Cache) WriteDocument(change func(*v1alpha1.CacheProxySpec)) error {
	var document v1alpha1.CacheProxy
	document.APIVersion, document.Kind, document.Name = v1alpha1.GroupVersion.String(), v1alpha1.Kind, "bench"
	spec := &document.Spec
	spec.Storage.Memory = resource.NewQuantity(int64(c.lab.StoreMiB)*MiB, resource.BinarySI)
	spec.CVMFS = &v1alpha1.CVMFS{Origins: Each(c.lab.Origins, func(o *Origin) v1alpha1.CVMFSOrigin { return v1alpha1.CVMFSOrigin{URL: o.url()} })}
	if c.lab.Frontier {
		spec.Frontier = &v1alpha1.Frontier{Origins: Each(c.lab.Origins, func(o *Origin) v1alpha1.FrontierOrigin { return v1alpha1.FrontierOrigin{URL: o.url()} })}
	}
	if change != nil {
		change(spec)
	}
	content, err := json.Marshal(document)
	if err != nil {
		return err
	}
	draft := c.Document() + ".new"
	if err := os.WriteFile(draft, content, 0o644); err != nil {
		return err
	}
	return os.Rename(draft, c.Document())
}

// varnish has v4A's nuke_limit. At the default, a large object is cut short in a full cache.
func varnish(name, vcl string) Contender {
	return Contender{Name: name, Configure: func(ctx context.Context, l *Lab, c *Cache) (*exec.Cmd, error) {
		file, err := c.writeConfig(vcl)
		return exec.CommandContext(ctx, "varnishd", "-F", "-f", file, "-n", c.StateDir(), "-a", c.Listen,
			"-p", "nuke_limit=5000", "-s", fmt.Sprintf("malloc,%dM", l.StoreMiB)), err
	}}
}

func configureSquid(ctx context.Context, _ *Lab, c *Cache) (*exec.Cmd, error) {
	file, err := c.writeConfig("squid.conf")
	if err != nil {
		return nil, err
	}
	// The service name keeps its shared memory apart from another Squid's. -F makes it read its
	// index before it serves, so that after a restart it misses nothing that it has.
	args := []string{"-N", "-F", "-d", "1", "-f", file, "-n", "bench" + filepath.Base(c.Dir)}
	_, err = Output(exec.CommandContext(ctx, "squid", append(args, "-z")...))
	return exec.CommandContext(ctx, "squid", args...), err
}

func nginx(name, sendfile string) Contender {
	return Contender{Name: name, Configure: func(ctx context.Context, _ *Lab, c *Cache) (*exec.Cmd, error) {
		if err := os.WriteFile(filepath.Join(c.Dir, "sendfile.conf"), []byte("sendfile "+sendfile+";\n"), 0o644); err != nil {
			return nil, err
		}
		file, err := c.writeConfig("nginx.conf")
		return exec.CommandContext(ctx, "nginx", "-e", "stderr", "-c", file), err
	}}
}

func (c *Cache) writeConfig(name string) (string, error) {
	var content bytes.Buffer
	err := configs.ExecuteTemplate(&content, name, struct {
		*Cache
		Origins  []string
		MiB      int
		Frontier bool
	}{c, Each(c.lab.Origins, (*Origin).Address), c.lab.StoreMiB, c.lab.Frontier})
	if err != nil {
		return "", err
	}
	file := filepath.Join(c.Dir, name)
	return file, os.WriteFile(file, content.Bytes(), 0o644)
}
