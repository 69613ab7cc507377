/* Gathers one device's readings, and writes them as rows. */
#include "source/gpu/device.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "source/gpu/fields.h"
#include "source/node/job_labels.h"

/* They are counted across a gap in the readings, which they may well explain. */
#define ERRORS (GPU_BIT(GPU_ECC_CORRECTED) | GPU_BIT(GPU_ECC_UNCORRECTED) | GPU_BIT(GPU_XID_ERRORS))
#define XIDS (GPU_BIT(GPU_XID_ERRORS) | GPU_BIT(GPU_XID))

static void start_row(struct gpu_device *device, int64_t time_ns, uint64_t kept)
{
	device->since_ns = device->until_ns = time_ns;
	device->broken = device->sampled = 0;
	for (enum gpu_value value = 0; value < GPU_VALUE_COUNT; value++) {
		device->values[value].sum = device->values[value].weight = 0;
		if (!(kept & GPU_BIT(value)))
			device->values[value].increase = 0;
	}
}

static void take_count(struct gpu_device *device, enum gpu_value value,
		       const struct gpu_report *report)
{
	struct counter *counter = &device->values[value].counter;
	uint64_t increase = 0, bit = GPU_BIT(value);

	if (!(report->reading.known & ~report->reading.rates & bit)) {
		if (!(bit & ERRORS))
			counter_lose(counter);
		device->broken |= bit;
	} else if (counter_advance(counter, COUNTER_64, report->reading.values[value].count,
				   report->time_ns, &increase) != COUNTER_ROSE) {
		device->broken |= bit;
	}
	device->values[value].increase += increase;
}

/* `share` is the earlier reading's part of the row's time. */
static void blend_process(struct gpu_process *now, const struct gpu_process *before, double share)
{
	if (before->known & GPU_BIT(GPU_UTILIZATION))
		now->utilization += (before->utilization - now->utilization) *
				    (now->known & GPU_BIT(GPU_UTILIZATION) ? share : 1);
	if (before->known & GPU_BIT(GPU_MEMORY_UTILIZATION))
		now->memory_utilization +=
			(before->memory_utilization - now->memory_utilization) *
			(now->known & GPU_BIT(GPU_MEMORY_UTILIZATION) ? share : 1);
	now->known |= before->known & ~GPU_BIT(GPU_MEMORY_USED_BYTES);
}

static void blend_processes(struct gpu_reading *now, const struct gpu_reading *before, double share)
{
	for (uint32_t i = 0; i < now->process_count; i++)
		for (uint32_t j = 0; j < before->process_count; j++)
			if (now->processes[i].pid == before->processes[j].pid)
				blend_process(&now->processes[i], &before->processes[j], share);
}

void gpu_device_take(struct gpu_device *device, const struct gpu_report *report)
{
	struct gpu_reading reading = report->reading;
	double elapsed = (double)(report->time_ns - device->until_ns);
	double before = (double)(device->until_ns - device->since_ns);

	for (enum gpu_value value = 0; value < GPU_VALUE_COUNT; value++) {
		if (gpu_fields[value].type == GPU_IS_COUNT)
			take_count(device, value, report);
		if (reading.known & reading.means & GPU_BIT(value)) {
			device->values[value].sum += reading.values[value].level * elapsed;
			device->values[value].weight += elapsed;
		}
	}
	device->sampled |= reading.sampled;
	if (report->type == GPU_REPORT_LOSS)
		start_row(device, 0, ERRORS);
	else if (!device->since_ns || report->follows_gap)
		start_row(device, report->time_ns, ERRORS);
	else
		device->until_ns = report->time_ns;
	if (before > 0 && device->until_ns > device->since_ns)
		blend_processes(&reading, &device->latest, before / (before + elapsed));
	if (report->type != GPU_REPORT_LOSS || reading.known)
		device->latest = reading;
}

static void set_number(struct row *row, enum column_id column, double number)
{
	if (columns[column].type == TYPE_REAL)
		row_set_real(row, column, number);
	else if (fabs(number) < 0x1p63)
		row_set_integer(row, column, llround(number));
}

static void set_value(struct row *row, const struct gpu_device *device, enum gpu_value value)
{
	const struct gpu_field *field = &gpu_fields[value];
	double weight = device->values[value].weight;
	double seconds = (double)(device->until_ns - device->since_ns) / NS_PER_S;
	uint64_t increase = device->values[value].increase, bit = GPU_BIT(value);

	if (field->type == GPU_IS_COUNT && increase <= INT64_MAX &&
	    (!(device->broken & bit) || (bit & ERRORS && increase)))
		row_set_integer(row, field->column, (int64_t)increase);
	else if (weight > 0)
		set_number(row, field->column,
			   device->values[value].sum / weight *
				   (field->type == GPU_IS_COUNT ? seconds : 1));
	else if (device->latest.known & bit && field->type == GPU_IS_LEVEL)
		set_number(row, field->column, device->latest.values[value].level);
	else if (device->latest.known & bit && field->type == GPU_IS_TEXT)
		row_set_text(row, field->column, device->latest.throttle_reasons);
}

