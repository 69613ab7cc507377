/* What launchers tell a process about its place in a job, through its environment. */
#include "target/ranks.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "target/procfs.h"

#define LAUNCHER_WORDS 4

struct block {
	const char *start, *end; /* the last byte is a NUL */
};

struct launcher {
	const char *rank, *local_rank, *world_size;
	const char *mark; /* without this variable, the rank is not this launcher's */
};

/*
 * In the order in which they nest, from the inside: srun starts mpirun's daemons, and either starts
 * torchrun. Operators for Kubernetes set RANK and WORLD_SIZE on a whole pod, outside an mpirun.
 */
static const struct launcher inner_launchers[] = {
	{ "RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_RANK" },
	{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_SIZE", NULL },
	{ "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_SIZE", NULL },
	{ "PMI_RANK", "MPI_LOCALRANKID", "PMI_SIZE", "MPI_LOCALRANKID" }, /* Hydra */
	{ "PMI_RANK", "PMI_LOCAL_RANK", "PMI_SIZE", "PMI_LOCAL_RANK" },	  /* Cray */
	{ "PALS_RANKID", "PALS_LOCAL_RANKID", NULL, NULL },
	{ "RANK", NULL, "WORLD_SIZE", "WORLD_SIZE" },
};

static const struct launcher plain_pmi[] = {
	{ "PMI_RANK", NULL, "PMI_SIZE", NULL },
	{ "PMIX_RANK", NULL, NULL, NULL },
};

static const struct launcher srun = { "SLURM_PROCID", "SLURM_LOCALID", "SLURM_STEP_NUM_TASKS",
				      NULL };

static const char *const launcher_programs[] = {
	"srun",
	"mpirun",
	"mpiexec",
	"mpiexec.hydra",
	"hydra_pmi_proxy",
	"mpirun_rsh",
	"mpispawn",
	"orterun",
	"orted",
	"prterun",
	"prted",
	"torchrun",
	"deepspeed",
	"accelerate",
	"torch.distributed.run",
	"torch.distributed.launch",
};

static struct block whole_words(const char *text, size_t size)
{
	while (size && text[size - 1])
		size--;
	return (struct block){ text, text + size };
}

static const char *value_of(struct block block, const char *name)
{
	size_t length = name ? strlen(name) : 0;

	for (const char *entry = block.start; name && entry < block.end; entry += strlen(entry) + 1)
		if (strncmp(entry, name, length) == 0 && entry[length] == '=')
			return entry + length + 1;
	return NULL;
}

static int number_of(struct block block, const char *name)
{
	const char *text = value_of(block, name);

	if (!text || !*text || text[strspn(text, "0123456789")])
		return -1;

	long long number = strtoll(text, NULL, 10);

	return number <= INT_MAX ? (int)number : -1;
}

static const struct launcher *first_present(struct block block, const struct launcher *launchers,
					    size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (value_of(block, launchers[i].rank) &&
		    (!launchers[i].mark || value_of(block, launchers[i].mark)))
			return &launchers[i];
	return NULL;
}

/* srun's own PMI servers name the job "JOB.STEP" and "slurm.pmix.JOB.STEP". */
static bool pmi_is_slurms(struct block block)
{
	const char *namespace = value_of(block, "PMIX_NAMESPACE");
	const char *name = value_of(block, "PMI_JOBID"), *job = value_of(block, "SLURM_JOB_ID");

	if (namespace)
		return strncmp(namespace, "slurm.pmix.", strlen("slurm.pmix.")) == 0;
	return name && job && strncmp(name, job, strlen(job)) == 0 && name[strlen(job)] == '.';
}

static const struct launcher *innermost(struct block block)
{
	const struct launcher *launcher =
		first_present(block, inner_launchers, ARRAY_SIZE(inner_launchers));

	if (!launcher && !pmi_is_slurms(block))
		launcher = first_present(block, plain_pmi, ARRAY_SIZE(plain_pmi));
	/* A batch script has SLURM_PROCID but no step; salloc's shell has one beyond INT_MAX. */
	if (!launcher && number_of(block, "SLURM_STEP_ID") >= 0)
		launcher = &srun;
	return launcher;
}

struct ranks ranks_parse(const char *environment, size_t size)
{
	struct block block = whole_words(environment, size);
	const struct launcher *launcher = innermost(block);
	struct ranks ranks = {
		.rank = launcher ? number_of(block, launcher->rank) : -1,
		.local_rank = launcher ? number_of(block, launcher->local_rank) : -1,
		.world_size = launcher ? number_of(block, launcher->world_size) : -1,
		.job = number_of(block, "SLURM_JOB_ID"),
		.array_job = number_of(block, "SLURM_ARRAY_JOB_ID"),
		.array_task = number_of(block, "SLURM_ARRAY_TASK_ID"),
	};

	if (ranks.world_size == 0 || ranks.world_size <= ranks.rank)
		ranks.world_size = -1;
	return ranks;
}

bool ranks_is_launcher(const char *arguments, size_t size)
{
	struct block block = whole_words(arguments, size);
	const char *word = block.start;

	/* The program is the first word that is neither Python nor one of its flags. */
	for (int i = 0; i < LAUNCHER_WORDS && word < block.end; i++, word += strlen(word) + 1) {
		const char *name = basename(word);

		if (*word == '-' || strncmp(name, "python", strlen("python")) == 0)
			continue;
		for (size_t j = 0; j < ARRAY_SIZE(launcher_programs); j++)
			if (strcmp(name, launcher_programs[j]) == 0)
				return true;
		break;
	}
	return false;
}

bool ranks_read(pid_t pid, pid_t tid, struct ranks *ranks)
{
	char arguments[512];
	size_t size = 0;
	char *environment = procfs_read(&size, "/proc/%d/task/%d/environ", pid, tid);

	*ranks = ranks_parse(environment ? environment : "", size);
	free(environment);
	if (ranks->rank >= 0 &&
	    ranks_is_launcher(arguments, procfs_read_start(arguments, sizeof(arguments),
							   "/proc/%d/task/%d/cmdline", pid, tid)))
		ranks->rank = ranks->local_rank = ranks->world_size = -1;
	return size;
}
