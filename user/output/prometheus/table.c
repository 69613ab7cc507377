/* The metrics, and the rows and columns from which they come. */
#include "output/prometheus/table.h"

#include "model/alloc.h"
#include "output/prometheus/values.h"

#define SECOND 1e9
#define MHZ 1e6
#define MIB 1048576.0
#define PERCENT 0.01

/* clang-format off */
#define COLUMN(name, column) { name, COL_##column, LABEL_COLUMN }
#define PROCESS { "process", COL_KEY, LABEL_PROCESS }
#define SCALED COLUMN("estimated", ESTIMATED), COLUMN("at_least", AT_LEAST)
/* dcgm-exporter has renamed Hostname to hostname, and dashboards use either. */
#define GPU_LABELS \
	COLUMN("gpu", GPU), COLUMN("UUID", UUID), { "pci_bus_id", COL_PCI_ADDRESS, LABEL_PCI_BUS_ID }, \
	COLUMN("device", DEVICE), COLUMN("modelName", NAME), \
	{ "Hostname", .form = LABEL_HOST }, { "hostname", .form = LABEL_HOST }
/* clang-format on */

/* Names, types and units are those of dcgm-exporter. */
static const struct metric gpu[] = {
	{ "DCGM_FI_DEV_GPU_TEMP", METRIC_GAUGE, COL_TEMPERATURE_C, 1,
	  .help = "Temperature in degrees Celsius" },
	{ "DCGM_FI_DEV_POWER_USAGE", METRIC_GAUGE, COL_POWER_W, 1, .help = "Power draw in watts" },
	{ "DCGM_FI_DEV_GPU_UTIL", METRIC_GAUGE, COL_UTILIZATION, PERCENT,
	  .help = "Percent of the time in which a kernel ran" },
	{ "DCGM_FI_DEV_MEM_COPY_UTIL", METRIC_GAUGE, COL_MEMORY_UTILIZATION, PERCENT,
	  .help = "Percent of the time in which memory was read or written" },
	{ "DCGM_FI_DEV_FB_TOTAL", METRIC_GAUGE, COL_MEMORY_TOTAL_BYTES, MIB,
	  .help = "Total framebuffer in MiB" },
	{ "DCGM_FI_DEV_FB_FREE", METRIC_GAUGE, COL_MEMORY_FREE_BYTES, MIB,
	  .help = "Free framebuffer in MiB" },
	{ "DCGM_FI_DEV_FB_USED", METRIC_GAUGE, COL_MEMORY_USED_BYTES, MIB,
	  .help = "Used framebuffer in MiB" },
	{ "DCGM_FI_DEV_FB_RESERVED", METRIC_GAUGE, COL_MEMORY_RESERVED_BYTES, MIB,
	  .help = "Reserved framebuffer in MiB" },
	{ "DCGM_FI_DEV_FB_USED_PERCENT", METRIC_GAUGE, COL_MEMORY_USED_RATIO, 1,
	  .help = "Used over total less reserved, from 0 to 1" },
	{ "DCGM_FI_DEV_SM_CLOCK", METRIC_GAUGE, COL_SM_CLOCK_HZ, MHZ,
	  .help = "Clock of the cores in MHz" },
	{ "DCGM_FI_DEV_MEM_CLOCK", METRIC_GAUGE, COL_MEMORY_CLOCK_HZ, MHZ,
	  .help = "Clock of the memory in MHz" },
	{ "DCGM_FI_DEV_ECC_SBE_VOL_TOTAL", METRIC_COUNTER, COL_ECC_CORRECTED, 1,
	  .help = "Corrected memory errors since the daemon's start" },
	{ "DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", METRIC_COUNTER, COL_ECC_UNCORRECTED, 1,
	  .help = "Uncorrected memory errors since the daemon's start" },
	{ "DCGM_FI_DEV_XID_ERRORS", METRIC_LATCH, COL_XID, 1,
	  .help = "Number of the last XID error; 0 if none since the daemon's start",
	  .value = last_xid, .outlasts_hang = true },
	{ "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", METRIC_GAUGE, COL_TENSOR_ACTIVE, 1,
	  .help = "Share of the cycles in which the tensor pipe was active" },
	{ "DCGM_FI_PROF_PIPE_FP64_ACTIVE", METRIC_GAUGE, COL_FP64_ACTIVE, 1,
	  .help = "Share of the cycles in which the FP64 pipe was active" },
	{ "DCGM_FI_PROF_PIPE_FP32_ACTIVE", METRIC_GAUGE, COL_FP32_ACTIVE, 1,
	  .help = "Share of the cycles in which the FP32 pipe was active" },
	{ "DCGM_FI_PROF_PIPE_FP16_ACTIVE", METRIC_GAUGE, COL_FP16_ACTIVE, 1,
	  .help = "Share of the cycles in which the FP16 pipe was active" },
	{ "DCGM_FI_PROF_PCIE_TX_BYTES", METRIC_GAUGE, COL_PCIE_XMIT_BYTES, 1,
	  .help = "Bytes a second sent over PCIe", .value = per_second },
	{ "DCGM_FI_PROF_PCIE_RX_BYTES", METRIC_GAUGE, COL_PCIE_RCV_BYTES, 1,
	  .help = "Bytes a second received over PCIe", .value = per_second },
	{ "DCGM_FI_PROF_NVLINK_TX_BYTES", METRIC_GAUGE, COL_NVLINK_XMIT_BYTES, 1,
	  .help = "Bytes a second sent over NVLink", .value = per_second },
	{ "DCGM_FI_PROF_NVLINK_RX_BYTES", METRIC_GAUGE, COL_NVLINK_RCV_BYTES, 1,
	  .help = "Bytes a second received over NVLink", .value = per_second },
	{ "stepscope_gpu_up", METRIC_GAUGE, COL_STATE, 1,
	  .help = "1 while the GPU answers, 0 while it is hung or lost", .value = is_absent },
	{ "stepscope_gpu_xid_errors_total", METRIC_COUNTER, COL_XID_ERRORS, 1, .help = "XID errors",
	  .outlasts_hang = true },
	{ 0 },
};

