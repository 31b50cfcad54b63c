## Stores

# The fetcher's side keeps track of what the stores can take, and needs to know who waits for each
# answer and how full they are.
sub vcl_miss {
	set req.http.Cacheproxy-Transaction = req.xid;
	return (fetch);
}

# It also needs to know who begins to read an object of a megabyte or more, which cannot be evicted
# meanwhile. Only a restart gets a line out of the log's buffer before the answer has ended.
sub vcl_hit {
	if (obj.http.Content-Length ~ "^.{7}" && req.http.Cacheproxy-Step != "held") {
		call need_room;
		std.log("cp+ " + obj.storage + " " + obj.http.Content-Length + " " + req.url);
		set req.http.Cacheproxy-Step = "held";
		set req.http.Cacheproxy-Transaction = req.xid;
		return (restart);
	}
	return (deliver);
}

sub vcl_backend_fetch {
	call address_fetch;
	unset bereq.http.Cacheproxy-Bypass;
	{{- template "report stores" .}}
	return (fetch);
}

sub vcl_backend_response {
{{- if .Replicas}}
	if (bereq.http.Cacheproxy-Owner && bereq.http.Cacheproxy-Class != "object") {
		set beresp.grace = 0s;
		set beresp.keep = 0s;
		if (beresp.http.Cacheproxy-Unsettled) {
			set beresp.ttl = 0s;
		} else if (beresp.ttl > 0.5s) {
			set beresp.ttl = 0.5s;
		}
	}
{{- end}}
	if (bereq.http.Cacheproxy-Class == "query") {
		set beresp.storage = storage.{{.FrontierStore}};
	} else {
		set beresp.storage = storage.{{.CVMFSStore}};
	}
{{- with .Plan.Sizing.Borrowed}}
	{{- if $.Replicas}}
	if (beresp.http.Cacheproxy-Borrowed) {
	{{- else}}
	# With no other replica to borrow from, this store takes a share of our own objects.
	if (bereq.http.Cacheproxy-Class == "object" && std.random(0, 8) < 1 &&
	    std.integer(beresp.http.Content-Length, {{.}}) < {{.}} / 16) {
	{{- end}}
		set beresp.storage = storage.borrowed;
	}
	unset beresp.http.Cacheproxy-Borrowed;
	unset beresp.http.Cacheproxy-Unsettled;
{{- end}}
	return (deliver);
}

sub vcl_pipe {
	if (req.http.Cacheproxy-Step == "close") {
		std.log("cp overload");
		return (pipe);
	}
	call address_fetch;
	if (req.http.Cacheproxy-Step != "bypass") {
		# No replica would store this.
		unset bereq.http.Cacheproxy-Owner;
	}
	set bereq.backend = bypass;
	set bereq.http.Cacheproxy-Bypass = "1";
	set bereq.http.Cacheproxy-Transaction = req.xid;
	# Later requests on this connection would skip the guards.
	set bereq.http.Connection = "close";
	call mark_destination;
	std.log("cp pass " + req.http.Cacheproxy-Class);
	call log_request;
	return (pipe);
}
