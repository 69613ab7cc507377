# For promtool: each alert fires for some series, and is silent for their neighbours.
rule_files: [../deploy/prometheus-alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'stepscope_steps_total{pid="1"}', values: 0+60x5 300x20}
      - {series: 'stepscope_stepping{pid="1"}', values: 1x25}
      - {series: 'stepscope_steps_total{pid="stepping"}', values: 0+60x25}
      - {series: 'stepscope_stepping{pid="stepping"}', values: 1x25}
      - {series: 'stepscope_steps_total{pid="ended"}', values: 0+60x5 300x20}
      - {series: 'stepscope_stepping{pid="ended"}', values: 1x5 0x20}
      - {series: 'stepscope_steps_total{pid="new"}', values: _x17 1x8}
      - {series: 'stepscope_stepping{pid="new"}', values: _x17 1x8}
    alert_rule_test:
      - alertname: StepsStalled
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, pid: "1"}
            exp_annotations: {summary: "Process 1 lives, but has completed no step for 10 minutes"}
  - interval: 1m
    input_series:
      - {series: 'stepscope_steps_total{pid="1"}', values: 0+60x70 4220+20x20}
      - {series: 'stepscope_stepping{pid="1"}', values: 1x91}
      - {series: 'stepscope_steps_total{pid="steady"}', values: 0+60x70 4255+55x20}
      - {series: 'stepscope_stepping{pid="steady"}', values: 1x91}
    alert_rule_test:
      - alertname: StepsSlowed
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: warning, pid: "1"}
            exp_annotations: {summary: "Process 1 steps at under 70% of its rate in the hour before"}
  - interval: 1m
    input_series:
      - {series: 'stepscope_pending_call_seconds{rank="0"}', values: 60+60x5}
      - {series: 'stepscope_pending_call_seconds{rank="1"}', values: 20x5}
    alert_rule_test:
      - alertname: CallStuck
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, rank: "0"}
            exp_annotations: {summary: "A collective or a wait has not returned for 5 minutes"}
  - interval: 1m
    input_series:
      - {series: 'stepscope_first_touch_bytes_total{comm="far",page_node="0"}', values: 0+100000000x10}
      - {series: 'stepscope_first_touch_bytes_total{comm="far",page_node="1"}', values: 0+1000000000x10}
      - {series: 'stepscope_first_touch_remote_bytes_total{comm="far",page_node="1"}', values: 0+1000000000x10}
      - {series: 'stepscope_first_touch_bytes_total{comm="near",page_node="0"}', values: 0+10000000000x10}
      - {series: 'stepscope_first_touch_bytes_total{comm="near",page_node="1"}', values: 0+1000000000x10}
      - {series: 'stepscope_first_touch_remote_bytes_total{comm="near",page_node="1"}', values: 0+1000000000x10}
      - {series: 'stepscope_first_touch_bytes_total{comm="small",page_node="0"}', values: 0+0x10}
      - {series: 'stepscope_first_touch_bytes_total{comm="small",page_node="1"}', values: 0+1000x10}
      - {series: 'stepscope_first_touch_remote_bytes_total{comm="small",page_node="1"}', values: 0+1000x10}
    alert_rule_test:
      - alertname: MemoryPlacedRemotely
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, comm: "far"}
            exp_annotations: {summary: "Most new memory lands on another NUMA node than the CPU's"}
  - interval: 1m
    input_series:
      - {series: 'stepscope_gpu_up{device="bad"}', values: 1 1 0x3}
      - {series: 'stepscope_gpu_up{device="good"}', values: 1x4 0}
    alert_rule_test:
      - alertname: GpuNotAnswering
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, device: "bad"}
            exp_annotations: {summary: "bad is hung or lost"}
  - interval: 1m
    input_series:
      - {series: 'stepscope_gpu_xid_errors_total{device="bad"}', values: 0x10 1x5}
      - {series: 'stepscope_gpu_xid_errors_total{device="good"}', values: 0 1x15}
    alert_rule_test:
      - alertname: GpuXidError
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, device: "bad"}
            exp_annotations: {summary: "bad had an XID error; DCGM_FI_DEV_XID_ERRORS has its number"}
  - interval: 1m
    input_series:
      - {series: 'DCGM_FI_DEV_ECC_DBE_VOL_TOTAL{device="bad"}', values: 0x10 1x5}
      - {series: 'DCGM_FI_DEV_ECC_DBE_VOL_TOTAL{device="good"}', values: 0x16}
    alert_rule_test:
      - alertname: GpuUncorrectedMemoryError
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, device: "bad"}
            exp_annotations: {summary: "bad had an uncorrected memory error"}
  - interval: 1m
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_TEMP{device="bad"}', values: 90x10}
      - {series: 'DCGM_FI_DEV_GPU_TEMP{device="good"}', values: 70x8 90 90}
    alert_rule_test:
      - alertname: GpuHot
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, device: "bad"}
            exp_annotations: {summary: "bad is above 87 C"}
  - interval: 1m
    input_series:
      - {series: 'stepscope_port_up{device="bad"}', values: 1 1 0x3}
      - {series: 'stepscope_port_up{device="good"}', values: 0x5}
    alert_rule_test:
      - alertname: PortDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, device: "bad"}
            exp_annotations: {summary: "A port of bad was active and is not"}
  - interval: 1m
    input_series:
      - {series: 'node_infiniband_symbol_error_total{device="a"}', values: 0+5x10}
      - {series: 'node_infiniband_port_errors_received_total{device="b"}', values: 0+5x10}
      - {series: 'node_infiniband_symbol_error_total{device="good"}', values: 500x5 501x5}
    alert_rule_test:
      - alertname: PortErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, device: "a"}
            exp_annotations: {summary: "A port of a receives errors; check its cable"}
          - exp_labels: {severity: warning, device: "b"}
            exp_annotations: {summary: "A port of b receives errors; check its cable"}
  - interval: 1m
    input_series:
      - {series: 'node_filesystem_avail_bytes{mountpoint="/space"}', values: 4x10}
      - {series: 'node_filesystem_size_bytes{mountpoint="/space"}', values: 100x10}
      - {series: 'node_filesystem_files_free{mountpoint="/space"}', values: 50x10}
      - {series: 'node_filesystem_files{mountpoint="/space"}', values: 100x10}
      - {series: 'node_filesystem_avail_bytes{mountpoint="/inodes"}', values: 50x10}
      - {series: 'node_filesystem_size_bytes{mountpoint="/inodes"}', values: 100x10}
      - {series: 'node_filesystem_files_free{mountpoint="/inodes"}', values: 4x10}
      - {series: 'node_filesystem_files{mountpoint="/inodes"}', values: 100x10}
      - {series: 'node_filesystem_avail_bytes{mountpoint="/good"}', values: 50x10}
      - {series: 'node_filesystem_size_bytes{mountpoint="/good"}', values: 100x10}
      - {series: 'node_filesystem_files_free{mountpoint="/good"}', values: 0x10}
      - {series: 'node_filesystem_files{mountpoint="/good"}', values: 0x10}
    alert_rule_test:
      - alertname: FilesystemFull
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, mountpoint: "/space"}
            exp_annotations: {summary: "/space has under 5% of its space or inodes left"}
          - exp_labels: {severity: warning, mountpoint: "/inodes"}
            exp_annotations: {summary: "/inodes has under 5% of its space or inodes left"}
  - interval: 1m
    input_series:
      - {series: 'node_filesystem_device_error{mountpoint="bad"}', values: 1x5}
      - {series: 'node_filesystem_device_error{mountpoint="good"}', values: 0x4 1}
    alert_rule_test:
      - alertname: FilesystemHung
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, mountpoint: "bad"}
            exp_annotations: {summary: "bad does not answer"}
  - interval: 1m
    input_series:
      - {series: 'up{instance="a"}', values: 1x5 0x15}
      - {series: 'stepscope_intervals_total{instance="a"}', values: 0+6x5}
      - {series: 'up{instance="good"}', values: 1x20}
      - {series: 'stepscope_intervals_total{instance="good"}', values: 0+6x20}
      - {series: 'up{instance="not stepscope"}', values: 0x20}
    alert_rule_test:
      - alertname: StepscopeDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: "a"}
            exp_annotations: {summary: "stepscope cannot be scraped"}
  - interval: 1m
    input_series:
      - {series: 'stepscope_lost_total{source="rising"}', values: 1+1x30}
      - {series: 'stepscope_lost_total{source="first"}', values: _x25 7x5}
      - {series: 'stepscope_lost_total{source="long ago"}', values: 7x30}
    alert_rule_test:
      - alertname: StepscopeLosesEvents
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: info, source: "rising"}
            exp_annotations: {summary: "The rising source loses events, so its counts are too low"}
          - exp_labels: {severity: info, source: "first"}
            exp_annotations: {summary: "The first source loses events, so its counts are too low"}
