{{define "remove state"}}
		set {{.}}.http.ETag = regsub({{.}}.http.ETag, "Cacheproxy-State:[^:]*$", "");
		if ({{.}}.http.ETag ~ "^(W/)?$") {
			unset {{.}}.http.ETag;
		}
{{- end -}}

## Guards

sub vcl_recv {
	if (local.socket == "private") {
		call private_request;
	}
	if (req.restarts > 0) {
		call take_step;
	}
	unset req.http.Cacheproxy-Step;
	unset req.http.Cacheproxy-Edition;
	unset req.http.Cacheproxy-Guard;
	unset req.http.Cacheproxy-Identity;
	unset req.http.Cacheproxy-Ticket;
	unset req.http.Cacheproxy-Range;
	{{- if .Plan.GetTrustedProxies}}
	set req.http.Cacheproxy-Client = client.ip;
	{{- end}}
	if (local.socket != "private") {
		call admit_client;
	}
	call classify;
}

# Requests of cacheproxy itself, on a Unix socket.
sub private_request {
	std.log("cp internal");
	if (req.restarts > 0) {
		call take_step;
	} else if (req.http.Cacheproxy-Step == "check") {
		return (hash);
	} else if (req.http.Cacheproxy-Step == "forget") {
		return (purge);
	} else if (req.url == {{quote .ReadyPath}}) {
		set req.backend_hint = internal;
		return (pass);
	}
}

sub admit_client {
	# A hit and a refusal need room for no more headers than these.
	{{- template "reserve headers" 5}}
	{{- template "admit address"}}
}

{{template "room for headers" .}}

{{template "gateway_forwarded.vcl" .}}
sub classify {
	# What Connection names is dropped after the lookup, so the answer would not be the one for its key.
	if (req.url !~ "^/" || !req.http.Host ||
	    req.http.Connection ~ "(?i)host|authorization|cookie|content-length|cacheproxy|forwarded") {
		return (synth(400, "The request needs a path and a Host, and its Connection header may not name these"));
	}
	if (req.http.CDN-Loop && std.strstr(req.http.CDN-Loop, server.identity)) {
		return (synth(508, "The request came back to this gateway"));
	}
	# The token service must see all that the origin will.
	std.collect(req.http.Authorization);
	# And Vary compares only a header's first line.
	std.collect(req.http.Cookie, "; ");
	call identify_client;

	# After an upgrade to a protocol that carries requests, the client could ask the origin for any path.
	if (req.http.Upgrade && req.http.Connection ~ "(?i)upgrade" && req.http.Upgrade !~ "(?i)h2|http|tls") {
		set req.http.Cacheproxy-Step = "upgrade";
	} else if (req.http.Transfer-Encoding ||
	    (req.http.Content-Length && std.integer(req.http.Content-Length, {{.Gateway.SmallBody}}) >= {{.Gateway.SmallBody}})) {
		set req.http.Cacheproxy-Step = "bypass";
	} else if ((req.method != "GET" && req.method != "HEAD") || (req.http.Content-Length && req.http.Content-Length != "0")) {
		# A restart would lose the body, so the fetcher checks these itself.
		set req.http.Cacheproxy-Step = "pass";
	} else {
		set req.http.Cacheproxy-Step = "page";
	}
}

sub take_step {
	if (req.http.Cacheproxy-Step == "page" || req.http.Cacheproxy-Step == "check") {
		return (hash);
	} else if (req.http.Cacheproxy-Step == "pass") {
		return (pass);
	}
	call need_room;
	return (pipe);
}

# A page is stored under its host and URL as they were spelt, which is what its origin saw. A verdict
# is stored under all that the token service saw.
sub vcl_hash {
	if (req.http.Cacheproxy-Step == "check") {
		hash_data("verdict " + req.http.Cacheproxy-Guard);
		hash_data(req.http.Authorization);
		return (lookup);
	}
	hash_data(req.http.X-Forwarded-Proto + " " + req.http.Cacheproxy-Edition + " " + req.http.Host + " " + req.url);
}

sub vcl_hit {
	if (req.http.Cacheproxy-Step == "check") {
		if (obj.http.Cacheproxy-Identity && req.restarts > 0) {
			set req.http.Cacheproxy-Identity = obj.http.Cacheproxy-Identity;
			call look_up_page;
		}
		return (deliver);
	}
	if (!req.http.Cacheproxy-Edition && !obj.http.Cacheproxy-Bypass) {
		if (!std.file_exists({{quote .Gateway.EditionsDir}} + obj.http.Cacheproxy-Edition)) {
			# Its route has changed. If the next copy's has too, the change is still going on.
			purge.hard();
			if (req.restarts > 0) {
				set req.http.Cacheproxy-Step = "pass";
			}
			return (restart);
		}
		if (obj.http.Cacheproxy-Guard) {
			set req.http.Cacheproxy-Guard = obj.http.Cacheproxy-Guard;
			set req.http.Cacheproxy-Edition = obj.http.Cacheproxy-Edition;
			call look_up_verdict;
		}
	}
}

