# Filebeat 8 or 9, on every frontend. Set the path and the brokers.
filebeat.inputs:
  - type: filestream
    id: starrocks-audit
    # Rotated files too, or what was unread at a rotation is lost. A first start ships all that StarRocks has kept.
    paths: [/opt/starrocks/fe/log/fe.audit.log*]
    prospector.scanner.exclude_files: ['\.gz$']
    message_max_bytes: 16000000
    parsers:
      # A line that does not start a record belongs to the SQL of the one before.
      - multiline:
          type: pattern
          pattern: '^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[.,]\d{3}\S* (\[\w+\] |[A-Z]+ \()|\{"@timestamp")'
          negate: true
          match: after
          max_lines: 1000000
          timeout: 1s

output.kafka:
  hosts: ["kafka:9092"]
  version: "2.1.0"
  topic: starrocks-audit
  # One key for each frontend keeps its records in order, on one partition.
  key: '%{[host.name]}'
  partition.hash:
    reachable_only: false
  codec.format:
    string: '%{[message]}'
  required_acks: -1
  compression: lz4
  max_message_bytes: 16777216
