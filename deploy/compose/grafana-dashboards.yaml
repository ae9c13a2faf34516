apiVersion: 1
providers:
  - name: starrocks-lineage
    type: file
    options:
      path: /etc/grafana/dashboards