static const struct metric throttle[] = {
	{ "stepscope_gpu_throttled", METRIC_GAUGE, COL_THROTTLE_REASONS, 1,
	  .help = "1 while its clocks are held down, by reasons", .value = is_present },
	{ 0 },
};

static const struct metric gpu_sample[] = {
	{ "stepscope_gpu_sampled_info", METRIC_GAUGE, COL_SAMPLED, 1,
	  .help = "1, with the fields that come from a short sample and not from the whole "
		  "interval",
	  .value = is_present },
	{ 0 },
};

static const struct metric gpu_job[] = {
	{ "stepscope_gpu_job_info", METRIC_GAUGE, COL_DEVICE, 1,
	  .help = "1, with the Slurm jobs and containers that the GPU serves",
	  .value = is_present },
	{ 0 },
};

static const struct metric gpu_process[] = {
	{ "stepscope_gpu_process_memory_bytes", METRIC_GAUGE, COL_MEMORY_USED_BYTES, 1,
	  .help = "A process's share of the framebuffer" },
	{ "stepscope_gpu_process_utilization_ratio", METRIC_GAUGE, COL_UTILIZATION, 1,
	  .help = "Share of the time in which one of its kernels ran" },
	{ 0 },
};

/* Names that start with node_ are those of node_exporter, and mean the same. */
static const struct metric port[] = {
	{ "stepscope_port_up", METRIC_GAUGE, COL_STATE, 1,
	  .help = "1 while the port is active, 0 also while it is hung or has just gone",
	  .value = is_active },
	{ "node_infiniband_state_id", METRIC_GAUGE, COL_STATE, 1,
	  .help = "1 down, 2 init, 3 armed, 4 active", .value = port_state },
	{ "node_infiniband_rate_bytes_per_second", METRIC_GAUGE, COL_LINK_BYTES_PER_S, 1,
	  .help = "The link's rate in each direction" },
	{ "node_infiniband_port_data_transmitted_bytes_total", METRIC_COUNTER, COL_XMIT_BYTES, 1,
	  .help = "Bytes sent" },
	{ "node_infiniband_port_data_received_bytes_total", METRIC_COUNTER, COL_RCV_BYTES, 1,
	  .help = "Bytes received" },
	{ "node_infiniband_port_packets_transmitted_total", METRIC_COUNTER, COL_XMIT_PACKETS, 1,
	  .help = "Packets sent" },
	{ "node_infiniband_port_packets_received_total", METRIC_COUNTER, COL_RCV_PACKETS, 1,
	  .help = "Packets received" },
	{ "node_infiniband_port_transmit_wait_total", METRIC_COUNTER, COL_XMIT_WAIT, 1,
	  .help = "Ticks in which data was ready but not sent" },
	{ "node_infiniband_symbol_error_total", METRIC_COUNTER, COL_SYMBOL_ERRORS, 1,
	  .help = "Symbol errors" },
	{ "node_infiniband_port_errors_received_total", METRIC_COUNTER, COL_RCV_ERRORS, 1,
	  .help = "Packets received with an error" },
	{ "node_infiniband_port_discards_transmitted_total", METRIC_COUNTER, COL_XMIT_DISCARDS, 1,
	  .help = "Packets dropped by a port that was down or congested" },
	{ "node_infiniband_link_downed_total", METRIC_COUNTER, COL_LINK_DOWNED, 1,
	  .help = "Times that the link went down" },
	{ "node_infiniband_link_error_recovery_total", METRIC_COUNTER, COL_LINK_RECOVERIES, 1,
	  .help = "Times that the link recovered from errors" },
	{ "node_infiniband_local_link_integrity_errors_total", METRIC_COUNTER,
	  COL_LINK_INTEGRITY_ERRORS, 1,
	  .help = "Times that physical errors passed the link's threshold" },
	{ "node_infiniband_excessive_buffer_overrun_errors_total", METRIC_COUNTER,
	  COL_BUFFER_OVERRUNS, 1, .help = "Times that the receive buffer kept overrunning" },
	{ "node_infiniband_port_receive_remote_physical_errors_total", METRIC_COUNTER,
	  COL_RCV_REMOTE_ERRORS, 1,
	  .help = "Packets received that an earlier hop had marked as bad" },
	{ "node_infiniband_port_constraint_errors_transmitted_total", METRIC_COUNTER,
	  COL_XMIT_CONSTRAINT_ERRORS, 1,
	  .help = "Packets not sent, for a wrong partition key or a filter" },
	{ "node_infiniband_port_constraint_errors_received_total", METRIC_COUNTER,
	  COL_RCV_CONSTRAINT_ERRORS, 1,
	  .help = "Packets dropped on receipt, for a wrong partition key or a filter" },
	{ "node_infiniband_vl15_dropped_total", METRIC_COUNTER, COL_VL15_DROPPED, 1,
	  .help = "Subnet management packets dropped for want of a buffer" },
	{ "node_infiniband_np_ecn_marked_roce_packets_received_total", METRIC_COUNTER,
	  COL_ECN_MARKED_PACKETS, 1, .help = "RoCE packets that arrived marked as congested" },
	{ "node_infiniband_np_cnp_packets_sent_total", METRIC_COUNTER, COL_CNP_SENT, 1,
	  .help = "Congestion notifications sent" },
	{ "node_infiniband_rp_cnp_packets_handled_total", METRIC_COUNTER, COL_CNP_HANDLED, 1,
	  .help = "Congestion notifications obeyed" },
	{ "node_infiniband_rp_cnp_ignored_packets_received_total", METRIC_COUNTER, COL_CNP_IGNORED,
	  1, .help = "Congestion notifications ignored" },
	{ "node_infiniband_out_of_buffer_drops_total", METRIC_COUNTER, COL_OUT_OF_BUFFER, 1,
	  .help = "Packets dropped for want of a receive buffer" },
	{ "node_infiniband_out_of_sequence_packets_received_total", METRIC_COUNTER,
	  COL_OUT_OF_SEQUENCE, 1, .help = "Packets received out of order" },
	{ "node_infiniband_local_ack_timeout_errors_total", METRIC_COUNTER, COL_ACK_TIMEOUTS, 1,
	  .help = "Acknowledgements that did not come in time" },
	{ 0 },
};

