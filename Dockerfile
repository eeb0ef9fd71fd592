# The GitHub App. docs/app.md says how to add toolchains, and which container options the sandbox needs.
ARG BUILD_IMAGE=docker.io/library/rust:1.95-bookworm
ARG RUNTIME_IMAGE=docker.io/library/debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
ARG PROFILE=release
WORKDIR /src
COPY Cargo.toml Cargo.lock README.md ./
COPY rules rules
COPY src src
RUN cargo install --locked --path . --profile "${PROFILE}" --root /out

FROM ${RUNTIME_IMAGE}
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home patchgate \
    && install -d -o patchgate -g patchgate -m 700 /var/lib/patchgate
COPY --from=build /out/bin/patchgate /usr/local/bin/patchgate
USER 10001:10001
ENV PATCHGATE_DATA_DIR=/var/lib/patchgate PATCHGATE_LISTEN=0.0.0.0:8080
VOLUME /var/lib/patchgate
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=10s --start-period=20s \
    CMD curl --fail --silent --noproxy '*' "http://127.0.0.1:${PATCHGATE_LISTEN##*:}/healthz" || exit 1
# A killed run leaves orphans, which process 1 has to reap.
ENTRYPOINT ["tini", "--", "patchgate"]
CMD ["serve"]
