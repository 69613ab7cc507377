/* Says on the rows of the node's counters which Slurm jobs and containers they serve. */
#include "source/node/job_labels.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "model/name_set.h"
#include "target/identity.h"

struct job_labels {
	struct running_jobs *jobs;
	struct identifier *identifier;
	char *on_node;
	bool slurm_ran;
	/* Other sources' rows may come before the GPUs', so the last interval counts too. */
	bool gpu_served, gpu_served_before;

	char *device; /* of the latest gpu_process rows */
	struct name_set device_jobs, device_containers;
	char *job, *container; /* in the row at hand */
};

struct job_labels *job_labels_new(struct running_jobs *jobs)
{
	struct job_labels *labels = alloc_zeroed(1, sizeof(*labels));

	labels->jobs = jobs;
	labels->identifier = identifier_new();
	return labels;
}

/* Forgets the processes that were gathered, unless they are this device's. */
static void turn_to_device(struct job_labels *labels, const char *device)
{
	if (device && labels->device && strcmp(device, labels->device) == 0)
		return;
	free(name_set_take(&labels->device_jobs));
	free(name_set_take(&labels->device_containers));
	free(labels->device);
	labels->device = device ? alloc_string(device) : NULL;
}

void job_labels_free(struct job_labels *labels)
{
	if (!labels)
		return;
	turn_to_device(labels, NULL);
	identifier_free(labels->identifier);
	free(labels->on_node);
	free(labels->job);
	free(labels->container);
	free(labels);
}

void job_labels_turn(struct job_labels *labels)
{
	free(labels->on_node);
	labels->slurm_ran = running_jobs_turn(labels->jobs, &labels->on_node);
	labels->gpu_served_before = labels->gpu_served;
	labels->gpu_served = false;
	turn_to_device(labels, NULL);
}

static void identify(struct job_labels *labels, pid_t pid)
{
	struct identity identity;

	identity_read_cgroup(labels->identifier, pid, &identity);
	if (identity.cgroup)
		labels->job = running_jobs_name(labels->jobs, identity.cgroup);
	if (identity.container)
		labels->container = alloc_string(identity.container);
	identity_clear(&identity);
	name_set_add(&labels->device_jobs, labels->job);
	name_set_add(&labels->device_containers, labels->container);
	labels->gpu_served |= labels->job || labels->container;
}

bool job_labels_set(struct job_labels *labels, struct row *row)
{
	bool of_gpu = row->kind == KIND_GPU || row->kind == KIND_GPU_PROCESS;

	free(labels->job);
	free(labels->container);
	labels->job = labels->container = NULL;
	if (of_gpu)
		turn_to_device(labels, row_text(row, COL_DEVICE));
	if (row->kind == KIND_GPU_PROCESS)
		identify(labels, (pid_t)row_integer(row, COL_PID));
	if (row->kind == KIND_GPU) {
		labels->job = name_set_take(&labels->device_jobs);
		labels->container = name_set_take(&labels->device_containers);
	}
	row_set_text(row, COL_JOB, of_gpu ? labels->job : labels->on_node);
	row_set_text(row, COL_CONTAINER, labels->container);
	return labels->slurm_ran || labels->gpu_served || labels->gpu_served_before;
}
