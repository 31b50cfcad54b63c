package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"cacheproxy.dev/cacheproxy/operator/internal/cli/cluster"
	"cacheproxy.dev/cacheproxy/operator/internal/cli/control"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

const stateDirVariable = "CACHEPROXY_STATE_DIR"

// DefaultStateDir is where `serve` keeps its state when no flag says.
func DefaultStateDir() string { return cmp.Or(os.Getenv(stateDirVariable), "/var/lib/cacheproxy") }

// options say which cache a command is about, and how it prints.
type options struct {
	name    string
	kubectl cluster.Kubectl

	stateDir   string
	admin, url serverFlag

	output formatFlag
}

func (o *options) addFlags(command *cobra.Command) {
	o.output = formatText
	flags := command.Flags()
	flags.StringVarP(&o.kubectl.Namespace, "namespace", "n", "", "the cache's namespace")
	flags.StringVar(&o.kubectl.Context, "context", "", "the kubeconfig's context")
	flags.StringVar(&o.kubectl.Kubeconfig, "kubeconfig", "", "the kubeconfig `file`")
	flags.StringVar(&o.stateDir, "state-dir", "", "the state `directory` of a cache on this machine (default $"+stateDirVariable+")")
	flags.VarP(&o.output, "output", "o", "text or json")
	o.addCompletions(command)
}

func (o *options) addAdminFlag(command *cobra.Command) {
	o.admin.defaultPort = plan.AdminPort
	command.Flags().Var(&o.admin, "admin", "one cache's admin port, such as http://cache.example.org:9131")
	command.MarkFlagsMutuallyExclusive("admin", "state-dir")
}

// settle takes the cache's name, if there is one, and decides between the cluster and this machine.
func (o *options) settle(command *cobra.Command, names []string) error {
	if len(names) > 1 {
		return fmt.Errorf("name one cache, not %s", strings.Join(names, " and "))
	}
	o.name = strings.Join(names, "")
	inCluster := o.name != "" || o.kubectl != cluster.Kubectl{}
	if inCluster && !o.inCluster() {
		return errors.New("NAME, --namespace, --context and --kubeconfig choose a cache in Kubernetes, so they go with no state directory or URL")
	}
	if inCluster || !o.inCluster() || isPlugin(command) {
		return nil
	}
	if _, err := os.Stat(DefaultStateDir()); err == nil || os.Getenv(stateDirVariable) != "" {
		o.stateDir = DefaultStateDir()
	}
	return nil
}

func (o *options) inCluster() bool { return o.stateDir == "" && o.admin.URL == nil && o.url.URL == nil }

// locate finds the cache. Its pods are those of this moment.
func (o *options) locate(ctx context.Context) (*target, error) {
	switch {
	case o.stateDir != "":
		return &target{control: control.Socket(o.stateDir)}, nil
	case o.admin.URL != nil:
		return &target{control: control.Admin(o.admin.URL)}, nil
	}
	cache, err := o.kubectl.Find(ctx, o.name)
	return &target{kubectl: o.kubectl, cache: cache}, err
}

// A serverFlag is a scheme, a host and a port. The scheme may be left out, and then the port too.
type serverFlag struct {
	URL         *url.URL
	defaultPort int
}

func (*serverFlag) Type() string { return "URL" }

func (f *serverFlag) String() string {
	if f.URL == nil {
		return ""
	}
	return f.URL.String()
}

func (f *serverFlag) Set(text string) error {
	bare := !strings.Contains(text, "://")
	if bare {
		text = "http://" + text
	}
	parsed, err := url.Parse(text)
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Hostname() == "" ||
		parsed.RequestURI() != "/" || parsed.User != nil {
		return errors.New("must be http://HOST:PORT, with no path")
	}
	if bare && parsed.Port() == "" {
		parsed.Host = net.JoinHostPort(parsed.Hostname(), strconv.Itoa(f.defaultPort))
	}
	f.URL = &url.URL{Scheme: parsed.Scheme, Host: parsed.Host}
	return nil
}

type formatFlag string

const (
	formatText formatFlag = "text"
	formatJSON formatFlag = "json"
)

func (*formatFlag) Type() string     { return "format" }
func (f *formatFlag) String() string { return string(*f) }

func (f *formatFlag) Set(text string) error {
	if *f = formatFlag(text); *f != formatText && *f != formatJSON {
		return errors.New("must be text or json")
	}
	return nil
}