/* Not node_exporter's names, under which a sum over hosts would count their ports twice. */
static const struct metric fabric_port[] = {
	{ "stepscope_fabric_port_up", METRIC_GAUGE, COL_STATE, 1,
	  .help = "1 while a port of the fabric is active, 0 also while it is hung or has just "
		  "gone",
	  .value = is_active },
	{ "stepscope_fabric_port_rate_bytes_per_second", METRIC_GAUGE, COL_LINK_BYTES_PER_S, 1,
	  .help = "Its link's rate in each direction" },
	{ "stepscope_fabric_port_utilization_ratio", METRIC_GAUGE, COL_UTILIZATION, 1,
	  .help = "The busier direction's share of that rate, less the line code" },
	{ "stepscope_fabric_port_transmitted_bytes_total", METRIC_COUNTER, COL_XMIT_BYTES, 1,
	  .help = "Bytes sent" },
	{ "stepscope_fabric_port_received_bytes_total", METRIC_COUNTER, COL_RCV_BYTES, 1,
	  .help = "Bytes received" },
	{ "stepscope_fabric_port_transmit_wait_total", METRIC_COUNTER, COL_XMIT_WAIT, 1,
	  .help = "Ticks in which data was ready but not sent" },
	{ "stepscope_fabric_port_transmit_discards_total", METRIC_COUNTER, COL_XMIT_DISCARDS, 1,
	  .help = "Packets dropped by a port that was down or congested" },
	{ "stepscope_fabric_port_symbol_errors_total", METRIC_COUNTER, COL_SYMBOL_ERRORS, 1,
	  .help = "Symbol errors" },
	{ "stepscope_fabric_port_receive_errors_total", METRIC_COUNTER, COL_RCV_ERRORS, 1,
	  .help = "Packets received with an error" },
	{ "stepscope_fabric_port_link_downed_total", METRIC_COUNTER, COL_LINK_DOWNED, 1,
	  .help = "Times that the link went down" },
	{ "stepscope_fabric_port_link_recoveries_total", METRIC_COUNTER, COL_LINK_RECOVERIES, 1,
	  .help = "Times that the link recovered from errors" },
	{ 0 },
};

