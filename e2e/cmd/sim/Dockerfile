FROM scratch AS cacheproxy-sim
COPY bin/image/cacheproxy-sim /sim
USER 65532:65532
ENTRYPOINT ["/sim"]
