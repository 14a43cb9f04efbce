# docker build -t trimtab .
# Both stages are the same Debian release, so that the binary finds its C library.

FROM rust:1.96-trixie AS build
RUN rustup target add wasm32-unknown-unknown
WORKDIR /src
COPY . .
RUN cargo build --release --locked

FROM debian:trixie-slim
# For registries that plugins are pulled from.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/target/release/trimtab /usr/local/bin/
COPY LICENSE /usr/share/doc/trimtab/

# The built-ins are outside the cache, so a volume that is mounted there does not hide them.
ENV TRIMTAB_PRECOMPILED_DIR=/usr/local/lib/trimtab TRIMTAB_CACHE_DIR=/var/cache/trimtab
RUN trimtab precompile --into "$TRIMTAB_PRECOMPILED_DIR" \
    && install -d -o 65532 -g 65532 "$TRIMTAB_CACHE_DIR"


# A number, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["trimtab"]
CMD ["--help"]
