# Fluent Bit 4.1 or later, on every frontend. Set the path and the brokers.
# Prefer Vector or Filebeat: Fluent Bit can lose and reorder records while Kafka is away (docs/shipping.md).
service:
  flush: 1
  multiline_buffer_limit: 16MB

multiline_parsers:
  # A line that does not start a record belongs to the SQL of the one before.
  - name: starrocks_audit
    type: regex
    flush_timeout: 1000
    rules:
      - state: start_state
        regex: '/^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[.,]\d{3}\S* (\[\w+\] |[A-Z]+ \()|\{"@timestamp")/'
        next_state: sql
      - state: sql
        regex: '/^(?!\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[.,]\d{3}\S* (\[\w+\] |[A-Z]+ \()|\{"@timestamp").*/'
        next_state: sql

pipeline:
  inputs:
    - name: tail
      tag: starrocks.audit
      # Not the rotated files, which Fluent Bit would read again. It keeps a rotated file open for six hours instead.
      path: /opt/starrocks/fe/log/fe.audit.log
      rotate_wait: 21600
      # Create this folder first, writable, and keep it across restarts.
      db: /var/lib/fluent-bit/starrocks-audit.db
      read_from_head: true
      refresh_interval: 5
      multiline.parser: starrocks_audit
      buffer_max_size: 16MB
      # Without this, one longer line makes Fluent Bit abandon the file.
      skip_long_lines: true
      mem_buf_limit: 128MB

  outputs:
    - name: kafka
      match: starrocks.audit
      brokers: kafka:9092
      topics: starrocks-audit
      format: json
      # One key for each frontend keeps its records in order, on one partition.
      message_key: ${HOSTNAME}
      # Keep trying while Kafka is away. The queue is in memory, so a restart meanwhile loses it.
      retry_limit: no_limits
      queue_full_retries: 0
      rdkafka.message.timeout.ms: 0
      rdkafka.enable.idempotence: true
      rdkafka.compression.codec: lz4
      rdkafka.message.max.bytes: 16777216
