# Three NATS nodes and copies of every role, on one host. Spread them over three to outlive a machine.
# Passwords go in .env, and each role's own settings in ROLE.env, beside this file.
name: prusik-cluster

x-nats: &nats
  image: nats:2.15-alpine
  command: [-c, /etc/nats/server.conf]
  restart: unless-stopped
  healthcheck:
    test: [CMD, wget, -q, --spider, "http://127.0.0.1:8222/healthz"]
    interval: 5s
    start_period: 60s

x-nats-settings: &nats-settings
  NATS_LISTEN: 0.0.0.0:4222
  NATS_CLUSTER_LISTEN: 0.0.0.0:6222
  NATS_MONITOR: 127.0.0.1:8222
  NATS_STORE: /data
  NATS_STORE_MAX: ${NATS_STORE_MAX:-50GB}
  NATS_ROUTE_1: nats://route:${NATS_ROUTE_PASSWORD}@nats-1:6222
  NATS_ROUTE_2: nats://route:${NATS_ROUTE_PASSWORD}@nats-2:6222
  NATS_ROUTE_3: nats://route:${NATS_ROUTE_PASSWORD}@nats-3:6222
  NATS_ROUTE_PASSWORD: ${NATS_ROUTE_PASSWORD:?make the passwords as docs/deploy.md shows}
  NATS_ADMIN_PASSWORD: ${NATS_ADMIN_PASSWORD:?make the passwords as docs/deploy.md shows}
  NATS_WHATSAPP_PASSWORD: ${NATS_WHATSAPP_PASSWORD:?make the passwords as docs/deploy.md shows}
  NATS_INSTAGRAM_PASSWORD: ${NATS_INSTAGRAM_PASSWORD:?make the passwords as docs/deploy.md shows}
  NATS_WEB_PASSWORD: ${NATS_WEB_PASSWORD:?make the passwords as docs/deploy.md shows}
  NATS_DELIVERY_PASSWORD: ${NATS_DELIVERY_PASSWORD:?make the passwords as docs/deploy.md shows}
  NATS_CONSOLE_PASSWORD: ${NATS_CONSOLE_PASSWORD:?make the passwords as docs/deploy.md shows}
  NATS_ORCHESTRATOR_PASSWORD: ${NATS_ORCHESTRATOR_PASSWORD:?make the passwords as docs/deploy.md shows}

x-prusik: &prusik
  image: prusik
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  # Writes under way get 35 seconds.
  stop_grace_period: 70s
  depends_on:
    nats-1: {condition: service_healthy}
    nats-2: {condition: service_healthy}
    nats-3: {condition: service_healthy}

# Only a proxy on the host reaches the ports. It adds TLS and the visitor's address.
x-proxy: &proxy
  PRUSIK_WEB_PROXIES: ${PRUSIK_WEB_PROXIES:-1}

x-workspace: &workspace ${WORKSPACE:?set WORKSPACE to the folder that holds prusik.yml}:/workspace:ro

services:
  nats-1:
    <<: *nats
    environment: {<<: *nats-settings, NATS_NAME: nats-1}
    volumes: ["./nats:/etc/nats:ro", "nats-1:/data"]
  nats-2:
    <<: *nats
    environment: {<<: *nats-settings, NATS_NAME: nats-2}
    volumes: ["./nats:/etc/nats:ro", "nats-2:/data"]
  nats-3:
    <<: *nats
    environment: {<<: *nats-settings, NATS_NAME: nats-3}
    volumes: ["./nats:/etc/nats:ro", "nats-3:/data"]

  orchestrator-1: &orchestrator
    <<: *prusik
    command: [serve, orchestrator]
    env_file: [{path: orchestrator.env, required: false}]
    environment:
      PRUSIK_NATS: nats://orchestrator:${NATS_ORCHESTRATOR_PASSWORD}@nats-1,nats://nats-2,nats://nats-3
      PRUSIK_MASTER_KEY: ${PRUSIK_MASTER_KEY:?make one with openssl rand -base64 32}
    volumes: [*workspace, "orchestrator-1:/data"]
  orchestrator-2:
    <<: *orchestrator
    volumes: [*workspace, "orchestrator-2:/data"]
  orchestrator-3:
    <<: *orchestrator
    volumes: [*workspace, "orchestrator-3:/data"]

  delivery:
    <<: *prusik
    command: [serve, delivery]
    scale: 2
    env_file: [{path: delivery.env, required: false}]
    environment:
      PRUSIK_NATS: nats://delivery:${NATS_DELIVERY_PASSWORD}@nats-1,nats://nats-2,nats://nats-3
    volumes: [*workspace]

  console:
    <<: *prusik
    command: [serve, console]
    scale: 2
    env_file: [{path: console.env, required: false}]
    environment:
      <<: *proxy
      PRUSIK_NATS: nats://console:${NATS_CONSOLE_PASSWORD}@nats-1,nats://nats-2,nats://nats-3
      PRUSIK_ADMIN_TOKEN: ${PRUSIK_ADMIN_TOKEN:?make one with openssl rand -hex 32}
    ports: ["127.0.0.1:7700-7701:7700"]
    volumes: [*workspace]

  web:
    <<: *prusik
    command: [serve, web]
    scale: 2
    env_file: [{path: web.env, required: false}]
    environment:
      <<: *proxy
      PRUSIK_NATS: nats://web:${NATS_WEB_PASSWORD}@nats-1,nats://nats-2,nats://nats-3
    ports: ["127.0.0.1:7710-7711:7700"]
    volumes: [*workspace]

  whatsapp:
    <<: *prusik
    command: [serve, whatsapp]
    profiles: [whatsapp]
    scale: 2
    env_file: [{path: whatsapp.env, required: false}]
    environment:
      <<: *proxy
      PRUSIK_NATS: nats://whatsapp:${NATS_WHATSAPP_PASSWORD}@nats-1,nats://nats-2,nats://nats-3
    ports: ["127.0.0.1:7720-7721:7700"]
    volumes: [*workspace]

  instagram:
    <<: *prusik
    command: [serve, instagram]
    profiles: [instagram]
    scale: 2
    env_file: [{path: instagram.env, required: false}]
    environment:
      <<: *proxy
      PRUSIK_NATS: nats://instagram:${NATS_INSTAGRAM_PASSWORD}@nats-1,nats://nats-2,nats://nats-3
    ports: ["127.0.0.1:7730-7731:7700"]
    volumes: [*workspace, "instagram:/data"]

volumes:
  nats-1:
  nats-2:
  nats-3:
  orchestrator-1:
  orchestrator-2:
  orchestrator-3:
  instagram:
