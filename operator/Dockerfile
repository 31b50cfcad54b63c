# `make images` builds the programs into bin/image/ with the host's Go build cache, and then each
# target below. No program depends on the user's ID, so any UID but 0 will do, and none writes to the
# root file system.
ARG DEBIAN_IMAGE=docker.io/library/debian:trixie-slim

FROM scratch AS cacheproxy-operator
COPY LICENSE bin/image/THIRD-PARTY-LICENSES /licenses/
COPY bin/image/cacheproxy-operator /cacheproxy-operator
LABEL org.opencontainers.image.title="CacheProxy operator" org.opencontainers.image.licenses="Apache-2.0"
USER 65532:65532
ENTRYPOINT ["/cacheproxy-operator"]

FROM ${DEBIAN_IMAGE} AS base
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get upgrade --yes \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends ca-certificates \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
 && install -d -m 1777 /run/cacheproxy
LABEL org.opencontainers.image.title="CacheProxy" org.opencontainers.image.licenses="Apache-2.0"
# The one directory that is written to. A mount there must allow exec.
ENV CACHEPROXY_STATE_DIR=/run/cacheproxy
EXPOSE 6081 9131 3401/udp
ENTRYPOINT ["cacheproxy"]

FROM base AS cacheproxy-squid
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends squid \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/*
COPY LICENSE bin/image/THIRD-PARTY-LICENSES /licenses/
COPY bin/image/cacheproxy /usr/local/bin/cacheproxy
USER 65532:65532

# Varnish brings a C compiler, with which it compiles VCL.
FROM base AS cacheproxy
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends varnish \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/*
COPY LICENSE bin/image/THIRD-PARTY-LICENSES /licenses/
COPY bin/image/cacheproxy /usr/local/bin/cacheproxy
USER 65532:65532
