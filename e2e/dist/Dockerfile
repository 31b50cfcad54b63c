# A machine for the unit's test: Debian with systemd and both engines, whose own services are off.
ARG DEBIAN_IMAGE=docker.io/library/debian:trixie-slim

FROM ${DEBIAN_IMAGE} AS cacheproxy-systemd
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends systemd varnish squid sudo \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
 && ln -sf /dev/null /etc/systemd/system/systemd-sysctl.service \
 && ln -sf /dev/null /etc/systemd/system/systemd-binfmt.service
ENV container=docker
STOPSIGNAL SIGRTMIN+3
# Docker mounts the container's own cgroup read-only. basic.target starts no server.
ENTRYPOINT ["sh", "-c", "umount --recursive /sys/fs/cgroup && mount -t cgroup2 cgroup2 /sys/fs/cgroup && exec /usr/lib/systemd/systemd --unit=basic.target"]