/* node_cpu_seconds_total has a series for each CPU, and dashboards count them. */
static const struct metric cpu[] = {
	{ "stepscope_numa_cpu_seconds_total", METRIC_COUNTER, COL_USER_NS, SECOND,
	  .help = "Time of a NUMA node's CPUs, by mode", .label = "mode=\"user\"" },
	{ "stepscope_numa_cpu_seconds_total", METRIC_COUNTER, COL_NICE_NS, SECOND,
	  .label = "mode=\"nice\"" },
	{ "stepscope_numa_cpu_seconds_total", METRIC_COUNTER, COL_SYSTEM_NS, SECOND,
	  .label = "mode=\"system\"" },
	{ "stepscope_numa_cpu_seconds_total", METRIC_COUNTER, COL_IDLE_NS, SECOND,
	  .label = "mode=\"idle\"" },
	{ "stepscope_numa_cpu_seconds_total", METRIC_COUNTER, COL_IOWAIT_NS, SECOND,
	  .label = "mode=\"iowait\"" },
	{ "stepscope_numa_cpu_seconds_total", METRIC_COUNTER, COL_IRQ_NS, SECOND,
	  .label = "mode=\"irq\"" },
	{ "stepscope_numa_cpu_seconds_total", METRIC_COUNTER, COL_SOFTIRQ_NS, SECOND,
	  .label = "mode=\"softirq\"" },
	{ "stepscope_numa_cpu_seconds_total", METRIC_COUNTER, COL_STEAL_NS, SECOND,
	  .label = "mode=\"steal\"" },
	{ 0 },
};

static const struct metric host_memory[] = {
	{ "node_memory_MemTotal_bytes", METRIC_GAUGE, COL_MEMORY_TOTAL_BYTES, 1,
	  .help = "The host's memory" },
	{ "node_memory_MemFree_bytes", METRIC_GAUGE, COL_MEMORY_FREE_BYTES, 1,
	  .help = "Free memory" },
	{ "node_memory_MemAvailable_bytes", METRIC_GAUGE, COL_AVAILABLE_BYTES, 1,
	  .help = "Memory that could be had without swapping" },
	{ 0 },
};

static const struct metric node_memory[] = {
	{ "stepscope_numa_memory_size_bytes", METRIC_GAUGE, COL_MEMORY_TOTAL_BYTES, 1,
	  .help = "A NUMA node's memory" },
	{ "stepscope_numa_memory_free_bytes", METRIC_GAUGE, COL_MEMORY_FREE_BYTES, 1,
	  .help = "Its free memory" },
	{ "stepscope_numa_memory_file_bytes", METRIC_GAUGE, COL_FILE_BYTES, 1,
	  .help = "Its page cache" },
	{ "stepscope_numa_memory_anon_bytes", METRIC_GAUGE, COL_ANON_BYTES, 1,
	  .help = "Its anonymous pages" },
	{ 0 },
};

static const struct metric cpu_pressure[] = {
	{ "node_pressure_cpu_waiting_seconds_total", METRIC_COUNTER, COL_SOME_NS, SECOND,
	  .help = "Time in which some task waited for a CPU" },
	{ 0 },
};

static const struct metric memory_pressure[] = {
	{ "node_pressure_memory_waiting_seconds_total", METRIC_COUNTER, COL_SOME_NS, SECOND,
	  .help = "Time in which some task waited for memory" },
	{ "node_pressure_memory_stalled_seconds_total", METRIC_COUNTER, COL_FULL_NS, SECOND,
	  .help = "Time in which all busy tasks waited for memory" },
	{ 0 },
};

static const struct metric io_pressure[] = {
	{ "node_pressure_io_waiting_seconds_total", METRIC_COUNTER, COL_SOME_NS, SECOND,
	  .help = "Time in which some task waited for I/O" },
	{ "node_pressure_io_stalled_seconds_total", METRIC_COUNTER, COL_FULL_NS, SECOND,
	  .help = "Time in which all busy tasks waited for I/O" },
	{ 0 },
};

static const struct metric network[] = {
	{ "node_network_speed_bytes", METRIC_GAUGE, COL_LINK_BYTES_PER_S, 1,
	  .help = "The link's rate in bytes a second" },
	{ "node_network_transmit_bytes_total", METRIC_COUNTER, COL_XMIT_BYTES, 1,
	  .help = "Bytes sent" },
	{ "node_network_transmit_packets_total", METRIC_COUNTER, COL_XMIT_PACKETS, 1,
	  .help = "Packets sent" },
	{ "node_network_transmit_errs_total", METRIC_COUNTER, COL_XMIT_ERRORS, 1,
	  .help = "Errors in sending" },
	{ "node_network_transmit_drop_total", METRIC_COUNTER, COL_XMIT_DISCARDS, 1,
	  .help = "Packets dropped in sending" },
	{ "node_network_receive_bytes_total", METRIC_COUNTER, COL_RCV_BYTES, 1,
	  .help = "Bytes received" },
	{ "node_network_receive_packets_total", METRIC_COUNTER, COL_RCV_PACKETS, 1,
	  .help = "Packets received" },
	{ "node_network_receive_errs_total", METRIC_COUNTER, COL_RCV_ERRORS, 1,
	  .help = "Errors in receiving" },
	{ "node_network_receive_drop_total", METRIC_COUNTER, COL_RCV_DISCARDS, 1,
	  .help = "Packets dropped in receiving" },
	{ 0 },
};

