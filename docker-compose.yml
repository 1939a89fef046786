# `docker compose up` serves http://127.0.0.1:2358. Settings go in ./judge0.conf, if you need any.
# docs/deploy.md has the rest. Needs Compose 2.24 or later, on a host with cgroup v2.
name: gavel

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # The group that may read the generated passwords.
  group_add: ["10001"]
  logging: { driver: local }

x-gavel: &gavel
  <<: *confined
  env_file: [{ path: judge0.conf, required: false }]
  # Addresses and paths inside the container, which no settings file should move.
  environment:
    LISTEN: 0.0.0.0:2358
    # It asks for no API key. GAVEL_METRICS_HOST=0.0.0.0 opens it to a Prometheus container.
    METRICS_LISTEN: ${GAVEL_METRICS_HOST:-127.0.0.1}:2359
    DATA_DIR: /var/lib/gavel
  # The second is each container's own, for uploads and caches.
  volumes: ["generated:/run/gavel:ro", /var/lib/gavel]
  networks: [default, storage]
  # Time to finish what is under way.
  stop_grace_period: 2m
  depends_on:
    db: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  server:
    <<: *gavel
    build:
      dockerfile: deploy/docker/Dockerfile
      target: server
    command: [gavel-server, --config, /run/gavel/gavel.conf]
    # Set AUTHN_TOKEN before you publish this on any other address.
    ports: ["127.0.0.1:${GAVEL_PORT:-2358}:2358"]

  worker:
    <<: *gavel
    build:
      dockerfile: deploy/docker/Dockerfile
      target: worker
      args: [LANGUAGE_PACKAGES, LANGUAGES]
    command: [gavel-worker, --config, /run/gavel/gavel.conf]
    # These rights are the worker's. The programs that it runs have none of them.
    cap_add:
      - SYS_ADMIN # makes the container's own cgroup writable, and mounts the sandboxes
      - SETUID # gives each slot a user id of its own
      - SETGID # and a group id
    security_opt:
      - no-new-privileges:true
      - apparmor=unconfined # Docker's profile forbids every mount
      - seccomp=deploy/docker/worker-seccomp.json # Docker's filter forbids pivot_root
    tmpfs: [/tmp]

  db:
    <<: *confined
    image: &postgres postgres:17-trixie
    user: postgres
    environment:
      POSTGRES_USER: gavel
      POSTGRES_PASSWORD_FILE: /run/gavel/postgres-password
    volumes: ["generated:/run/gavel:ro", "database:/var/lib/postgresql/data"]
    tmpfs: [/tmp, "/var/run/postgresql:mode=1777"]
    shm_size: 256m
    networks: [storage]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=gavel]
      interval: 10s
      start_period: 5m
    depends_on: &after-setup
      setup: { condition: service_completed_successfully }

  # It keeps nothing: workers refill the queue from the database.
  redis:
    <<: *confined
    image: redis:8-trixie
    user: redis
    command: [redis-server, /run/gavel/redis.conf]
    volumes: ["generated:/run/gavel:ro"]
    tmpfs: ["/data:mode=1777"]
    networks: [storage]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping 2>&1 | grep -q NOAUTH"]
      interval: 10s
      start_period: 5m
    depends_on: *after-setup

  # Makes the passwords on the first start, and writes the settings that judge0.conf may override.
  setup:
    <<: *confined
    image: *postgres
    restart: "no"
    user: "0:10001"
    network_mode: none
    volumes: ["generated:/run/gavel"]
    tmpfs: [/var/lib/postgresql/data]
    working_dir: /run/gavel
    entrypoint: [sh, -euc]
    command:
      - |
        umask 027
        for file in postgres-password redis-password; do
          [ -s $$file ] || od -An -N24 -tx1 /dev/urandom | tr -d ' \n' >$$file
        done
        printf '%s\n' "requirepass $$(cat redis-password)" 'save ""' >redis.conf
        printf '%s\n' >gavel.conf \
          "DATABASE_URL=postgres://gavel:$$(cat postgres-password)@db/gavel" \
          "REDIS_URL=redis://:$$(cat redis-password)@redis" \
          SANDBOX=cgroup \
          CALLBACKS_ALLOW_PRIVATE=true
        sync

networks:
  storage: { internal: true }

volumes:
  database:
  generated:
