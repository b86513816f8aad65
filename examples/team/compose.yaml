name: amp-team

x-replica: &replica
  build:
    context: ../..
    dockerfile: examples/team/Dockerfile
  restart: unless-stopped
  # The owner of tls/key.pem.
  user: ${HUB_USER:?see README.md}
  # A replica keeps nothing that PostgreSQL lacks.
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  volumes: ["./tls:/etc/amp/tls:ro"]
  environment:
    HOME: /tmp
    AMP_SERVER_HOST: 0.0.0.0
    AMP_SERVER_TOKEN: ${HUB_TOKEN:?see README.md}
    AMP_SERVER_TLS_CERTFILE: /etc/amp/tls/cert.pem
    AMP_SERVER_TLS_KEYFILE: /etc/amp/tls/key.pem
    AMP_HISTORY_URL: postgres://amp:${DB_PASSWORD:?see README.md}@db/amp?sslmode=disable
    AMP_DISCOVERY_ENABLED: "false"
    AMP_PROXY_ENABLED: "false"
    AMP_TRACES_EXPORT_URL: ${HUB_OTLP_URL:-}
  depends_on:
    db: {condition: service_healthy}

services:
  amp-1:
    <<: *replica
    ports: ["8443:9527"]
  amp-2:
    <<: *replica
    ports: ["8444:9527"]
  db:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: amp
      POSTGRES_PASSWORD: ${DB_PASSWORD:?see README.md}
    volumes: ["history:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=amp]
      interval: 2s
      retries: 30

volumes:
  history:
