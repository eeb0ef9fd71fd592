# The GitHub App on PostgreSQL: one server that takes webhooks and reads, and workers that also run tests.
# It needs PATCHGATE_APP_ID, PATCHGATE_WEBHOOK_SECRET and POSTGRES_PASSWORD (letters and digits) in the environment,
# and the App's key at PATCHGATE_PRIVATE_KEY_FILE, readable by user 10001. Put a TLS proxy in front of port 8080.
x-app: &app
  build: .
  restart: unless-stopped
  depends_on:
    database:
      condition: service_healthy
  secrets: [private-key]
  cap_drop: [ALL]

x-environment: &environment
  PATCHGATE_APP_ID: ${PATCHGATE_APP_ID:?}
  PATCHGATE_PRIVATE_KEY_FILE: /run/secrets/private-key
  PATCHGATE_DATABASE_URL: postgres://patchgate:${POSTGRES_PASSWORD:?}@database/patchgate

services:
  server:
    <<: *app
    environment:
      <<: *environment
      PATCHGATE_WEBHOOK_SECRET: ${PATCHGATE_WEBHOOK_SECRET:?}
      PATCHGATE_RUNNERS: "0"
    ports: ["127.0.0.1:8080:8080"]

  worker:
    <<: *app
    command: [worker]
    environment: *environment
    deploy:
      replicas: 2
    # bubblewrap makes a user namespace, mounts in it, and mounts a new /proc.
    security_opt:
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined

  database:
    image: docker.io/library/postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: patchgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=patchgate]
      interval: 5s

secrets:
  private-key:
    file: ${PATCHGATE_PRIVATE_KEY_FILE:?}

volumes:
  database:
