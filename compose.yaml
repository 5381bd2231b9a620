# A whole shop on one host: `docker compose up --detach`, then `docker compose run --rm sale`. See docs/containers.md.
name: orderq

x-orderq: &orderq
  image: orderq
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 15s
  volumes: ["secrets:/run/secrets:ro"]
  environment:
    ORDERQ_REDIS_URL: redis://redis
    ORDERQ_REDIS_PASSWORD_FILE: /run/secrets/redis
    ORDERQ_POSTGRES_URL: postgresql://orderq@postgres/orderq
    ORDERQ_POSTGRES_PASSWORD_FILE: /run/secrets/postgres
    ORDERQ_HTTP_TOKEN_FILE: /run/secrets/token
    ORDERQ_HTTP_READ_TOKEN_FILE: /run/secrets/read-token
    ORDERQ_API_TOKEN_FILE: /run/secrets/api-token
    ORDERQ_API_LISTEN: 0.0.0.0:8082
    ORDERQ_HTTP_LISTEN: 0.0.0.0:8080
    ORDERQ_DASHBOARD_LISTEN: 0.0.0.0:8081
    ORDERQ_WORKER_METRICS_LISTEN: 0.0.0.0:9100

services:
  # Everything waits for this one, so it also builds the image. It is root only to fill a new volume.
  secrets:
    image: orderq
    build: .
    pull_policy: never
    user: "0:0"
    read_only: true
    cap_drop: [ALL]
    network_mode: none
    volumes: ["secrets:/run/secrets"]
    command:
      - sh
      - -ec
      - |
        cd /run/secrets
        for name in redis postgres token read-token api-token; do
            [ -s $$name ] || openssl rand -hex 32 >$$name
        done
        { cat /usr/share/orderq/redis.conf; echo "requirepass $$(cat redis)"; } >redis.conf

  redis:
    image: docker.io/library/redis:7
    command: [redis-server, /run/secrets/redis.conf]
    restart: unless-stopped
    volumes: ["secrets:/run/secrets:ro", "redis:/data"]
    depends_on: {secrets: {condition: service_completed_successfully}}
    healthcheck:
      test: REDISCLI_AUTH=$$(cat /run/secrets/redis) redis-cli -e ping
      interval: 2s
      retries: 60

  postgres:
    image: docker.io/library/postgres:17
    restart: unless-stopped
    shm_size: 256m
    volumes: ["secrets:/run/secrets:ro", "postgres:/var/lib/postgresql/data"]
    environment: {POSTGRES_USER: orderq, POSTGRES_PASSWORD_FILE: /run/secrets/postgres}
    depends_on: {secrets: {condition: service_completed_successfully}}
    healthcheck:
      # By TCP, which stays closed until the database has been created.
      test: pg_isready --host=127.0.0.1 --username=orderq
      interval: 2s
      retries: 60

  migrate:
    <<: *orderq
    command: [orderq-admin, migrate]
    depends_on: {postgres: {condition: service_healthy}}

  worker:
    <<: *orderq
    command: [orderq-worker]
    restart: unless-stopped
    depends_on: {redis: {condition: service_healthy}, migrate: {condition: service_completed_successfully}}
    healthcheck: {test: "curl --fail --silent http://127.0.0.1:9100/healthz", interval: 2s, retries: 30}

  front:
    <<: *orderq
    command: [orderq-producer, serve]
    restart: unless-stopped
    ports: ["127.0.0.1:8080:8080"]
    depends_on: {redis: {condition: service_healthy}}
    healthcheck: {test: "curl --fail --silent http://127.0.0.1:8080/healthz", interval: 2s, retries: 30}

  api:
    <<: *orderq
    command: [orderq-admin, serve]
    restart: unless-stopped
    ports: ["127.0.0.1:8082:8082"]
    depends_on: {migrate: {condition: service_completed_successfully}}
    healthcheck: {test: "curl --fail --silent http://127.0.0.1:8082/healthz", interval: 2s, retries: 30}

  dashboard:
    <<: *orderq
    command: [orderq-admin, dashboard]
    restart: unless-stopped
    ports: ["127.0.0.1:8081:8081"]
    depends_on: {redis: {condition: service_healthy}, migrate: {condition: service_completed_successfully}}
    healthcheck: {test: "curl --fail --silent http://127.0.0.1:8081/healthz", interval: 2s, retries: 30}

  # 1,000 buyers rush for the 100 sample phones. It runs only when asked for, because its orders are real.
  sale:
    <<: *orderq
    profiles: [sale]
    depends_on: {worker: {condition: service_healthy}, front: {condition: service_healthy}}
    command:
      - bash
      - -euo
      - pipefail
      - -c
      - |
        orderq-admin goods apply /usr/share/orderq/goods.yaml
        for buyer in $$(seq 1000); do
            ((buyer == 1)) || echo next
            echo 'url = "http://front:8080/v1/intents?wait=30"'
            echo "oauth2-bearer = $$(</run/secrets/token)"
            echo "json = {\"id\":\"sample-$$buyer\",\"user_id\":$$buyer,\"goods_id\":\"phone\"}"
        done | curl --no-progress-meter --parallel --config - | grep -o '"status":"[a-z_]*"' | sort | uniq -c
        orderq-admin status
        orderq-admin audit

volumes:
  secrets:
  redis:
  postgres:
