# Other bases must be Debian or Ubuntu, and of one release: the binary links libc and OpenSSL.
ARG BUILD_IMAGE=docker.io/library/rust:1.95-slim-bookworm
ARG RUN_IMAGE=docker.io/library/debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
# librdkafka is compiled from source.
RUN apt-get update \
    && apt-get install -y --no-install-recommends g++ make pkg-config libssl-dev zlib1g-dev
WORKDIR /src
COPY . .
# Cargo judges by modification times, which could make another checkout's cached build look fresh.
RUN --mount=type=cache,sharing=locked,target=/usr/local/cargo/registry \
    --mount=type=cache,sharing=locked,target=/src/target \
    touch src/lib.rs \
    && cargo build --release --locked \
    && cp target/release/kehai /usr/local/bin/kehai

FROM ${RUN_IMAGE}
RUN apt-get update \
    && apt-get install -y --no-install-recommends libssl3 ca-certificates tzdata \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/kehai --shell /usr/sbin/nologin kehai \
    && install -d -o kehai -g kehai -m 0700 /var/lib/kehai
COPY --from=build /usr/local/bin/kehai /usr/local/bin/kehai

# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# The default folders, data and models, are relative, and so land in the volume.
WORKDIR /var/lib/kehai
VOLUME /var/lib/kehai
# On this address kehai refuses to start without keys, such as KEHAI_ADMIN_KEYS.
ENV KEHAI_LISTEN=0.0.0.0:8080
EXPOSE 8080
# kehai listens only once its state is restored. The first success ends the start period.
HEALTHCHECK --interval=10s --timeout=5s --start-period=30m CMD ["kehai", "health"]
ENTRYPOINT ["kehai"]
CMD ["serve"]
