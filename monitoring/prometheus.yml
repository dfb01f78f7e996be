rule_files:
  - alerts.yml
scrape_configs:
  - job_name: n8n-idempotency
    scheme: https
    metrics_path: /webhook/idempotency/metrics
    authorization:
      credentials: the Metrics Token of the dashboard's login
    static_configs:
      - targets: [n8n.example.com]