static const struct metric disk[] = {
	{ "node_disk_reads_completed_total", METRIC_COUNTER, COL_READS, 1, .help = "Reads" },
	{ "node_disk_writes_completed_total", METRIC_COUNTER, COL_WRITES, 1, .help = "Writes" },
	{ "node_disk_read_bytes_total", METRIC_COUNTER, COL_READ_BYTES, 1, .help = "Bytes read" },
	{ "node_disk_written_bytes_total", METRIC_COUNTER, COL_WRITTEN_BYTES, 1,
	  .help = "Bytes written" },
	{ "node_disk_read_time_seconds_total", METRIC_COUNTER, COL_READ_NS, SECOND,
	  .help = "The reads' time" },
	{ "node_disk_write_time_seconds_total", METRIC_COUNTER, COL_WRITE_NS, SECOND,
	  .help = "The writes' time" },
	{ "node_disk_io_time_seconds_total", METRIC_COUNTER, COL_BUSY_NS, SECOND,
	  .help = "Time with a request under way" },
	{ 0 },
};

static const struct metric filesystem[] = {
	{ "node_filesystem_size_bytes", METRIC_GAUGE, COL_SIZE_BYTES, 1, .help = "Size" },
	{ "node_filesystem_free_bytes", METRIC_GAUGE, COL_FREE_BYTES, 1, .help = "Free space" },
	{ "node_filesystem_avail_bytes", METRIC_GAUGE, COL_AVAILABLE_BYTES, 1,
	  .help = "Space that users may fill" },
	{ "node_filesystem_files", METRIC_GAUGE, COL_INODES, 1, .help = "Inodes" },
	{ "node_filesystem_files_free", METRIC_GAUGE, COL_FREE_INODES, 1, .help = "Free inodes" },
	{ "node_filesystem_device_error", METRIC_GAUGE, COL_STATE, 1,
	  .help = "1 while the file system does not answer", .value = is_present },
	{ 0 },
};

static const struct metric nfs[] = {
	{ "stepscope_nfs_read_bytes_total", METRIC_COUNTER, COL_READ_BYTES, 1,
	  .help = "Bytes read from the server" },
	{ "stepscope_nfs_written_bytes_total", METRIC_COUNTER, COL_WRITTEN_BYTES, 1,
	  .help = "Bytes written to the server" },
	{ "stepscope_nfs_requests_total", METRIC_COUNTER, COL_CALLS, 1,
	  .help = "Requests of all kinds" },
	{ "stepscope_nfs_retransmissions_total", METRIC_COUNTER, COL_RETRANSMISSIONS, 1,
	  .help = "Requests that were sent again" },
	{ "stepscope_nfs_round_trip_seconds_total", METRIC_COUNTER, COL_TOTAL_NS, SECOND,
	  .help = "The requests' round-trip time" },
	{ 0 },
};

static const struct metric step[] = {
	{ "stepscope_steps_total", METRIC_COUNTER, COL_STEPS, 1, .help = "Completed steps",
	  .value = complete_steps },
	{ "stepscope_step_duration_seconds", METRIC_HISTOGRAM, COL_DURATION_NS, SECOND,
	  .help = "Durations of completed steps", .value = complete_time },
	{ "stepscope_stepping", METRIC_GAUGE, COL_PARTIAL, 1,
	  .help = "1 from a process's first completed step, 0 once it has ended",
	  .value = is_false },
	{ "stepscope_step_phase_seconds_total", METRIC_COUNTER, COL_DATA_LOADING_NS, SECOND,
	  .help = "The stepping thread's time, by phase; forward may be inferred",
	  .label = "phase=\"data_loading\"", .value = if_complete },
	{ "stepscope_step_phase_seconds_total", METRIC_COUNTER, COL_FORWARD_NS, SECOND,
	  .label = "phase=\"forward\"", .value = if_complete },
	{ "stepscope_step_phase_seconds_total", METRIC_COUNTER, COL_BACKWARD_NS, SECOND,
	  .label = "phase=\"backward\"", .value = if_complete },
	{ "stepscope_step_phase_seconds_total", METRIC_COUNTER, COL_OPTIMIZER_NS, SECOND,
	  .label = "phase=\"optimizer\"", .value = if_complete },
	{ "stepscope_step_phase_seconds_total", METRIC_COUNTER, COL_COMMUNICATION_NS, SECOND,
	  .label = "phase=\"communication\"", .value = if_complete },
	{ "stepscope_step_phase_seconds_total", METRIC_COUNTER, COL_DEVICE_WAIT_NS, SECOND,
	  .label = "phase=\"device_wait\"", .value = if_complete },
	{ "stepscope_step_phase_seconds_total", METRIC_COUNTER, COL_OTHER_NS, SECOND,
	  .label = "phase=\"other\"", .value = if_complete },
	{ "stepscope_step_thread_seconds_total", METRIC_COUNTER, COL_ON_CPU_NS, SECOND,
	  .help = "The stepping thread's time, by state", .label = "state=\"on_cpu\"",
	  .value = if_complete },
	{ "stepscope_step_thread_seconds_total", METRIC_COUNTER, COL_WAITING_FOR_CPU_NS, SECOND,
	  .label = "state=\"waiting_for_cpu\"", .value = if_complete },
	{ "stepscope_step_thread_seconds_total", METRIC_COUNTER, COL_BLOCKED_NS, SECOND,
	  .label = "state=\"blocked\"", .value = if_complete },
	{ "stepscope_step_device_seconds_total", METRIC_COUNTER, COL_DEVICE_BUSY_NS, SECOND,
	  .help = "Time of steps in which a device of the process was busy or none was, by state",
	  .label = "state=\"busy\"", .value = if_complete },
	{ "stepscope_step_device_seconds_total", METRIC_COUNTER, COL_DEVICE_IDLE_NS, SECOND,
	  .label = "state=\"idle\"", .value = if_complete },
	{ "stepscope_step_device_communication_seconds_total", METRIC_COUNTER,
	  COL_DEVICE_COMMUNICATION_NS, SECOND, .help = "The busy time in which a collective ran",
	  .value = if_complete },
	{ "stepscope_step_device_overlap_seconds_total", METRIC_COUNTER, COL_DEVICE_OVERLAP_NS,
	  SECOND, .help = "The part of that in which another kernel ran too",
	  .value = if_complete },
	{ "stepscope_step_faults_total", METRIC_COUNTER, COL_FAULTS, 1,
	  .help = "Page faults within steps" },
	{ "stepscope_step_tokens_total", METRIC_COUNTER, COL_TOKENS, 1,
	  .help = "Tokens in the steps' batches" },
	{ 0 },
};

