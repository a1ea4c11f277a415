# A real control plane, NATS and accelplane, with two simulated nodes. See docs/compose.md.
#
#   docker compose up
#   kubectl --kubeconfig .compose/kubeconfig get nodes
name: accelplane

x-build: &build
  context: .
  args:
    BASE: ${ACCELPLANE_BASE:-debian:12-slim}
    ACCELPLANE_CONDA_CHANNEL: ${ACCELPLANE_CONDA_CHANNEL:-}

x-container: &container
  image: localhost/accelplane:compose
  pull_policy: never # the controller's entry builds it
  restart: on-failure
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: &environment
    ACCELPLANE_BUS: nats://nats:4222
    ACCELPLANE_HEALTH_LISTEN: ":8080"
    ACCELPLANE_LOG_FORMAT: ${ACCELPLANE_LOG_FORMAT:-json}
    ACCELPLANE_LOG_LEVEL: ${ACCELPLANE_LOG_LEVEL:-info}
  healthcheck: &healthcheck
    # The image has no curl, and bash starts much sooner than Python.
    test:
      - CMD
      - bash
      - -c
      - >-
        exec 3<>/dev/tcp/127.0.0.1/8080 && printf 'GET %s HTTP/1.0\r\n\r\n' $${PROBE:-/readyz} >&3
        && [[ $$(cat <&3) == HTTP/1.?" 200 "* ]]
    interval: 2s
    timeout: 10s
    start_period: 3m

x-service: &service
  <<: *container
  ports: ["127.0.0.1::8080"]
  volumes: ["shared:/run/accelplane:ro"]
  depends_on:
    control-plane: {condition: service_healthy}
    nats: {condition: service_healthy}

x-node: &node
  <<: *container
  image: localhost/accelplane-sim:compose # the control plane's entry builds it
  environment:
    <<: *environment
    ACCELPLANE_AGENT_HEALTH_LISTEN: 0.0.0.0:8081
  ports: ["127.0.0.1::8081"]
  depends_on:
    kubeconfig: {condition: service_completed_successfully}
    nats: {condition: service_healthy}

services:
  control-plane:
    <<: *container
    image: localhost/accelplane-sim:compose
    pull_policy: build
    build: {<<: *build, target: simulator}
    command:
      - sim
      - control-plane
      - --nodes=2
      - --api-server=control-plane:6443
      - --webhook=webhook:9443
      - --controller=controller:8082
    ports: ["127.0.0.1:${ACCELPLANE_API_PORT:-7443}:6443"]
    volumes: ["control-plane:/var/lib/accelplane", "shared:/run/accelplane"]

  # Runs once at each `up`. It is root only so that it can give the file away.
  kubeconfig:
    <<: *container
    restart: "no"
    user: "0:0"
    cap_add: [CHOWN, DAC_OVERRIDE]
    security_opt: ["no-new-privileges:true", "label:disable"]
    network_mode: none
    environment: {PORT: "${ACCELPLANE_API_PORT:-7443}"}
    healthcheck: {disable: true}
    entrypoint:
      - sh
      - -ec
      - |
        draft=$$(mktemp -p /host)
        sed "s/:6443$$/:$$PORT/" /control-plane/kubeconfig > "$$draft"
        chown --reference=/host "$$draft"
        mv -T "$$draft" /host/kubeconfig
    volumes: ["control-plane:/control-plane:ro", "./.compose:/host"]
    depends_on:
      control-plane: {condition: service_healthy}

  nats:
    <<: *container
    entrypoint: [/usr/sbin/nats-server, --http_port=8080]
    environment: {PROBE: /healthz}
    stop_signal: SIGINT # after SIGTERM it exits with 1

  webhook:
    <<: *service
    command: [webhook, --kubeconfig=/run/accelplane/webhook.conf, --cert-dir=/run/accelplane/webhook]

  controller:
    <<: *service
    pull_policy: build
    build: {<<: *build, target: accelplane}
    command: [controller, --kubeconfig=/run/accelplane/controller.conf, "--viewer-listen=:8082"]

  node-1:
    <<: *node
    command: [sim, node, node-1]
    volumes: ["node-1:/var/lib/accelplane", "shared:/run/accelplane:ro"]

  node-2:
    <<: *node
    command: [sim, node, node-2]
    volumes: ["node-2:/var/lib/accelplane", "shared:/run/accelplane:ro"]

volumes:
  control-plane:
  shared:
  node-1:
  node-2:
