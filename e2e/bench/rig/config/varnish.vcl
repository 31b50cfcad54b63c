vcl 4.1;
{{range $i, $origin := .Origins}}
backend origin{{$i}} {
    .host = "{{$origin}}";
}
{{end}}
{{- if gt (len .Origins) 1}}
# v4A's way of failing over: a bad answer is not stored, and a restart takes the next origin.
sub vcl_recv {
{{- range $i, $origin := .Origins}}
    if (req.restarts == {{$i}}) {
        set req.backend_hint = origin{{$i}};
    }
{{- end}}
}

sub vcl_backend_response {
    set beresp.uncacheable = beresp.status != 200;
}

sub vcl_deliver {
    if (resp.status != 200 && req.restarts + 1 < {{len .Origins}}) {
        return (restart);
    }
}
{{- end}}
