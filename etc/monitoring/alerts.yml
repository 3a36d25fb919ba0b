# Prometheus alert rules. They expect a scrape job named "trestle".
groups:
  - name: trestle
    rules:
      - alert: TrestleControllerDown
        # A backup that stands by answers 503, so only one controller of a cluster is ever up.
        expr: max(up{job="trestle"}) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No controller answers. Running jobs go on, and no new one starts.
      - alert: TrestleNodeNotResponding
        expr: trestle_node_responding == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} does not answer the controller."
      - alert: TrestleManyNodesUnavailable
        expr: sum by (instance) (trestle_nodes{state="down"}) / sum by (instance) (trestle_nodes) > 0.1
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the nodes are down. sinfo -R says why."
      - alert: TrestleGpuUnhealthy
        expr: trestle_gpu_healthy == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.node }} is faulty or drained. trestle gpus says why."
      - alert: TrestleGpuHot
        expr: trestle_gpu_temperature_celsius > 85
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.node }} is at {{ $value }} °C."
      - alert: TrestleGpusIdleWhileJobsWait
        expr: >
          sum by (instance) (trestle_gpus{state="allocated_idle"}) / sum by (instance) (trestle_gpus) > 0.2
          and sum by (instance) (trestle_pending_gpus) > 0
        for: 1h
        labels: { severity: info }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the GPUs are held but idle, and jobs wait for GPUs."
      - alert: TrestleLongWait
        expr: trestle_longest_wait_seconds > 2 * 86400
        for: 30m
        labels: { severity: info }
        annotations:
          summary: "A job has waited {{ $value | humanizeDuration }} in {{ $labels.partition }}."
      - alert: TrestleSchedulerBusy
        expr: rate(trestle_scheduler_seconds_total[5m]) > 0.8
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The controller spends {{ $value | humanizePercentage }} of its time scheduling."
