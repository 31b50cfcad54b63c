name: cacheproxy
services:
  cacheproxy:
    # A release sets it in .env. For `engine: Squid`, the image is cacheproxy-squid.
    image: ${CACHEPROXY_IMAGE:?set it to the cacheproxy image and its tag}
    command:
      - serve
      - --file=/etc/cacheproxy/cacheproxy.yaml
      - --secrets-dir=/etc/cacheproxy/secrets
      - --admin-listen=127.0.0.1:9131
    # A published port can show clients as Docker's own private address, which the default ACL admits.
    network_mode: host
    volumes:
      # The directory and not the file, so that a file which an editor replaces is seen.
      - ./config:/etc/cacheproxy:ro,z
      - state:/run/cacheproxy
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/9131 && printf 'GET /readyz HTTP/1.0\\r\\n\\r\\n' >&3 && head -n1 <&3 | grep ' 200 '"]
      interval: 5s
      start_period: 1m
    restart: unless-stopped
    # Transfers get 60 s to finish.
    stop_grace_period: 65s
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Docker's default log grows without bound.
    logging: {driver: local}
volumes:
  state:
