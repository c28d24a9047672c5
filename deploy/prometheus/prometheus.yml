global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: assay # the alerts name it
    static_configs:
      - targets: ["127.0.0.1:8080"] # each node's http.listen
