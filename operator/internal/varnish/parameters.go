package varnish

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// unreadRecords are the log records that a request would write and that nothing reads. Formatting
// them is a sixth of the cost of a hit.
var unreadRecords = strings.Fields(`Begin End Link SessOpen SessClose Proxy ReqStart Hit HitPass HitMiss
	ReqMethod ReqURL ReqProtocol ReqHeader ReqUnset RespProtocol RespReason RespHeader RespUnset
	BereqMethod BereqURL BereqProtocol BereqHeader BereqUnset BereqAcct
	BerespProtocol BerespStatus BerespReason BerespHeader BerespUnset BackendOpen BackendClose
	VCL_acl VCL_call VCL_return VCL_use TTL Storage Fetch_Body Length Filters Debug ExpKill`)

// generatedParameters are varnishd's settings for a plan, before the spec's own.
func generatedParameters(p *plan.Plan) map[string]string {
	// A second pool only pays where many cores contend for the first one's lock.
	pools := 1
	if runtime.GOMAXPROCS(0) > 8 {
		pools = 2
	}
	generated := map[string]string{
		"thread_pools":        strconv.Itoa(pools),
		"thread_pool_min":     "50",
		"thread_pool_max":     strconv.Itoa(p.Sizing.Threads / pools),
		"thread_pool_timeout": "60",
		// Under overload, clients wait for a thread: they are not dropped, and varnishd does not panic.
		"thread_queue_limit":   "100000",
		"thread_pool_watchdog": "3600",
		"listen_depth":         "8192",
		"timeout_idle":         "60",
		"pipe_timeout":         strconv.Itoa(int(p.GetEngineTimeout().Seconds())),
		"send_timeout":         strconv.Itoa(int(longestTransfer.Seconds())),

		// A workspace holds the largest legal request and the log's buffer, which holds its URL again.
		"http_req_size":    strconv.Itoa(plan.MaxRequestSize),
		"http_req_hdr_len": strconv.Itoa(plan.MaxHeaderSize),
		// 50 headers, the 6 slots of the first line, and all that Varnish and the VCL add.
		"http_max_hdr":      "72",
		"http_resp_size":    "8k",
		"vsl_buffer":        "13k",
		"vsl_reclen":        strconv.Itoa(plan.MaxRequestSize + 64),
		"workspace_client":  "44k",
		"workspace_backend": "48k",
		"vsl_space":         strconv.FormatInt(min(8*plan.MiB+p.Sizing.Memory()/256, 80*plan.MiB), 10),
		"vsl_mask":          logMask(p.AccessLog != ""),
		// Each management command would put some 25 lines in the journal.
		"syslog_cli_traffic": "off",

		// Compiled VCL is little but calls into varnishd. Optimising it fully would double each reload.
		"cc_command": "%D -Og -g0",

		// Lifetimes are the origin's alone.
		"default_ttl":   "0",
		"default_grace": "0",
		"default_keep":  "0",
		"shortlived":    "0",
		// An object's name is the hash of its bytes as they are.
		"http_gzip_support": "off",
		// One large object may need the room of a great many small ones.
		"nuke_limit":     "100000000",
		"ban_lurker_age": "0.001",
	}
	if p.Routes != nil {
		maps.Copy(generated, gatewayParameters)
	}
	return generated
}

func logMask(accessLog bool) string {
	detail := ",-Timestamp,-RespStatus"
	if accessLog {
		detail = ",+Timestamp,+RespStatus"
	}
	return "-" + strings.Join(unreadRecords, ",-") + detail
}

// parameters are the generated ones under the spec's own.
func parameters(p *plan.Plan) map[string]string {
	all := generatedParameters(p)
	for name, value := range p.Varnish.Parameters {
		all[name] = value.String()
	}
	return all
}

// parameterArguments lists -p options in an order that keeps each within the bounds that others set.
func parameterArguments(parameters map[string]string) []string {
	first := []string{"thread_pool_min", "vsl_buffer"}
	var arguments []string
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		argument := []string{"-p", name + "=" + parameters[name]}
		if slices.Contains(first, name) {
			arguments = append(argument, arguments...)
		} else {
			arguments = append(arguments, argument...)
		}
	}
	return arguments
}

// setParameters takes varnishd from one set of parameters to another, or leaves it at the first.
func (d *daemon) setParameters(ctx context.Context, from, to map[string]string) error {
	err := d.changeParameters(ctx, from, to)
	if err != nil {
		// What failed above fails here too, and was never changed.
		_ = d.changeParameters(context.WithoutCancel(ctx), to, from)
	}
	return err
}

func (d *daemon) changeParameters(ctx context.Context, from, to map[string]string) error {
	var commands [][]string
	for _, name := range slices.Sorted(maps.Keys(from)) {
		if _, kept := to[name]; !kept {
			commands = append(commands, []string{"param.reset", name})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(to)) {
		if old, was := from[name]; !was || old != to[name] {
			commands = append(commands, []string{"param.set", name, to[name]})
		}
	}
	// Some parameters bound others, so those that fail get a second turn after the rest.
	commands = slices.DeleteFunc(commands, func(command []string) bool { return d.command(ctx, command...) == nil })
	var first error
	for _, command := range commands {
		if err := d.command(ctx, command...); err != nil && first == nil {
			first = fmt.Errorf("%w.parameters.%s: %w", engine.ErrRefused, command[1], err)
		}
	}
	return first
}
