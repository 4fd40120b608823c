groups:
  - name: hermes-browser
    rules:
      - alert: HermesCannotBrowse
        expr: |
          hermes_browser_verdict{verdict="fail"} == 1
          or time() - hermes_browser_last_run_timestamp_seconds > 3600
        # Two runs in a row must agree.
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: "Hermes cannot browse on {{ $labels.instance }}, or was not checked for an hour."
          description: "Run: sudo hermes-browser doctor --home {{ $labels.home }}"
