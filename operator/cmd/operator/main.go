// Command operator runs the CacheProxy operator.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"cacheproxy.dev/cacheproxy/operator/internal/controller"
	"cacheproxy.dev/cacheproxy/operator/internal/version"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "cacheproxy-operator:", err)
		os.Exit(1)
	}
}

func run() error {
	options, err := parseFlags()
	if err != nil {
		return err
	}
	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil))
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)

	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	manager, err := controller.NewManager(config, options)
	if err != nil {
		return err
	}
	logger.Info("Starting", "version", version.Version, "cacheImage", options.CacheImage, "namespaces", options.Namespaces)
	return manager.Start(ctrl.SetupSignalHandler())
}

func parseFlags() (controller.Options, error) {
	options := controller.Options{Recheck: 15 * time.Second}
	flag.StringVar(&options.CacheImage, "cache-image", "localhost/cacheproxy:"+version.Version, "the `image` of caches that name none")
	flag.StringVar(&options.Namespace, "operator-namespace", os.Getenv("POD_NAMESPACE"), "the `namespace` that the operator runs in (default $POD_NAMESPACE)")
	flag.Func("namespaces", "the `namespaces` to watch, with commas between them (default all)", func(list string) error {
		for namespace := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
			if len(validation.IsDNS1123Label(namespace)) > 0 {
				return fmt.Errorf("%q is not the name of a namespace", namespace)
			}
			options.Namespaces = append(options.Namespaces, namespace)
		}
		return nil
	})
	flag.StringVar(&options.LeaseName, "leader-election-id", "cacheproxy-operator", "the `name` of the lease that elects a leader")
	flag.DurationVar(&options.UpgradeTimeout, "upgrade-timeout", 10*time.Minute, "how long one cache's rollout may hold up the others' after an upgrade")
	flag.StringVar(&options.MetricsAddress, "metrics-bind-address", ":8080", "the `address` of /metrics, or 0 for none")
	flag.StringVar(&options.ProbeAddress, "health-probe-bind-address", ":8081", "the `address` of /healthz and /readyz, or 0 for none")
	flag.Parse()
	switch {
	case flag.NArg() > 0:
		return options, fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case options.Namespace == "":
		return options, errors.New("set --operator-namespace or POD_NAMESPACE")
	case options.CacheImage == "":
		return options, errors.New("--cache-image is empty")
	case options.UpgradeTimeout <= 0:
		return options, errors.New("--upgrade-timeout must be more than 0")
	}
	return options, nil
}