static const struct metric first_touch[] = {
	{ "stepscope_first_touch_bytes_total", METRIC_COUNTER, COL_BYTES, 1,
	  .help = "Memory first touched, by cpu_node and page_node" },
	{ "stepscope_first_touch_remote_bytes_total", METRIC_COUNTER, COL_BYTES, 1,
	  .help = "The part of it for which the two differ", .value = if_remote },
	{ 0 },
};

static const struct metric migration[] = {
	{ "stepscope_migrated_bytes_total", METRIC_COUNTER, COL_BYTES, 1,
	  .help = "Memory moved, by from_node, to_node and cause" },
	{ 0 },
};

static const struct metric access[] = {
	{ "stepscope_access_samples_total", METRIC_COUNTER, COL_SAMPLES, 1,
	  .help = "Sampled memory accesses, by cpu_node and page_node" },
	{ 0 },
};

static const struct metric mapping[] = {
	{ "stepscope_mapping_calls_total", METRIC_COUNTER, COL_CALLS, 1,
	  .help = "Calls that change the address space, by op" },
	{ 0 },
};

static const struct metric collective[] = {
	{ "stepscope_collective_calls_total", METRIC_COUNTER, COL_CALLS, 1,
	  .help = "Collectives and messages, by op" },
	{ "stepscope_collective_bytes_total", METRIC_COUNTER, COL_BYTES, 1,
	  .help = "Their bytes, where known" },
	{ "stepscope_collective_host_seconds_total", METRIC_COUNTER, COL_HOST_TOTAL_NS, SECOND,
	  .help = "Their time on the host, not on a device" },
	{ "stepscope_collective_device_seconds_total", METRIC_COUNTER, COL_DEVICE_TOTAL_NS, SECOND,
	  .help = "Their time on a device, with the wait for other ranks" },
	{ 0 },
};

static const struct metric device_work[] = {
	{ "stepscope_device_work_total", METRIC_COUNTER, COL_CALLS, 1,
	  .help = "Kernels, copies, fills and collectives timed on a device, by category and "
		  "device_index" },
	{ "stepscope_device_work_seconds_total", METRIC_COUNTER, COL_DEVICE_TOTAL_NS, SECOND,
	  .help = "Their time on the device; concurrent work counts in full" },
	{ 0 },
};

static const struct metric pending[] = {
	{ "stepscope_pending_call_seconds", METRIC_GAUGE, COL_DURATION_NS, SECOND,
	  .help = "Age of the oldest collective or wait that has not returned, by category and "
		  "op" },
	{ 0 },
};

static const struct metric ioctl[] = {
	{ "stepscope_ioctl_calls_total", METRIC_COUNTER, COL_CALLS, 1,
	  .help = "ioctl calls, by device, cmd and name" },
	{ "stepscope_ioctl_errors_total", METRIC_COUNTER, COL_ERRORS, 1,
	  .help = "Those that failed" },
	{ "stepscope_ioctl_seconds_total", METRIC_COUNTER, COL_TOTAL_NS, SECOND,
	  .help = "Their time" },
	{ 0 },
};

