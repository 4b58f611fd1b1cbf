# From the repository's root: docker build -f deploy/Dockerfile -t prusik .
FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p prusik

FROM debian:bookworm-slim
# bubblewrap is the terminal tool's sandbox, and curl is for the health check.
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /data --no-create-home --shell /usr/sbin/nologin prusik \
    && install -d -o prusik -g prusik -m 700 /data
COPY --from=build /source/target/release/prusik /usr/local/bin/prusik
USER 10001
ENV PRUSIK_LISTEN=0.0.0.0:7700
WORKDIR /workspace
VOLUME /data
EXPOSE 7700
HEALTHCHECK --interval=10s --start-period=60s CMD ["curl", "-fsS", "http://127.0.0.1:7700/readyz"]
ENTRYPOINT ["prusik", "--workspace", "/workspace", "--data", "/data"]
CMD ["serve"]
