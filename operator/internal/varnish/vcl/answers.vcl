## Answers

sub vcl_deliver {
	if (resp.http.Cacheproxy-Bypass) {
		# The store cannot take this object, or it is another client's error.
		if (resp.http.Cacheproxy-Bypass != "unless " + req.http.Host) {
			set req.http.Cacheproxy-Step = "bypass";
			return (restart);
		}
		unset resp.http.Cacheproxy-Bypass;
	}
	unset resp.http.Cacheproxy-Padding;
	unset resp.http.Via;
	unset resp.http.X-Varnish;
	unset resp.http.X-Vinyl;
	if (obj.hits > 0) {
		set resp.http.Cache-Status = "cacheproxy; hit";
		# The usual hit is counted from its byte counts alone, which halves the cost of counting.
		if (resp.status != 200 || req.http.Cacheproxy-Class != {{if .Plan.Sizing.CVMFS}}"object"{{else}}"query"{{end}}) {
			std.log("cp hit " + req.http.Cacheproxy-Class + " " + resp.status);
		}
{{- if .Plan.Sizing.Holdings}}
		# Enough for a new replica to learn what is in demand.
		if (std.random(0, 32) < 1) {
			std.log("cp sample " + req.url);
		}
{{- end}}
	} else if (resp.http.Cacheproxy-Tier) {
		set resp.http.Cache-Status = "cacheproxy; detail=" + resp.http.Cacheproxy-Tier + "; hit";
		std.log("cp hit " + req.http.Cacheproxy-Class + " " + resp.status);
	} else {
		set resp.http.Cache-Status = "cacheproxy; fwd=miss";
		std.log("cp miss " + req.http.Cacheproxy-Class + " " + resp.status);
	}
	unset resp.http.Cacheproxy-Tier;
	call log_request;
	call drain;
	return (deliver);
}

sub vcl_backend_error {
	if (bereq.is_bgfetch || bereq.http.Cacheproxy-Step != "failed") {
		return (abandon);
	}
	set beresp.ttl = 0s;
	set beresp.grace = 0s;
	set beresp.keep = 0s;
	set beresp.http.Cache-Control = "no-store";
	set beresp.http.Content-Type = "text/plain";
	set beresp.body = beresp.reason + {"
"};
	return (deliver);
}

sub vcl_synth {
	# An abandoned fetch: this cache is overloaded or broken. A 5xx would send the client to its next
	# server through this same cache. A closed connection sends it to its next proxy.
	if (resp.status == 503 && req.http.Cacheproxy-Transaction) {
		set req.http.Cacheproxy-Step = "close";
		return (restart);
	}
	if (resp.status == 405) {
		set resp.http.Allow = "GET, HEAD";
	}
	{{- template "refusal"}}
}

{{template "after each answer" . -}}
