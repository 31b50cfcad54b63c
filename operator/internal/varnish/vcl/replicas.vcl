{{- if .Replicas}}
## Replicas

# The shard director names each key's owner, and the fetcher's side carries the request there: it can
# see at once that a replica has died, and finish from an origin an answer that was cut short.
{{- range .Replicas}}{{if not .Self}}
backend replica_{{.ID}} {
	.path = {{quote $.FetcherSocket}};
}
{{- end}}{{end}}

sub vcl_init {
	new ring = directors.shard();
{{- range .Replicas}}
	ring.add_backend({{if .Self}}fetcher{{else}}replica_{{.ID}}{{end}}, ident={{quote .Seat}});
{{- end}}
	ring.reconfigure(replicas=512);
}

sub check_owner {
	if (req.http.Cacheproxy-Hop && ring.backend(by=URL) != fetcher) {
		if (req.http.Cacheproxy-Only-Owned) {
			return (synth(204));
		}
		# The other replica takes us for the owner and we do not, so our own fetch may be waiting for it.
		set req.hash_ignore_busy = true;
	}
}

# What can change is kept for long only by its owner, where every refresh goes. The brief copies of
# the others have keys of their own, so that no copy from an earlier ring is found in their place.
sub vcl_hash {
	if (req.http.Cacheproxy-Class != "object" && !(local.socket == "private" && req.http.Cacheproxy-Hop) &&
	    ring.backend(by=URL) != fetcher) {
		hash_data("borrowed");
	}
}
{{end}}
# Sets the headers by which the fetcher's side routes a request.
sub address_fetch {
	unset bereq.http.Cacheproxy-Owner;
	if (local.socket != "private") {
		unset bereq.http.Cacheproxy-Hop;
		unset bereq.http.Cacheproxy-Source;
		unset bereq.http.Cacheproxy-Prefetch;
	}
{{- if .Replicas}}
	if (!bereq.http.Cacheproxy-Hop && bereq.url != {{quote .ReadyPath}} && ring.backend(by=URL) != fetcher) {
		set bereq.http.Cacheproxy-Owner = regsub(ring.backend(by=URL), "^replica_", "");
	}
{{- end}}
}
