# Vector, on every frontend. Set the path and the brokers.
data_dir: /var/lib/vector

sources:
  audit_log:
    type: file
    # Rotated files too, or what was unread at a rotation is lost. A first start ships all that StarRocks has kept.
    include: [/opt/starrocks/fe/log/fe.audit.log*]
    exclude: [/opt/starrocks/fe/log/*.gz]
    read_from: beginning
    oldest_first: true
    max_line_bytes: 16000000
    # A line that does not start a record belongs to the SQL of the one before.
    multiline:
      mode: halt_before
      start_pattern: '^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[.,]\d{3}\S* (\[\w+\] |[A-Z]+ \()|\{"@timestamp")'
      condition_pattern: '^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[.,]\d{3}\S* (\[\w+\] |[A-Z]+ \()|\{"@timestamp")'
      timeout_ms: 1000

sinks:
  kafka:
    type: kafka
    inputs: [audit_log]
    bootstrap_servers: kafka:9092
    topic: starrocks-audit
    # One key for each frontend keeps its records in order, on one partition.
    key_field: host
    encoding:
      codec: text
    compression: lz4
    acknowledgements:
      enabled: true
    # Never give up on a record while Kafka is away.
    message_timeout_ms: 0
    librdkafka_options:
      enable.idempotence: "true"
      message.max.bytes: "16777216"
