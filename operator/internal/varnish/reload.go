package varnish

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/unixhttp"
)

// apply switches varnishd to a VCL and to a plan's parameters, or changes nothing. beforeDiscard
// runs while the old VCL's counters can still be read.
func (d *daemon) apply(ctx context.Context, p *plan.Plan, vcl string, beforeDiscard func()) error {
	wanted := parameters(p)
	if vcl == d.vcl {
		return d.useParameters(ctx, wanted)
	}
	file := filepath.Join(d.workDir, "cacheproxy.vcl")
	if err := os.WriteFile(file, []byte(vcl), 0o600); err != nil {
		return err
	}
	d.loads++
	name := fmt.Sprint("load", d.loads)
	if err := d.command(ctx, "vcl.load", name, file); err != nil {
		return blameSnippet(p, err)
	}
	err := d.useParameters(ctx, wanted)
	if err == nil {
		err = d.command(ctx, "vcl.use", name)
	}
	unused := name
	if err == nil {
		unused, d.active, d.vcl = d.active, name, vcl
	}
	if unused != "" {
		beforeDiscard()
		if err := d.command(ctx, "vcl.discard", unused); err != nil {
			slog.Warn("an unused VCL stays loaded", "error", err)
		}
	}
	return err
}

func (d *daemon) useParameters(ctx context.Context, wanted map[string]string) error {
	if err := d.setParameters(ctx, d.parameters, wanted); err != nil {
		return err
	}
	d.parameters = wanted
	return nil
}

func blameSnippet(p *plan.Plan, err error) error {
	if p.Varnish.VCL == "" {
		return fmt.Errorf("loading the VCL: %w", err)
	}
	return fmt.Errorf("%w.vcl: %w", engine.ErrRefused, err)
}

// Check has varnishd compile a plan's VCL and read its parameters, without starting a cache.
func Check(ctx context.Context, p *plan.Plan) error {
	dir, err := os.MkdirTemp("", "cacheproxy")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	// Without the socket, the compiler's warnings about it would bury its errors.
	fetcher, err := unixhttp.Serve(filepath.Join(dir, fetcherSocket), http.NotFoundHandler())
	if err != nil {
		return err
	}
	defer fetcher.Close()
	vcl, err := Render(p, dir)
	if err != nil {
		return err
	}
	file := filepath.Join(dir, "cacheproxy.vcl")
	if err := os.WriteFile(file, []byte(vcl), 0o600); err != nil {
		return err
	}
	arguments := append([]string{"-C", "-j", "none", "-n", dir, "-f", file}, storeArguments(p.Sizing)...)
	output, err := exec.CommandContext(ctx, program("d"), append(arguments, parameterArguments(parameters(p))...)...).CombinedOutput()
	if _, refused := errors.AsType[*exec.ExitError](err); refused {
		return fmt.Errorf("%w: %s", engine.ErrRefused, tidyMessage(string(output)))
	}
	return err
}