static void derive_ratio(struct gpu_reading *reading)
{
	uint64_t needed = GPU_BIT(GPU_MEMORY_TOTAL_BYTES) | GPU_BIT(GPU_MEMORY_USED_BYTES);
	double usable = reading->values[GPU_MEMORY_TOTAL_BYTES].level -
			reading->values[GPU_MEMORY_RESERVED_BYTES].level;

	if ((reading->known & needed) == needed && usable > 0)
		gpu_set_level(reading, GPU_MEMORY_USED_RATIO,
			      reading->values[GPU_MEMORY_USED_BYTES].level / usable);
}

static const char *if_known(const char *text)
{
	return *text ? text : NULL;
}

static void init_row(struct row *row, const struct gpu_identity *identity, const char *vendor)
{
	row_init(row, KIND_GPU);
	row_set_text(row, COL_DEVICE, identity->device);
	row_set_text(row, COL_VENDOR, vendor);
	row_set_known(row, COL_GPU, identity->index);
	row_set_text(row, COL_UUID, if_known(identity->uuid));
	row_set_text(row, COL_PCI_ADDRESS, if_known(identity->pci_address));
	row_set_text(row, COL_NAME, if_known(identity->name));
}

static const char *read_comm(int pid, char *comm, size_t size)
{
	snprintf(comm, size, "/proc/%d/comm", pid);

	int fd = open(comm, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return NULL;

	ssize_t length = read(fd, comm, size);

	close(fd);
	if (length < 1)
		return NULL;
	comm[length - 1] = '\0';
	return comm;
}

static void write_process(const struct gpu_device *device, struct trace *trace,
			  const struct gpu_process *process, bool chosen)
{
	struct row row;
	char comm[64];

	row_init(&row, KIND_GPU_PROCESS);
	row_set_text(&row, COL_DEVICE, device->identity.device);
	row_set_integer(&row, COL_PID, process->pid);
	if (!chosen) {
		/* The device's row still gets its job and container. */
		if (trace->job_labels)
			job_labels_set(trace->job_labels, &row);
		return;
	}
	row_set_text(&row, COL_COMM, read_comm(process->pid, comm, sizeof(comm)));
	if (process->known & GPU_BIT(GPU_MEMORY_USED_BYTES))
		row_set_known(&row, COL_MEMORY_USED_BYTES, (int64_t)process->memory_used_bytes);
	if (process->known & GPU_BIT(GPU_UTILIZATION))
		row_set_real(&row, COL_UTILIZATION, process->utilization);
	if (process->known & GPU_BIT(GPU_MEMORY_UTILIZATION))
		row_set_real(&row, COL_MEMORY_UTILIZATION, process->memory_utilization);
	trace_put_node(trace, &row, device->since_ns, device->until_ns);
}

void gpu_device_write(struct gpu_device *device, struct trace *trace, const char *vendor,
		      uint64_t fields)
{
	struct gpu_reading *latest = &device->latest;
	char sampled[GPU_VALUE_COUNT * 32] = "";
	struct row row;

	if (device->until_ns == device->since_ns)
		return;
	for (uint32_t i = 0; i < latest->process_count; i++)
		write_process(device, trace, &latest->processes[i],
			      fields & GPU_BIT(GPU_PROCESSES));
	derive_ratio(latest);
	init_row(&row, &device->identity, vendor);
	for (enum gpu_value value = 0; value < GPU_VALUE_COUNT; value++) {
		enum column_id column = gpu_fields[value].column;
		size_t used = strlen(sampled);

		if (fields & GPU_BIT(value))
			set_value(&row, device, value);
		if (device->sampled & GPU_BIT(value) && row_has(&row, column))
			snprintf(sampled + used, sizeof(sampled) - used, "%s%s", used ? "," : "",
				 columns[column].name);
	}
	row_set_text(&row, COL_SAMPLED, if_known(sampled));
	if (latest->mig_instances)
		row_set_integer(&row, COL_MIG_INSTANCES, latest->mig_instances);
	trace_put_node(trace, &row, device->since_ns, device->until_ns);
	start_row(device, device->until_ns, 0);
}

void gpu_device_write_state(struct gpu_device *device, struct trace *trace, const char *vendor,
			    uint64_t fields, const char *state)
{
	bool has_xids = device->values[GPU_XID_ERRORS].increase;
	struct row row;

	init_row(&row, &device->identity, vendor);
	row_set_text(&row, COL_STATE, state);
	for (enum gpu_value value = 0; has_xids && value < GPU_VALUE_COUNT; value++)
		if (fields & XIDS & GPU_BIT(value))
			set_value(&row, device, value);
	trace_put_node(trace, &row, trace->interval_end_ns - trace->interval_ns,
		       trace->interval_end_ns);
	start_row(device, 0, ERRORS & ~XIDS);
}
