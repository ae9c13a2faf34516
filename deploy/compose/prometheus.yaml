global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: starrocks-lineage
    static_configs:
      - targets: ["lineage:9464"]
