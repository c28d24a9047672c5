name: assay

services:
  assay:
    build:
      context: ../..
      dockerfile: deploy/docker/Dockerfile
    image: assay
    pull_policy: build
    depends_on:
      redis:
        condition: service_healthy
    ports:
      - "3333:3333"
      - "127.0.0.1:8080:8080"
    volumes:
      # The folder, as a mounted file would keep its old text when an editor replaces it.
      - ./config:/etc/assay:ro
      - assay:/var/lib/assay
    networks: [default, storage]
    restart: unless-stopped
    stop_grace_period: 90s
    ulimits:
      nofile: 524288
      nice: 26 # down to niceness -6, for the thread that hashes block candidates
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  redis:
    image: redis:7.2
    # An evicted key could be unpaid work.
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
    volumes:
      - redis:/data
    networks: [storage]
    restart: unless-stopped
    security_opt: ["no-new-privileges:true"]

networks:
  storage:
    internal: true

volumes:
  assay:
  redis:
