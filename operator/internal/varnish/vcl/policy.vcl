## Caching policy

sub vcl_recv {
	call route;
}

sub route {
	if (req.http.Cacheproxy-Class == "object" && req.restarts == 0) {
		return (hash);
	}
	# Frontier answers a query without an id with an error, which must not be stored.
	if (req.http.Cacheproxy-Step == "bypass" ||
	    req.http.Cacheproxy-Class == "external" || req.http.Cacheproxy-Class == "probe" ||
	    (req.http.Cacheproxy-Class == "query" &&
	     (req.http.X-Frontier-Id !~ "." || req.http.Connection ~ "(?i)X-Frontier-Id"))) {
		call need_room;
		return (pipe);
	}
	return (hash);
}

{{define "is destination"}}{{$r := .Request -}}
({{$r}}.http.Host ~ {{quote .Destinations}}
	{{- with .Mirrors}} &&
	    ({{$r}}.http.Host + {{$r}}.url) !~ {{quote .}}
	{{- end}})
{{- end -}}

# One copy serves every mirror that clients can name. Any other response belongs to the named server.
sub vcl_hash {
	hash_data(req.url);
	if (req.url !~ {{quote .Keys.MirroredPaths}}) {
		hash_data(req.http.Host);
	}
{{- if .Plan.Frontier}} else if (req.http.Cacheproxy-Class == "query" && req.url ~ {{quote .Patterns.Signed}}) {
		hash_data(req.http.Host);
	}
{{- end}}
{{- if .Keys.Destinations}} else if {{template "is destination" forRequest "req" .Keys}} {
		hash_data(req.http.Host);
	}
{{- end}}
	return (lookup);
}

# Only a request whose key has its Host can be sent to a destination, whatever plan the fetcher has.
sub mark_destination {
	unset bereq.http.Cacheproxy-Destination;
{{- if .Keys.Destinations}}
	if {{template "is destination" forRequest "bereq" .Keys}} {
		set bereq.http.Cacheproxy-Destination = "1";
	}
	set bereq.http.CDN-Loop = bereq.http.CDN-Loop + "," + server.identity;
{{- end}}
}

# Grace never serves an expired answer here. An object's grace equals its lifetime, so that one
# client's soft refresh can end its TTL, which makes Varnish revalidate it, while other clients
# still get it for as long as the origin allowed, even if that refresh fails.
sub vcl_hit {
	if (obj.ttl <= 0s && req.grace != 0s && req.time - obj.time >= obj.grace) {
		call look_again;
	}
	if (req.restarts == 0 && (req.http.Cache-Control || req.http.Pragma)) {
		call refresh;
	}
}

# A refresh ends the TTL at a time that depends on the object alone. Were it the request's time, as
# with purge.hard, a later request would make the object fresh again for an earlier one.
sub refresh {
	if (req.http.Cache-Control ~ "(?i)no-cache" || req.http.Pragma ~ "(?i)no-cache") {
		if (obj.time < req.time) {
			purge.soft(obj.time - req.time - 1s, 0s, 0s);
			call look_again;
		}
	} else if (req.http.Cacheproxy-Class != "object" && req.http.Cache-Control ~ "(?i)max-age=[0-9]") {
		if (req.time - obj.time > std.duration(regsub(req.http.Cache-Control, "(?i)^.*max-age=([0-9]+).*$", "\1s"), 0s)) {
			# Varnish revalidates only an object that had some TTL.
			purge.soft(obj.time - req.time + 0.01ms, -1s, -1s);
			call look_again;
		}
	}
}

sub look_again {
	set req.grace = 0s;
	return (restart);
}

# Varnish drops Cache-Control on a miss, but an origin may be a cache that must refresh too.
sub vcl_miss {
	set req.http.Cacheproxy-Refresh = req.http.Cache-Control;
}

sub vcl_backend_fetch {
	unset bereq.body;
	if (!bereq.is_bgfetch && bereq.http.Cacheproxy-Refresh != "") {
		set bereq.http.Cache-Control = bereq.http.Cacheproxy-Refresh;
	}
	if (bereq.http.Cache-Control ~ "(?i)no-cache" || bereq.http.Pragma ~ "(?i)no-cache") {
		unset bereq.http.If-Modified-Since;
		unset bereq.http.If-None-Match;
	}
	call mark_destination;
}

sub vcl_backend_response {
	if (beresp.http.Cacheproxy-Failed) {
		# As an error, it leaves the stored copy in place.
		set bereq.http.Cacheproxy-Step = "failed";
		return (error(beresp.status, beresp.http.Cacheproxy-Failed));
	}
	if (beresp.http.Cache-Control ~ "(?i)no-store|no-cache|private" || beresp.ttl <= 0s) {
		set beresp.ttl = 0s;
	} else if (beresp.status != 200 || beresp.http.Cacheproxy-Capped || beresp.http.Cacheproxy-Bypass) {
		# Gone when its time is up: no grace and no revalidation.
	} else if (bereq.http.Cacheproxy-Class == "object") {
		set beresp.ttl = 10y;
	} else {
		set beresp.grace = beresp.ttl + beresp.age;
		if (beresp.http.Last-Modified) {
			set beresp.keep = 7d;
		}
	}
	unset beresp.http.Cacheproxy-Capped;
}

# The error above lost a redirect's Location, and the body in which Frontier reports an error with
# status 200. Any other status is valid only for the server that this client named. The clients that
# need more are piped to the fetcher, which has the failure in its negative cache.
sub vcl_backend_error {
	if (beresp.status < 400) {
		set beresp.http.Cacheproxy-Bypass = "1";
	} else {
		set beresp.http.Cacheproxy-Bypass = "unless " + bereq.http.Host;
	}
}
