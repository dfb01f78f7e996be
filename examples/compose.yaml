# n8n in queue mode, ready for this package. NOT RUN: `docker compose config` accepts it, but it has
# not been started on a Docker engine.
#
# 1. Put POSTGRES_PASSWORD and N8N_ENCRYPTION_KEY, both random, in a file called .env beside this one.
# 2. Run `docker compose up -d`, and open http://localhost:5678.
# 3. Install n8n-nodes-idempotency-guard under Settings → Community nodes.
# 4. Give the Idempotency Postgres credential the host postgres, the database and user n8n, and that
#    password.
# 5. Optionally, to take webhooks in bursts and while n8n is down: add IDEMPOTENCY_INTAKE_KEY, from
#    `openssl rand -hex 32`, to .env, and run `docker compose --profile intake up -d`. Each Dedup Webhook
#    Trigger then shows an address at the proxy, http://localhost:8080/intake/webhook/….

x-n8n: &n8n
  image: n8nio/n8n:2.41.1
  restart: unless-stopped
  stop_grace_period: 130s
  # One folder for all, so that every worker has the package.
  volumes: ['n8n:/home/node/.n8n']
  environment:
    EXECUTIONS_MODE: queue
    # Without it, n8n 3 neither installs nor loads the package.
    N8N_UNVERIFIED_PACKAGES_ENABLED: 'true'
    N8N_ENCRYPTION_KEY: ${N8N_ENCRYPTION_KEY:?}
    IDEMPOTENCY_INTAKE_KEY: ${IDEMPOTENCY_INTAKE_KEY:-}
    N8N_GRACEFUL_SHUTDOWN_TIMEOUT: 120
    DB_TYPE: postgresdb
    DB_POSTGRESDB_HOST: postgres
    DB_POSTGRESDB_DATABASE: n8n
    DB_POSTGRESDB_USER: n8n
    DB_POSTGRESDB_PASSWORD: ${POSTGRES_PASSWORD:?}
    QUEUE_BULL_REDIS_HOST: redis

services:
  main:
    <<: *n8n
    ports: ['127.0.0.1:5678:5678']
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_started }
    healthcheck:
      test: wget -qO- http://127.0.0.1:5678/healthz/readiness
      interval: 5s
      start_period: 120s

  worker:
    <<: *n8n
    command: worker
    deploy: { replicas: 2 }
    depends_on:
      main: { condition: service_healthy }

  intake:
    profiles: [intake]
    image: node:24-alpine
    restart: unless-stopped
    user: node
    deploy: { replicas: 2 }
    # The package as n8n has installed it, so that both have one version. Restart both after an update.
    command: node /nodes/node_modules/n8n-nodes-idempotency-guard/dist/intake/main.js
    volumes:
      - { type: volume, source: n8n, target: /nodes, read_only: true, volume: { subpath: nodes } }
    environment:
      IDEMPOTENCY_STORE_URL: postgres://n8n@postgres:5432/n8n
      IDEMPOTENCY_STORE_PASSWORD: ${POSTGRES_PASSWORD:?}
      IDEMPOTENCY_INTAKE_KEY: ${IDEMPOTENCY_INTAKE_KEY:-}
      IDEMPOTENCY_INTAKE_URL: http://localhost:8080/intake
      IDEMPOTENCY_INTAKE_HOST: 0.0.0.0
    healthcheck:
      test: wget -qO- http://127.0.0.1:5680/healthz
      interval: 5s

  proxy:
    profiles: [intake]
    image: caddy:2
    restart: unless-stopped
    ports: ['127.0.0.1:8080:8080']
    configs: [{ source: caddy, target: /etc/caddy/Caddyfile }]

  postgres:
    image: postgres:15
    restart: unless-stopped
    volumes: ['postgres:/var/lib/postgresql/data']
    environment:
      POSTGRES_USER: n8n
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U n8n
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    command: redis-server --appendonly yes --maxmemory-policy noeviction
    volumes: ['redis:/data']

configs:
  caddy:
    content: |
      :8080 {
        handle /intake/webhook/* {
          reverse_proxy {
            dynamic a intake 5680 {
              refresh 2s
            }
            # A request waits for a server that is restarting, or goes to the other.
            lb_try_duration 10s
          }
        }
        handle {
          reverse_proxy main:5678
        }
      }

volumes:
  n8n:
  postgres:
  redis:
