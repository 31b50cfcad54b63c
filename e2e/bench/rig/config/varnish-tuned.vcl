vcl 4.1;

import directors;

probe default {
    .url = "/cvmfs/info/v1/repositories.json";
    .interval = 1s;
    .timeout = 1s;
    .window = 1;
    .threshold = 1;
    .initial = 1;
}
{{range $i, $origin := .Origins}}
backend origin{{$i}} {
    .host = "{{$origin}}";
}
{{end}}
sub vcl_init {
    new origins = directors.fallback();
{{- range $i, $origin := .Origins}}
    origins.add_backend(origin{{$i}});
{{- end}}
}

sub vcl_backend_fetch {
    set bereq.backend = origins.backend();
    if (bereq.url ~ "^/cvmfs/") {
        # In time for the next origin to answer before a client gives up.
        set bereq.first_byte_timeout = 3s;
    }
}

sub vcl_backend_response {
    # An expired object is kept, so that a 304 can renew it.
    set beresp.keep = 1d;
}

sub vcl_backend_error {
    if (bereq.retries == 0) {
        return (retry);
    }
}