static const struct metric launch[] = {
	{ "stepscope_launches_total", METRIC_COUNTER, COL_CALLS, 1,
	  .help = "Kernel launches, by api" },
	{ "stepscope_launch_host_seconds_total", METRIC_COUNTER, COL_HOST_TOTAL_NS, SECOND,
	  .help = "Their time on the host, not on a device" },
	{ 0 },
};

static const struct metric copy[] = {
	{ "stepscope_copies_total", METRIC_COUNTER, COL_CALLS, 1,
	  .help = "Copies to, from and within devices, by direction" },
	{ "stepscope_copy_bytes_total", METRIC_COUNTER, COL_BYTES, 1, .help = "Their bytes" },
	{ 0 },
};

static const struct metric wait[] = {
	{ "stepscope_syncs_total", METRIC_COUNTER, COL_CALLS, 1,
	  .help = "Waits for a device or for communication, by api" },
	{ "stepscope_sync_seconds_total", METRIC_COUNTER, COL_HOST_TOTAL_NS, SECOND,
	  .help = "Their time" },
	{ 0 },
};

static const struct metric range[] = {
	{ "stepscope_range_returns_total", METRIC_COUNTER, COL_RETURNS, 1,
	  .help = "Timed calls of functions and marked ranges, by name" },
	{ "stepscope_range_seconds_total", METRIC_COUNTER, COL_TOTAL_NS, SECOND,
	  .help = "Their time" },
	{ 0 },
};

static const struct metric overhead[] = {
	{ "stepscope_overhead_ratio", METRIC_GAUGE, COL_OVERHEAD_RATIO, 1,
	  .help = "Estimated share of the time that a source's probes cost the process that paid "
		  "most" },
	{ "stepscope_overhead_budget_ratio", METRIC_GAUGE, COL_BUDGET_RATIO, 1,
	  .help = "The share that --max-overhead allows all sources together" },
	{ 0 },
};

static const struct metric thinned[] = {
	{ "stepscope_unobserved_seconds_total", METRIC_COUNTER, COL_UNOBSERVED_NS, SECOND,
	  .help = "Time for which --max-overhead had probes off, by source and name" },
	{ 0 },
};

static const struct metric loss[] = {
	{ "stepscope_lost_total", METRIC_COUNTER, COL_COUNT_LOST, 1,
	  .help = "What happened but was not recorded, by source, cause and unit" },
	{ 0 },
};

static const struct metric note[] = {
	{ "stepscope_notes_total", METRIC_COUNTER, COL_MESSAGE, 1,
	  .help = "Warnings, by source; the recording has their text", .value = is_present },
	{ 0 },
};

static const struct label by_nothing[] = { { 0 } };
static const struct label by_gpu[] = { GPU_LABELS, { 0 } };
static const struct label by_throttle[] = { GPU_LABELS,
					    COLUMN("reasons", THROTTLE_REASONS),
					    { 0 } };
static const struct label by_sample[] = { GPU_LABELS, COLUMN("fields", SAMPLED), { 0 } };
static const struct label by_gpu_job[] = {
	GPU_LABELS, COLUMN("slurm_job", JOB), COLUMN("container", CONTAINER), { 0 }
};
static const struct label by_gpu_process[] = {
	COLUMN("device", DEVICE),	COLUMN("pid", PID),
	COLUMN("comm", COMM),		COLUMN("slurm_job", JOB),
	COLUMN("container", CONTAINER), { 0 }
};
static const struct label by_port[] = { COLUMN("device", DEVICE), COLUMN("port", PORT), { 0 } };
static const struct label by_fabric_port[] = { COLUMN("guid", GUID),
					       COLUMN("device", DEVICE),
					       COLUMN("port", PORT),
					       COLUMN("node_type", NODE_TYPE),
					       COLUMN("peer_device", PEER_DEVICE),
					       COLUMN("peer_port", PEER_PORT),
					       { 0 } };
static const struct label by_node[] = { COLUMN("numa_node", NODE), { 0 } };
static const struct label by_device[] = { COLUMN("device", DEVICE), { 0 } };
static const struct label by_filesystem[] = {
	COLUMN("device", DEVICE), COLUMN("fstype", FS_TYPE), COLUMN("mountpoint", MOUNT), { 0 }
};
static const struct label by_mount[] = { COLUMN("device", DEVICE),
					 COLUMN("mountpoint", MOUNT),
					 { 0 } };
static const struct label by_pid[] = { PROCESS, COLUMN("pid", PID), { 0 } };
static const struct label by_nodes[] = { PROCESS,
					 COLUMN("cpu_node", CPU_NODE),
					 COLUMN("page_node", PAGE_NODE),
					 COLUMN("estimated", ESTIMATED),
					 { 0 } };
static const struct label by_move[] = { PROCESS,
					COLUMN("from_node", FROM_NODE),
					COLUMN("to_node", TO_NODE),
					COLUMN("cause", CAUSE),
					COLUMN("estimated", ESTIMATED),
					{ 0 } };
