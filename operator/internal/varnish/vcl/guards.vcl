## Guards

sub vcl_recv {
	if (req.restarts == 0) {
		unset req.http.Cacheproxy-Transaction;
		# A hit and a refusal need room for no more headers than these.
		set req.http.Cacheproxy-Class = "";
		set req.http.Cacheproxy-Step = "request";
		if (!req.http.Cacheproxy-Step) {
			call too_many_headers;
		}
{{- if .Keys.Destinations}}
		# A destination can be another name of this cache. The fetcher then uses the origins.
		if (req.http.CDN-Loop && std.strstr(req.http.CDN-Loop, server.identity)) {
			set req.http.Cacheproxy-Step = "path";
			return (synth(508, "The request came back to this cache"));
		}
{{- end}}
	}
	if (local.socket == "private") {
		call private_request;
	} else if (req.restarts == 0) {
		call admit_client;
		call classify;
	} else {
		call resume;
	}
}

sub resume {
	if (req.http.Cacheproxy-Step == "close") {
		set req.backend_hint = nowhere;
		return (pipe);
	} else if (req.http.Cacheproxy-Step == "held") {
		# This line leaves the log's buffer when the answer has ended.
		std.log("cp- " + req.http.Cacheproxy-Transaction);
		return (hash);
	}
}

{{template "room for headers"}}

sub admit_client {
	{{- template "admit address"}}
	if (req.method != "GET" && req.method != "HEAD") {
		set req.http.Cacheproxy-Step = "method";
		return (synth(405, "Only GET and HEAD are served"));
	}
}

# Requests of cacheproxy itself and of other replicas, on a Unix socket. They have no client's address,
# so they skip the snippet's vcl_recv.
sub private_request {
	std.log("cp internal");
	call resume;
	if (req.url == {{quote .ReadyPath}}) {
		set req.backend_hint = internal;
		return (pass);
	}
	call classify;
	if (req.http.Cacheproxy-Only-Held) {
		set req.hash_ignore_busy = true;
	}
	if (req.http.Cacheproxy-Expire || req.http.Cacheproxy-Only-Held) {
		set req.grace = 0s;
		return (hash);
	}
{{- if .Replicas}}
	call check_owner;
{{- end}}
	call route;
}

sub classify {
{{- if .Plan.CVMFS}}
	if (req.url ~ {{quote .Patterns.Object}}) {
		set req.http.Cacheproxy-Class = "object";
	} else
{{- end}}
	if (req.url ~ "^(?:[^/%]*+[/%]){300}") {
		# The patterns below would run out of stack.
		set req.http.Cacheproxy-Step = "path";
		return (synth(414, "The path has too many slashes and escapes"));
	} else {
		if (req.url ~ "//") {
			set req.url = regsuball(req.url, {{quote .Patterns.RepeatedSlash}}, "\1\2");
		}
		call classify_merged_path;
	}
}

sub classify_merged_path {
{{- if .Plan.CVMFS}}
	if (req.url ~ {{quote .Patterns.Object}}) {
		set req.http.Cacheproxy-Class = "object";
	} else if (req.url ~ {{quote .Patterns.Metadata}}) {
		set req.http.Cacheproxy-Class = "metadata";
	} else if (req.url ~ {{quote .Patterns.External}}) {
		set req.http.Cacheproxy-Class = "external";
	} else
{{- end}}
{{- if .Plan.Frontier}}
	if (req.url ~ {{quote .Patterns.Query}}) {
		set req.http.Cacheproxy-Class = "query";
	} else if (req.url ~ {{quote .Patterns.Probe}}) {
		set req.http.Cacheproxy-Class = "probe";
	} else
{{- end}}
	{
		set req.http.Cacheproxy-Step = "path";
		return (synth(403, "This path is not one that this cache serves"));
	}
}

sub vcl_hit {
	if (local.socket == "private") {
		call private_hit;
	}
}

sub private_hit {
	# The fetcher tells us that a streamed answer ended in an error or in a shorter lifetime.
	if (req.http.Cacheproxy-Expire == "0s") {
		purge.hard();
		return (synth(204));
	} else if (req.http.Cacheproxy-Expire) {
		purge.soft(std.duration(req.http.Cacheproxy-Expire, 0s), 0s, 0s);
		return (synth(204));
	}
	if (req.http.Cacheproxy-Prefetch) {
		return (synth(200));
	}
	# There is nothing to copy if we have it already. And another replica is not given an answer that
	# expires sooner than its headers say.
	if (req.http.Cacheproxy-Source || (req.http.Cacheproxy-Only-Held &&
	    (obj.http.Cacheproxy-Bypass || (req.http.Cacheproxy-Class != "object" && obj.grace == 0s)))) {
		return (synth(204));
	}
}

sub vcl_miss {
	call need_room;
	if (local.socket == "private") {
		if (req.http.Cacheproxy-Expire || req.http.Cacheproxy-Only-Held) {
			return (synth(204));
		}
		if (req.http.Cacheproxy-Prefetch) {
			set req.backend_hint = internal;
			return (pass);
		}
	}
}
