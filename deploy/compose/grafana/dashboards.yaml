apiVersion: 1
providers:
  - name: kehai
    type: file
    options:
      path: /etc/grafana/dashboards
