# Midwatch with PostgreSQL. Beside the project's README, put midwatch.yml, and a .env with the Slack
# tokens, MIDWATCH_WEBHOOK_SECRET, MIDWATCH_API_TOKEN and a POSTGRES_PASSWORD of letters and digits.
#
#   docker compose --env-file .env --file deploy/compose.yaml up --detach
name: midwatch
services:
  midwatch:
    build: {context: .., dockerfile: deploy/Dockerfile}
    restart: unless-stopped
    env_file: ../.env
    environment:
      MIDWATCH_DATABASE_URL: "postgresql://midwatch:${POSTGRES_PASSWORD:?set it in .env}@postgres/midwatch"
    ports: ["8080:8080"]
    volumes:
      - ../midwatch.yml:/etc/midwatch/midwatch.yml:ro
      - data:/data
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    stop_grace_period: 30s
    depends_on:
      postgres: {condition: service_healthy}
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: midwatch
      POSTGRES_PASSWORD: "${POSTGRES_PASSWORD:?set it in .env}"
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, midwatch]
      interval: 5s
volumes:
  data:
  postgres:
