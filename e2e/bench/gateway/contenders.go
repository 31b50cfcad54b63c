package gateway

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"text/template"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

const (
	pageSize  = 2 * rig.KB
	checkTime = 15 * time.Millisecond

	onlyHost, guardedHost, uncachedHost, changingHost = "only.test", "guarded.test", "uncached.test", "changing.test"
	manyHosts                                         = "app%d.test"
)

var page = bytes.Repeat([]byte("x"), pageSize)

// origin serves public pages, and checks tokens at /check.
type origin struct {
	*httptest.Server
	pages atomic.Int64
}

func newOrigin() *origin {
	o := &origin{}
	o.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/check" {
			time.Sleep(checkTime)
			if r.Header.Get("Authorization") == "" {
				w.WriteHeader(http.StatusUnauthorized)
			}
			return
		}
		o.pages.Add(1)
		w.Header().Set("Cache-Control", "public, max-age=3600")
		w.Header().Set("Content-Length", strconv.Itoa(pageSize))
		_, _ = w.Write(page)
	}))
	return o
}

func (o *origin) route(host string, cacheFor v1alpha1.RouteDuration) v1alpha1.Route {
	route := v1alpha1.Route{Host: host, Origins: []v1alpha1.RouteOrigin{{URL: o.URL}}}
	if cacheFor != "" {
		route.Auth = &v1alpha1.Auth{URL: o.URL + "/check", CacheFor: cacheFor}
	}
	return route
}

// manyRoutes are 5,000. The changing host is guarded or not.
func (o *origin) manyRoutes(guardChanging bool) []v1alpha1.Route {
	routes := []v1alpha1.Route{o.route(changingHost, ""), o.route(guardedHost, "30s"), o.route(uncachedHost, "0s")}
	if guardChanging {
		routes[0] = o.route(changingHost, "30s")
	}
	for i := len(routes); i < 5000; i++ {
		routes = append(routes, o.route(fmt.Sprintf(manyHosts, i), ""))
	}
	return routes
}

// get asks with no token, and checks the body of a 200.
func get(ctx context.Context, c *rig.Cache, host string) (status int, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.Listen+"/", nil)
	if err != nil {
		return 0, err
	}
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode == http.StatusOK && !bytes.Equal(body, page) {
		err = rig.ErrWrongBody
	}
	return response.StatusCode, err
}

// A program is a gateway that is measured.
type program struct {
	name string
	// start returns the command that runs it. write replaces its routes, and reload then makes it read them.
	start  func(context.Context, *rig.Lab, *rig.Cache) (*exec.Cmd, error)
	write  func(*rig.Cache, []v1alpha1.Route) error
	reload func(*rig.Cache) error
}

func (p program) with(ctx context.Context, routes []v1alpha1.Route) rig.Contender {
	return rig.Contender{
		Name: p.name,
		Configure: func(ctx context.Context, l *rig.Lab, c *rig.Cache) (*exec.Cmd, error) {
			command, err := p.start(ctx, l, c)
			return command, errors.Join(err, p.write(c, routes))
		},
		Serves: func(c *rig.Cache) error {
			_, err := get(ctx, c, routes[0].Host)
			return err
		},
	}
}

var ours = program{
	name:  "CacheProxy",
	start: rig.Ours.Configure,
	write: func(c *rig.Cache, routes []v1alpha1.Route) error {
		return c.WriteDocument(func(spec *v1alpha1.CacheProxySpec) { spec.CVMFS, spec.HTTP = nil, &v1alpha1.HTTP{Routes: routes} })
	},
	reload: func(*rig.Cache) error { return nil },
}

//go:embed nginx.conf
var nginxConf string

var nginx = program{
	name: "nginx",
	start: func(ctx context.Context, _ *rig.Lab, c *rig.Cache) (*exec.Cmd, error) {
		return exec.CommandContext(ctx, "nginx", "-e", "stderr", "-c", filepath.Join(c.Dir, "nginx.conf")), nil
	},
	write: func(c *rig.Cache, routes []v1alpha1.Route) error {
		var content bytes.Buffer
		err := template.Must(template.New("").Parse(nginxConf)).Execute(&content, struct {
			Dir, Listen, Origin string
			Routes              []v1alpha1.Route
		}{c.Dir, c.Listen, strings.TrimPrefix(routes[0].Origins[0].URL, "http://"), routes})
		return errors.Join(err, os.WriteFile(filepath.Join(c.Dir, "nginx.conf"), content.Bytes(), 0o644))
	},
	reload: func(c *rig.Cache) error {
		text, err := os.ReadFile(filepath.Join(c.Dir, "nginx.pid"))
		if err != nil {
			return err
		}
		pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
		if err != nil {
			return err
		}
		return syscall.Kill(pid, syscall.SIGHUP)
	},
}
