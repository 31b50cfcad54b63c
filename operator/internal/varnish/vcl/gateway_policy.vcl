## Caching policy

sub vcl_recv {
	call take_step;
}

sub vcl_hash {
	return (lookup);
}

sub vcl_hit {
	return (deliver);
}

sub vcl_miss {
	# A miss asks for the whole page, which is a waste if it will not be stored.
	if (req.is_hitmiss && req.http.Cacheproxy-Step == "page" &&
	    (req.method == "HEAD" || req.http.Range || req.http.If-None-Match || req.http.If-Modified-Since)) {
		return (pass);
	}
	set req.http.Cacheproxy-Transaction = req.xid;
	set req.http.Cacheproxy-Refresh = req.http.Cache-Control;
	return (fetch);
}

sub vcl_pass {
	# Varnish fails a fetch whose Range it cannot parse, such as one with several ranges.
	if (req.http.Range) {
		set req.http.Cacheproxy-Range = req.http.Range;
		unset req.http.Range;
	}
}

sub vcl_pipe {
	if (req.http.Cacheproxy-Step == "bypass") {
		set bereq.backend = bypass;
	} else {
		set bereq.backend = streams;
	}
	call mark_hop;
	std.log("cp pass http");
	call log_request;
	return (pipe);
}

sub vcl_backend_fetch {
	# Varnish drops Cache-Control on a miss, and it may say no-store.
	if (bereq.http.Cacheproxy-Step == "page" && bereq.http.Cacheproxy-Refresh != "") {
		set bereq.http.Cache-Control = bereq.http.Cacheproxy-Refresh;
	}
	call mark_hop;
	return (fetch);
}

sub mark_hop {
	if (bereq.http.CDN-Loop) {
		set bereq.http.CDN-Loop = bereq.http.CDN-Loop + ", " + server.identity;
	} else {
		set bereq.http.CDN-Loop = server.identity;
	}
}

# The fetcher has applied the rules on what may be stored, and computed the TTL.
sub vcl_backend_response {
	if (beresp.http.Cacheproxy-Bypass && !beresp.http.Cacheproxy-Ticket) {
		# A note that the store cannot take this page.
	} else if (!beresp.http.Cacheproxy-Edition || beresp.ttl <= 0s) {
		# Until a good answer comes, requests for this page do not wait for each other.
		set beresp.uncacheable = true;
		set beresp.ttl = 2m;
		set beresp.keep = 0s;
	} else if (beresp.http.Cacheproxy-State) {
		# The state returns to the fetcher in If-None-Match when the page has expired.
		set beresp.http.ETag = beresp.http.ETag + "Cacheproxy-State:" + beresp.http.Cacheproxy-State;
	}
	unset beresp.http.Cacheproxy-State;
	return (deliver);
}

# Answers that are not kept pass through here too: unlike Transient, it can make room for them.
sub choose_store {
	set beresp.storage = storage.http;
}

## Answers

sub vcl_deliver {
	unset resp.http.Cacheproxy-Padding;
	unset resp.http.Via;
	unset resp.http.X-Varnish;
	unset resp.http.X-Vinyl;
	unset resp.http.Cacheproxy-Edition;
	unset resp.http.Cacheproxy-State;
	if (req.http.Cacheproxy-Identity && resp.http.Vary) {
		set resp.http.Vary = regsub(resp.http.Vary, "Cacheproxy-Identity", "Authorization");
	}
	if (resp.http.Cacheproxy-Refused) {
		set resp.http.Cache-Status = "cacheproxy; detail=refused";
		std.log("cp refused " + resp.http.Cacheproxy-Refused + " " + resp.status);
		unset resp.http.Cacheproxy-Refused;
	} else if (obj.hits > 0) {
		set resp.http.Cache-Status = "cacheproxy; hit";
		std.log("cp hit http " + resp.status);
	} else if (obj.uncacheable) {
		set resp.http.Cache-Status = "cacheproxy; fwd=bypass";
		std.log("cp pass http " + resp.status);
	} else {
		set resp.http.Cache-Status = "cacheproxy; fwd=miss";
		std.log("cp miss http " + resp.status);
	}
	call log_request;
	call drain;
	return (deliver);
}

sub vcl_backend_error {
	return (abandon);
}

sub vcl_synth {
	if (resp.status == 503) {
		set req.http.Cacheproxy-Step = "overload";
		set resp.reason = "The gateway is overloaded";
		set resp.http.Retry-After = "1";
	}
	{{- template "refusal"}}
}

{{template "after each answer" . -}}
