# Leaves the client's address in X-Forwarded-For and its scheme in X-Forwarded-Proto.
{{- with .Plan.GetTrustedProxies}}
sub identify_client {
	if (client.ip ~ trusted_proxies && local.socket != "private") {
		call identify_forwarded_client;
	} else {
		set req.http.X-Forwarded-For = client.ip;
		call use_socket_scheme;
	}
}

acl trusted_proxies {
{{- template "ranges" .}}
}

sub identify_forwarded_client {
	# In both headers, what a proxy appended comes after what its client sent.
	std.collect(req.http.X-Forwarded-Proto);
	if (req.http.X-Forwarded-Proto ~ "(?i)(^|,)\s*(https|wss)$") {
		set req.http.X-Forwarded-Proto = "https";
	} else if (req.http.X-Forwarded-Proto ~ "(?i)(^|,)\s*(http|ws)$") {
		set req.http.X-Forwarded-Proto = "http";
	} else {
		call use_socket_scheme;
	}

	# Varnish has appended client.ip. VCL has no loops, and each call skips one trusted proxy.
	# The limit on the length keeps each step's copy from filling the workspace.
	set req.http.Cacheproxy-Hops = regsub(req.http.X-Forwarded-For, "^.*(.{512})$", "\1");
	call read_last_hop;
	{{- range $.Gateway.MaxProxyHops}}
	call skip_trusted_hop;
	{{- end}}
	unset req.http.Cacheproxy-Hops;
	if (req.http.X-Forwarded-For == "0.0.0.0") {
		return (synth(400, "X-Forwarded-For of a trusted proxy has an entry that is not an IP address"));
	}
	set req.http.Cacheproxy-Client = req.http.X-Forwarded-For;
	if (std.ip(req.http.X-Forwarded-For, "0.0.0.0", resolve = false) !~ clients) {
		set req.http.Cacheproxy-Step = "client";
		return (synth(403, "The address in X-Forwarded-For is not in access.clients"));
	}
}

sub skip_trusted_hop {
	if (req.http.Cacheproxy-Hops ~ "," && std.ip(req.http.X-Forwarded-For, "0.0.0.0", resolve = false) ~ trusted_proxies) {
		set req.http.Cacheproxy-Hops = regsub(req.http.Cacheproxy-Hops, ",[^,]*$", "");
		call read_last_hop;
	}
}

# Removes a port, and the prefix of an IPv4-mapped address, which no IPv4 range would match.
sub read_last_hop {
	set req.http.X-Forwarded-For = std.ip(
	    regsub(req.http.Cacheproxy-Hops, "(?i)^(?:.*,)?\s*(?:\[?::ffff:([0-9]+\.[0-9.]+).*|(.*?))\s*$", "\1\2"),
	    "0.0.0.0", resolve = false);
}
{{- else}}
sub identify_client {
	set req.http.X-Forwarded-For = client.ip;
	call use_socket_scheme;
}
{{- end}}

sub use_socket_scheme {
	if (local.socket == "tls") {
		set req.http.X-Forwarded-Proto = "https";
	} else {
		set req.http.X-Forwarded-Proto = "http";
	}
}
