// Package plan resolves a valid spec into the settings that a cache runs with: presets filled in,
// names normalised and sizes derived. Everything inside the pod reads a Plan, never the spec.
package plan

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/acl"
)

// The default ports, which are also those inside a pod.
const (
	CachePort = 6081
	ProxyPort = 6083 // the cache again, behind the PROXY protocol
	AdminPort = 9131
	PeerPort  = 9132
	SNMPPort  = 3401
	TLSPort   = 8443
)

// Plan is a spec with nothing left to resolve. It is not changed once made.
type Plan struct {
	Name   string
	Site   string
	Engine v1alpha1.Engine

	CVMFS    *Upstreams // nil when off
	Frontier *Upstreams // nil when off
	Routes   []Route    // nil unless this is a gateway
	Proxy    *url.URL   // the parent proxy, or nil
	CABundle string     // PEM, trusted besides the system's roots
	// Timeout is how long an origin or a destination may be silent.
	Timeout time.Duration

	Clients       acl.List
	LoadBalancers acl.List // who may speak the PROXY protocol
	Destinations  Hosts

	// Certificates are the names of the TLS Secrets. With none, TLS is off.
	Certificates []string

	Sizing    Sizing
	Disk      *Disk // nil when off
	ReadAhead bool

	SNMP          *SNMP                    // nil when off
	Elasticsearch *Elasticsearch           // nil when off
	AccessLog     v1alpha1.AccessLogFormat // empty when off

	Varnish v1alpha1.Varnish
}

// Disk holds the disk tier's settings.
type Disk struct {
	Size int64
	Key  *v1alpha1.SecretKeyReference // nil unless it is encrypted
}

// SNMP holds the agent's settings.
type SNMP struct {
	Community       string                       // empty when it comes from a Secret
	CommunitySecret *v1alpha1.SecretKeyReference // nil unless it does
	Sources         acl.List
}

// Elasticsearch holds the collector's settings.
type Elasticsearch struct {
	URL      string
	Instance string
	Interval time.Duration
}

// New resolves a CacheProxy that the CRD's rules accept. Its errors name the field.
func New(cache *v1alpha1.CacheProxy) (*Plan, error) {
	spec := &cache.Spec
	p := &Plan{
		Name:         cache.Name,
		Site:         spec.Site,
		Engine:       cmp.Or(spec.Engine, v1alpha1.EngineVarnish),
		CABundle:     spec.Upstream.CABundle,
		Destinations: newHosts(spec.Access.Destinations),
		Sizing:       newSizing(spec),
		Varnish:      spec.Varnish,
	}
	p.ReadAhead = spec.CVMFS != nil && ptr.Deref(spec.CVMFS.ReadAhead, true)
	if disk := spec.Storage.Disk; disk != nil {
		p.Disk = &Disk{Size: disk.Size.Value()}
		if disk.Encryption != nil {
			p.Disk.Key = &disk.Encryption.KeySecretRef
		}
	}
	return p, errors.Join(p.resolveUpstreams(spec), p.resolveGateway(spec), p.resolveAccess(spec), p.resolveMonitoring(&spec.Monitoring))
}

// Services lists the services that are on.
func (p *Plan) Services() []Service {
	var services []Service
	if p.CVMFS != nil {
		services = append(services, CVMFS)
	}
	if p.Frontier != nil {
		services = append(services, Frontier)
	}
	if p.Routes != nil {
		services = append(services, HTTP)
	}
	return services
}

func (p *Plan) resolveUpstreams(spec *v1alpha1.CacheProxySpec) (err error) {
	if p.CVMFS, err = resolveCVMFS(spec.CVMFS); err != nil {
		return err
	}
	if p.Frontier, err = resolveFrontier(spec.Frontier); err != nil {
		return err
	}
	p.Timeout = DefaultUpstreamTimeout
	if spec.Upstream.Timeout != "" {
		if p.Timeout, err = time.ParseDuration(string(spec.Upstream.Timeout)); err != nil {
			return fmt.Errorf("spec.upstream.timeout: %w", err)
		}
	}
	if spec.Upstream.Proxy != "" {
		if p.Proxy, err = serverURL(spec.Upstream.Proxy); err != nil {
			return fmt.Errorf("spec.upstream.proxy: %w", err)
		}
	}
	if p.CABundle != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(p.CABundle)) {
		return errors.New("spec.upstream.caBundle: holds no certificate that can be read")
	}
	return nil
}

func (p *Plan) resolveMonitoring(monitoring *v1alpha1.Monitoring) error {
	if log := monitoring.AccessLog; log != nil {
		p.AccessLog = cmp.Or(log.Format, v1alpha1.AccessLogJSON)
	}
	if collector := monitoring.Elasticsearch; collector != nil {
		if _, err := url.Parse(collector.URL); err != nil {
			return fmt.Errorf("spec.monitoring.elasticsearch.url: %w", err)
		}
		interval, err := time.ParseDuration(string(cmp.Or(collector.Interval, "10s")))
		if err != nil {
			return fmt.Errorf("spec.monitoring.elasticsearch.interval: %w", err)
		}
		p.Elasticsearch = &Elasticsearch{URL: collector.URL, Instance: cmp.Or(collector.Instance, p.Name), Interval: interval}
	}
	if snmp := monitoring.SNMP; snmp != nil {
		sources, err := addresses("spec.monitoring.snmp.sources", snmp.Sources, slices.Concat(privateRanges, wlcgPollers))
		if err != nil {
			return err
		}
		p.SNMP = &SNMP{CommunitySecret: snmp.CommunitySecretRef, Sources: sources}
		if snmp.CommunitySecretRef == nil {
			p.SNMP.Community = cmp.Or(snmp.Community, "public")
		}
	}
	return nil
}
