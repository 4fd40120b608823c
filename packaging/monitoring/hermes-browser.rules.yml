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

      - alert: HermesGatewayUnknown
        # The running gateway may be stale, whatever a fresh process can do.
        expr: hermes_browser_link_status{link="gateway", status="unknown"} == 1
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: "The doctor cannot tell whether the gateway on {{ $labels.instance }} can browse."
          description: "Run: sudo hermes-browser doctor --home {{ $labels.home }}"
