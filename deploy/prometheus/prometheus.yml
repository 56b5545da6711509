# What to add to Prometheus's settings. Paths are relative to this file.
rule_files:
  - tidemark.rules.yml

scrape_configs:
  - job_name: tidemark
    honor_labels: true # or a target's own cluster or team label would push Tidemark's aside
    authorization:
      credentials_file: tidemark.token # an API token that may see every group
    static_configs:
      - targets: ["127.0.0.1:8080"] # each Tidemark process, and not the load balancer
