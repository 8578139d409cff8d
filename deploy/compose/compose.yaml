# kehai, Prometheus and Grafana, on this machine's loopback address. From this folder:
#   ../new-keys .env KEHAI_PEER_KEYS GRAFANA_PASSWORD
#   docker compose --profile single up -d     # or --profile cluster: 2 shards x 2 replicas on Kafka
name: kehai

x-environment: &environment
  KEHAI_CONFIG: /etc/kehai/kehai.toml
  KEHAI_INGEST_KEYS: ${KEHAI_INGEST_KEYS:?see the top of compose.yaml}
  KEHAI_SCORE_KEYS: ${KEHAI_SCORE_KEYS:?see the top of compose.yaml}
  KEHAI_ADMIN_KEYS: ${KEHAI_ADMIN_KEYS:?see the top of compose.yaml}

x-cluster-environment: &cluster-environment
  <<: *environment
  KEHAI_KAFKA_BROKERS: kafka:9092
  KEHAI_KAFKA_PARTITIONS: &partitions "24"
  KEHAI_PEERS: kehai-a0:8080,kehai-a1:8080;kehai-b0:8080,kehai-b1:8080
  KEHAI_TRAINER: kehai-a0:8080
  KEHAI_PEER_KEYS: ${KEHAI_PEER_KEYS:?see the top of compose.yaml}

x-node: &node
  build: ../..
  restart: unless-stopped
  # max_memory defaults to 60% of this.
  mem_limit: ${NODE_MEMORY:-2g}
  # Time to write a snapshot. A kill loses nothing, but the next start replays the log.
  stop_grace_period: 5m
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-cluster-node: &cluster-node
  <<: *node
  profiles: [cluster]
  depends_on:
    create-topic: {condition: service_completed_successfully}

# A folder, because a mounted file does not follow an editor that replaces it.
x-config: &config ./config:/etc/kehai:ro

x-prometheus: &prometheus
  image: docker.io/prom/prometheus:v3.5.0
  restart: unless-stopped
  ports: ["127.0.0.1:9090:9090"]
  networks:
    default: {aliases: [prometheus]}

services:
  kehai:
    <<: *node
    profiles: [single]
    environment: *environment
    ports: ["127.0.0.1:8080:8080"]
    volumes: [*config, "kehai:/var/lib/kehai"]

  kehai-a0:
    <<: *cluster-node
    environment: {<<: *cluster-environment, KEHAI_NODE: "kehai-a0:8080"}
    ports: ["127.0.0.1:8080:8080"]
    volumes: [*config, "kehai-a0:/var/lib/kehai"]

  kehai-a1:
    <<: *cluster-node
    environment: {<<: *cluster-environment, KEHAI_NODE: "kehai-a1:8080"}
    ports: ["127.0.0.1:8081:8080"]
    volumes: [*config, "kehai-a1:/var/lib/kehai"]

  kehai-b0:
    <<: *cluster-node
    environment: {<<: *cluster-environment, KEHAI_NODE: "kehai-b0:8080"}
    ports: ["127.0.0.1:8082:8080"]
    volumes: [*config, "kehai-b0:/var/lib/kehai"]

  kehai-b1:
    <<: *cluster-node
    environment: {<<: *cluster-environment, KEHAI_NODE: "kehai-b1:8080"}
    ports: ["127.0.0.1:8083:8080"]
    volumes: [*config, "kehai-b1:/var/lib/kehai"]

  # One broker with no replication and no authentication: for trying a cluster out.
  kafka:
    image: &kafka docker.io/apache/kafka:4.1.0
    profiles: [cluster]
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 15s
      timeout: 30s
      start_period: 2m
    volumes: ["kafka:/var/lib/kafka/data"]

  create-topic:
    image: *kafka
    profiles: [cluster]
    depends_on:
      kafka: {condition: service_healthy}
    entrypoint: [/opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092"]
    command: [--create, --if-not-exists, --topic, kehai, --partitions, *partitions]

  # Each profile lists its nodes, so that one that has stopped is missed.
  prometheus-single:
    <<: *prometheus
    profiles: [single]
    volumes:
      - &scraping ./prometheus/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - &alerts ../prometheus/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - ./prometheus/single.yaml:/etc/prometheus/targets.yaml:ro
      - prometheus:/prometheus

  prometheus-cluster:
    <<: *prometheus
    profiles: [cluster]
    volumes:
      - *scraping
      - *alerts
      - ./prometheus/cluster.yaml:/etc/prometheus/targets.yaml:ro
      - prometheus:/prometheus

  grafana:
    image: docker.io/grafana/grafana:12.2.0
    profiles: [single, cluster]
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?see the top of compose.yaml}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/dashboard.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/kehai.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/kehai.yaml:ro
      - ../grafana:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

volumes:
  kehai:
  kehai-a0:
  kehai-a1:
  kehai-b0:
  kehai-b1:
  kafka:
  prometheus:
  grafana:
