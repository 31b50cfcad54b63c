{{/* The pieces that a site cache and a gateway have in common. */}}

{{define "acls" -}}
acl clients {
{{- template "ranges" .Plan.Clients}}
}

acl load_balancers {
{{- template "ranges" .Plan.LoadBalancers}}
}
{{- end}}

{{define "ranges"}}
{{- range .}}
	{{if .Deny}}! {{end}}"{{.Prefix.Addr}}"/{{.Prefix.Bits}};
{{- end}}
{{- end}}

{{define "admit address"}}
	if (client.ip !~ clients || (local.socket == "proxy" && remote.ip !~ load_balancers)) {
		set req.http.Cacheproxy-Step = "client";
		return (synth(403, "This address is not in access.clients"));
	}
{{- end}}

{{define "reserve headers"}}
{{- range .}}
	set req.http.Cacheproxy-Room{{.}} = "";
{{- end}}
	set req.http.Cacheproxy-Room = "";
	if (!req.http.Cacheproxy-Room) {
		call too_many_headers;
	}
	unset req.http.Cacheproxy-Room;
{{- range .}}
	unset req.http.Cacheproxy-Room{{.}};
{{- end}}
{{- end}}

{{define "room for headers" -}}
# A fetch adds up to this many headers. Varnish cannot count those that a request has, and would
# lose the ones that do not fit, and then answer 500.
sub need_room {
	{{- template "reserve headers" 9}}
}

sub too_many_headers {
	std.rollback(req);
	unset req.http.Cacheproxy-Step;
	{{- if and . .Plan.GetTrustedProxies}}
	set req.http.Cacheproxy-Client = client.ip;
	{{- end}}
	return (synth(431, "The request has too many headers"));
}
{{- end}}

{{define "report stores"}}
	set bereq.http.Cacheproxy-Stored = {{range $i, $store := .Stores}}{{if $i}} + {{end}}storage.{{$store.Name}}.used_space{{end}};
{{- end}}

{{define "refusal"}}
	std.log("cp refused " + req.http.Cacheproxy-Step + " " + resp.status);
	call log_request;
	call drain;
	unset resp.http.Server;
	unset resp.http.X-Varnish;
	unset resp.http.X-Vinyl;
	set resp.http.Cache-Status = "cacheproxy; detail=refused";
	set resp.http.Cache-Control = "no-store";
	set resp.http.Content-Type = "text/plain";
	set resp.body = resp.reason + {"
"};
	return (deliver);
{{- end}}

{{define "query token"}}"(?i)([?&][a-z_]*token=)[^&]*", "\1REDACTED"{{end}}

{{define "after each answer" -}}
# The fields of the access log, when there is one.
sub log_request {
{{- if .Plan.AccessLog}}
	std.log("cp:client " + {{if .Plan.GetTrustedProxies}}req.http.Cacheproxy-Client{{else}}client.ip{{end}} + " " + req.method + " " + req.proto);
	std.log("cp:host " + req.http.Host);
	{{- if .Plan.Routes}}
	std.log("cp:uri " + regsuball(req.url, {{template "query token"}}));
	std.log("cp:referer " + regsuball(req.http.Referer, {{template "query token"}}));
	{{- else}}
	std.log("cp:uri " + req.url);
	std.log("cp:referer " + req.http.Referer);
	{{- end}}
	std.log("cp:id " + req.http.X-Frontier-Id);
	std.log("cp:info " + req.http.cvmfs-info);
	std.log("cp:agent " + req.http.User-Agent);
{{- end}}
}

# While the cache shuts down, clients are made to connect anew, which takes them to another pod.
sub drain {
{{- if .Draining}}
	set resp.http.Connection = "close";
{{- end}}
}
{{end}}
