# Set TIDEMARK_BROKERS and POSTGRES_PASSWORD, here or in .env. The log of tidemark has the link that creates the first admin.
services:
  tidemark:
    build: .
    ports: ["127.0.0.1:8080:8080"]
    environment:
      TIDEMARK_BROKERS: ${TIDEMARK_BROKERS:?name the brokers, like kafka-1:9092}
      TIDEMARK_DATABASE_URL: postgres://tidemark@postgres/tidemark
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    depends_on:
      postgres: {condition: service_healthy}
    stop_grace_period: 12m # for a plan that is being applied
    restart: unless-stopped
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: tidemark
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tidemark]
      interval: 2s
      retries: 30
    restart: unless-stopped
volumes:
  postgres:
