# Alert rules for stepscope's metrics. List this file under rule_files in prometheus.yml.
groups:
  - name: stepscope-jobs
    rules:
      - alert: StepsStalled
        expr: stepscope_stepping == 1 and increase(stepscope_steps_total[10m]) == 0 and stepscope_steps_total offset 10m
        labels: {severity: critical}
        annotations:
          summary: "Process {{ $labels.pid }} lives, but has completed no step for 10 minutes"
      - alert: StepsSlowed
        expr: 0 < rate(stepscope_steps_total[10m]) < 0.7 * rate(stepscope_steps_total[1h] offset 10m) and stepscope_stepping == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Process {{ $labels.pid }} steps at under 70% of its rate in the hour before"
      - alert: CallStuck
        expr: stepscope_pending_call_seconds > 300
        labels: {severity: critical}
        annotations:
          summary: "A collective or a wait has not returned for 5 minutes"
      - alert: MemoryPlacedRemotely
        expr: >-
          sum without (cpu_node, page_node, estimated) (increase(stepscope_first_touch_remote_bytes_total[10m])) > 2^30
          and sum without (cpu_node, page_node, estimated) (increase(stepscope_first_touch_remote_bytes_total[10m]))
          > 0.5 * sum without (cpu_node, page_node, estimated) (increase(stepscope_first_touch_bytes_total[10m]))
        labels: {severity: warning}
        annotations:
          summary: "Most new memory lands on another NUMA node than the CPU's"

  - name: stepscope-devices
    rules:
      - alert: GpuNotAnswering
        expr: stepscope_gpu_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} is hung or lost"
      - alert: GpuXidError
        expr: increase(stepscope_gpu_xid_errors_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} had an XID error; DCGM_FI_DEV_XID_ERRORS has its number"
      - alert: GpuUncorrectedMemoryError
        expr: increase(DCGM_FI_DEV_ECC_DBE_VOL_TOTAL[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} had an uncorrected memory error"
      - alert: GpuHot
        expr: DCGM_FI_DEV_GPU_TEMP > 87
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} is above 87 C"
      # A port that was never cabled stays silent.
      - alert: PortDown
        expr: stepscope_port_up == 0 and max_over_time(stepscope_port_up[1d]) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A port of {{ $labels.device }} was active and is not"
      - alert: PortErrors
        expr: increase(node_infiniband_symbol_error_total[1h]) > 10 or increase(node_infiniband_port_errors_received_total[1h]) > 10
        labels: {severity: warning}
        annotations:
          summary: "A port of {{ $labels.device }} receives errors; check its cable"
      - alert: FilesystemFull
        expr: node_filesystem_avail_bytes < 0.05 * node_filesystem_size_bytes or node_filesystem_files_free < 0.05 * node_filesystem_files
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.mountpoint }} has under 5% of its space or inodes left"
      - alert: FilesystemHung
        expr: node_filesystem_device_error == 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.mountpoint }} does not answer"

  - name: stepscope-itself
    rules:
      - alert: StepscopeDown
        expr: up == 0 and on (job, instance) last_over_time(stepscope_intervals_total[1d])
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "stepscope cannot be scraped"
      # A series begins with its first loss, which increase() does not see.
      - alert: StepscopeLosesEvents
        expr: increase(stepscope_lost_total[10m]) > 0 or (stepscope_lost_total unless last_over_time(stepscope_lost_total[1h] offset 10m))
        labels: {severity: info}
        annotations:
          summary: "The {{ $labels.source }} source loses events, so its counts are too low"