sub look_up_verdict {
	set req.http.Cacheproxy-Step = "check";
	return (restart);
}

sub look_up_page {
	set req.http.Cacheproxy-Step = "page";
	return (restart);
}

sub vcl_miss {
	call need_room;
}

sub vcl_pass {
	call need_room;
	if (req.http.Cacheproxy-Step) {
		set req.http.Cacheproxy-Step = "pass";
	}
}

sub vcl_backend_fetch {
	unset bereq.http.Cacheproxy-Bypass;
	unset bereq.http.Cacheproxy-Prefetch;
	{{- template "report stores" .}}
	if (bereq.http.Cacheproxy-Step == "check") {
		set bereq.backend = verdicts;
		# No page has this address.
		set bereq.http.Host = "[verdict]";
		set bereq.url = "/";
		return (fetch);
	} else if (bereq.http.Cacheproxy-Step == "pass") {
		if (bereq.http.Cacheproxy-Range) {
			set bereq.http.Range = bereq.http.Cacheproxy-Range;
		}
		# It holds the connection for as long as its client takes over the body.
		set bereq.backend = passes;
	}
}

sub vcl_backend_response {
	set beresp.grace = 0s;
	call choose_store;
	if (bereq.http.Cacheproxy-Step == "check") {
		set beresp.ttl = std.duration(beresp.http.Cacheproxy-Lifetime, 0s);
		unset beresp.http.Cacheproxy-Lifetime;
		if (beresp.ttl <= 0s) {
			set beresp.uncacheable = true;
			set beresp.ttl = 1m;
		}
		return (deliver);
	} else if (beresp.http.Cacheproxy-Guard) {
		set beresp.ttl = 1d;
		return (deliver);
	}
	if (beresp.was_304) {
		{{- template "remove state" "beresp"}}
	}
	if (beresp.http.Cacheproxy-Lifetime) {
		set beresp.ttl = std.duration(beresp.http.Cacheproxy-Lifetime, 0s);
		unset beresp.http.Cacheproxy-Lifetime;
	} else {
		# A 304 that may not be stored has inherited this from the expired page.
		unset beresp.http.Cacheproxy-Edition;
	}
	if (beresp.http.Cacheproxy-State) {
		set beresp.keep = 1d;
	}
}

# The same steps as in vcl_hit, for what was just fetched.
sub vcl_deliver {
	if (resp.http.ETag) {
		{{- template "remove state" "resp"}}
	}
	if (resp.http.Cacheproxy-Content-Range) {
		set resp.http.Content-Range = resp.http.Cacheproxy-Content-Range;
		unset resp.http.Cacheproxy-Content-Range;
	}
	if (req.http.Cacheproxy-Range) {
		set req.http.Range = req.http.Cacheproxy-Range;
		unset req.http.Cacheproxy-Range;
	}
	if (req.http.Cacheproxy-Step == "check") {
		if (req.restarts == 0) {
			# The fetcher asked.
			return (deliver);
		} else if (resp.http.Cacheproxy-Identity) {
			set req.http.Cacheproxy-Identity = resp.http.Cacheproxy-Identity;
			call look_up_page;
		} else if (resp.http.Cacheproxy-Retired) {
			set req.http.Cacheproxy-Step = "pass";
			return (restart);
		}
	} else if (resp.http.Cacheproxy-Guard) {
		set req.http.Cacheproxy-Guard = resp.http.Cacheproxy-Guard;
		set req.http.Cacheproxy-Edition = resp.http.Cacheproxy-Edition;
		call look_up_verdict;
	} else if (resp.http.Cacheproxy-Bypass) {
		# The answer is too large to store, or a stream. With a ticket, it waits in the fetcher.
		set req.http.Cacheproxy-Step = "bypass";
		if (resp.http.Cacheproxy-Bypass == "stream") {
			set req.http.Cacheproxy-Step = "stream";
		}
		if (resp.http.Cacheproxy-Ticket) {
			set req.http.Cacheproxy-Ticket = resp.http.Cacheproxy-Ticket;
		}
		return (restart);
	}
}

sub vcl_pipe {
	set bereq.http.Cacheproxy-Bypass = "1";
	set bereq.http.Cacheproxy-Transaction = req.xid;
	set bereq.http.Cacheproxy-Step = "bypass";
	# Later requests on this connection would skip the guards, so the fetcher closes it after any
	# answer but 101.
	if (req.http.Cacheproxy-Step == "upgrade") {
		set bereq.http.Connection = "upgrade, close";
		set bereq.http.Upgrade = req.http.Upgrade;
	} else {
		set bereq.http.Connection = "close";
	}
}