static const struct label by_op[] = {
	PROCESS, COLUMN("op", OP), COLUMN("estimated", ESTIMATED), { 0 }
};
static const struct label by_call[] = {
	PROCESS, COLUMN("category", CATEGORY), COLUMN("op", OP), { 0 }
};
static const struct label by_command[] = { PROCESS,
					   COLUMN("device", DEVICE),
					   COLUMN("cmd", CMD),
					   COLUMN("name", NAME),
					   COLUMN("estimated", ESTIMATED),
					   { 0 } };
static const struct label by_api[] = { PROCESS, COLUMN("api", API), SCALED, { 0 } };
static const struct label by_direction[] = {
	PROCESS, COLUMN("direction", DIRECTION), SCALED, { 0 }
};
/* Not `gpu`, which is NVML's index: a process may number its devices otherwise. */
static const struct label by_work[] = {
	PROCESS, COLUMN("category", CATEGORY), COLUMN("device_index", GPU), { 0 }
};
static const struct label by_name[] = { PROCESS, COLUMN("name", NAME), SCALED, { 0 } };
static const struct label by_probe[] = {
	PROCESS, COLUMN("source", SOURCE), COLUMN("name", NAME), { 0 }
};
static const struct label by_loss[] = {
	COLUMN("source", SOURCE), COLUMN("cause", CAUSE), COLUMN("unit", UNIT), { 0 }
};
static const struct label by_source[] = { COLUMN("source", SOURCE), { 0 } };

const struct metric_group metric_groups[] = {
	{ KIND_GPU, CADENCE_DEVICE, by_gpu, gpu, NULL },
	{ KIND_GPU, CADENCE_MOMENT, by_throttle, throttle, is_throttled },
	{ KIND_GPU, CADENCE_MOMENT, by_sample, gpu_sample, is_sampled },
	{ KIND_GPU, CADENCE_MOMENT, by_gpu_job, gpu_job, has_owner },
	{ KIND_GPU_PROCESS, CADENCE_MOMENT, by_gpu_process, gpu_process, NULL },
	{ KIND_PORT, CADENCE_SPARSE, by_port, port, is_local_port },
	{ KIND_PORT, CADENCE_SPARSE, by_fabric_port, fabric_port, is_fabric_port },
	{ KIND_CPU, CADENCE_SPARSE, by_node, cpu, NULL },
	{ KIND_MEMORY, CADENCE_SPARSE, by_nothing, host_memory, is_of_host },
	{ KIND_MEMORY, CADENCE_SPARSE, by_node, node_memory, is_of_node },
	{ KIND_PRESSURE, CADENCE_SPARSE, by_nothing, cpu_pressure, is_for_cpu },
	{ KIND_PRESSURE, CADENCE_SPARSE, by_nothing, memory_pressure, is_for_memory },
	{ KIND_PRESSURE, CADENCE_SPARSE, by_nothing, io_pressure, is_for_io },
	{ KIND_NETWORK, CADENCE_SPARSE, by_device, network, NULL },
	{ KIND_DISK, CADENCE_SPARSE, by_device, disk, NULL },
	{ KIND_FILESYSTEM, CADENCE_SPARSE, by_filesystem, filesystem, NULL },
	{ KIND_NFS, CADENCE_SPARSE, by_mount, nfs, NULL },
	{ KIND_STEP, CADENCE_STEPS, by_pid, step, NULL },
	{ KIND_FIRST_TOUCH, CADENCE_ACTIVITY, by_nodes, first_touch, NULL },
	{ KIND_MIGRATION, CADENCE_ACTIVITY, by_move, migration, NULL },
	{ KIND_ACCESS, CADENCE_ACTIVITY, by_nodes, access, NULL },
	{ KIND_MAPPING, CADENCE_ACTIVITY, by_op, mapping, NULL },
	{ KIND_COLLECTIVE, CADENCE_ACTIVITY, by_op, collective, NULL },
	{ KIND_PENDING, CADENCE_MOMENT, by_call, pending, NULL },
	{ KIND_IOCTL, CADENCE_ACTIVITY, by_command, ioctl, NULL },
	{ KIND_LAUNCH, CADENCE_ACTIVITY, by_api, launch, NULL },
	{ KIND_COPY, CADENCE_ACTIVITY, by_direction, copy, NULL },
	{ KIND_DEVICE_WORK, CADENCE_ACTIVITY, by_work, device_work, NULL },
	{ KIND_SYNC, CADENCE_ACTIVITY, by_api, wait, NULL },
	{ KIND_RANGE, CADENCE_ACTIVITY, by_name, range, NULL },
	{ KIND_OVERHEAD, CADENCE_MOMENT, by_source, overhead, NULL },
	{ KIND_THINNED, CADENCE_ACTIVITY, by_probe, thinned, NULL },
	{ KIND_LOSS, CADENCE_RARE, by_loss, loss, NULL },
	{ KIND_NOTE, CADENCE_RARE, by_source, note, NULL },
};

const size_t metric_group_count = ARRAY_SIZE(metric_groups);
