# A leader, a standby and the explorer. Set the image and the settings here, or in an overlay of your own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml
  - disruption-budget.yaml
  - explorer.yaml

images:
  - name: starrocks-lineage
    newName: registry.example.com/starrocks-lineage
    newTag: 1.0.0

configMapGenerator:
  - name: starrocks-lineage
    literals:
      - LINEAGE_KAFKA_BROKERS=kafka:9092
      - LINEAGE_KAFKA_TOPIC=starrocks-audit
      - LINEAGE_NEO4J_URI=bolt://neo4j:7687
      - LINEAGE_NEO4J_PASSWORD_FILE=/secrets/neo4j-password
      - LINEAGE_LOG_FORMAT=json
      # This records who queries what.
      - LINEAGE_TRACK_QUERIES=true
      # For a Kafka with SASL and TLS:
      # - LINEAGE_KAFKA_SECURITY_PROTOCOL=SASL_SSL
      # - LINEAGE_KAFKA_SASL_MECHANISM=SCRAM-SHA-512
      # - LINEAGE_KAFKA_USER=lineage
      # - LINEAGE_KAFKA_PASSWORD_FILE=/secrets/kafka-password
      # For the schemas of tables that are older than the log:
      # - LINEAGE_STARROCKS_HOST=starrocks-fe-service
      # - LINEAGE_STARROCKS_PASSWORD_FILE=/secrets/starrocks-password
