# A trial stack: `docker compose up --build` in this folder. Ports are published on loopback only.
name: starrocks-lineage

x-kafka-image: &kafka-image apache/kafka:4.4.0

x-lineage: &lineage
  build: ../..
  pull_policy: build
  read_only: true
  tmpfs: ["/tmp:size=256m,mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  restart: unless-stopped

services:
  kafka:
    image: *kafka-image
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_MESSAGE_MAX_BYTES: 16777216
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s
      timeout: 20s
      retries: 12
    restart: unless-stopped

  # Creates the topic and sends the sample log, the first time only.
  sample:
    image: *kafka-image
    depends_on:
      kafka: {condition: service_healthy}
    volumes: ["../../consumer/demo/fe.audit.log:/sample/fe.audit.log:ro"]
    working_dir: /opt/kafka/bin
    entrypoint: [/bin/sh, -ec]
    command:
      - |
        ./kafka-topics.sh --bootstrap-server kafka:19092 --list | grep -qx starrocks-audit && exit 0
        ./kafka-topics.sh --bootstrap-server kafka:19092 --create --topic starrocks-audit --partitions 1
        ./kafka-console-producer.sh --bootstrap-server kafka:19092 --topic starrocks-audit < /sample/fe.audit.log

  neo4j:
    image: neo4j:5.26.30
    ports: ["127.0.0.1:7474:7474", "127.0.0.1:7687:7687"]
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:-lineage-trial}
      NEO4J_dbms_usage__report_enabled: "false"
    volumes: ["neo4j:/data"]
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://localhost:7474"]
      interval: 5s
      retries: 36
    restart: unless-stopped

  lineage:
    <<: *lineage
    image: starrocks-lineage:1.0.0
    depends_on:
      sample: {condition: service_completed_successfully}
      neo4j: {condition: service_healthy}
    ports: ["127.0.0.1:9464:9464"]
    environment:
      LINEAGE_KAFKA_BROKERS: kafka:19092
      LINEAGE_KAFKA_TOPIC: starrocks-audit
      LINEAGE_NEO4J_URI: bolt://neo4j:7687
      LINEAGE_NEO4J_PASSWORD: ${NEO4J_PASSWORD:-lineage-trial}
      LINEAGE_TRACK_QUERIES: "true"

  explorer:
    <<: *lineage
    command: [serve]
    depends_on:
      neo4j: {condition: service_healthy}
    ports: ["127.0.0.1:8464:8464"]
    environment:
      LINEAGE_NEO4J_URI: bolt://neo4j:7687
      LINEAGE_NEO4J_PASSWORD: ${NEO4J_PASSWORD:-lineage-trial}
      LINEAGE_SERVE_ADDRESS: 0.0.0.0
      LINEAGE_SERVE_TOKEN: ${EXPLORER_TOKEN:-lineage-trial}
      LINEAGE_METRICS_PORT: 8464 # where the image's health check asks

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/dashboard.json
    volumes:
      - ./grafana-datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/lineage.yaml:ro
      - ../grafana:/etc/grafana/dashboards:ro
    restart: unless-stopped

volumes:
  kafka:
  neo4j:
  prometheus:
