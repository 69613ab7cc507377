/* Tests which launcher's variables give a process its rank. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "model/alloc.h"
#include "target/ranks.h"

#define SRUN \
	"SLURM_JOB_ID=77 SLURM_STEP_ID=0 SLURM_PROCID=5 SLURM_LOCALID=1 SLURM_STEP_NUM_TASKS=9 "
#define MPIRUN "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_LOCAL_RANK=0 OMPI_COMM_WORLD_SIZE=4 "

/* A space stands for a NUL. */
static char *block_of(const char *words)
{
	char *block = alloc_string(words);

	for (size_t i = 0; words[i]; i++)
		if (words[i] == ' ')
			block[i] = '\0';
	return block;
}

static struct ranks parse(const char *words)
{
	char *block = block_of(words);
	struct ranks ranks = ranks_parse(block, strlen(words));

	free(block);
	return ranks;
}

static void expect(const char *words, const char *expected)
{
	struct ranks ranks = parse(words);
	char got[64];

	snprintf(got, sizeof(got), "%d %d %d", ranks.rank, ranks.local_rank, ranks.world_size);
	assert_string_equal(got, expected);
}

static bool is_launcher(const char *words)
{
	char *block = block_of(words);
	bool launcher = ranks_is_launcher(block, strlen(words));

	free(block);
	return launcher;
}

static void each_launcher_is_known(void **state)
{
	(void)state;
	expect("RANK=9 LOCAL_RANK=1 WORLD_SIZE=16 ", "9 1 16");
	expect(MPIRUN, "3 0 4");
	expect("MV2_COMM_WORLD_RANK=2 MV2_COMM_WORLD_LOCAL_RANK=1 MV2_COMM_WORLD_SIZE=3 ", "2 1 3");
	expect("PMI_RANK=6 MPI_LOCALRANKID=2 PMI_SIZE=8 ", "6 2 8");
	expect("PMI_RANK=6 PMI_LOCAL_RANK=3 PMI_SIZE=8 ", "6 3 8");
	expect("PALS_RANKID=6 PALS_LOCAL_RANKID=3 ", "6 3 -1");
	expect("PMIX_RANK=6 ", "6 -1 -1");
	expect(SRUN, "5 1 9");
	expect("RANK=1 ", "-1 -1 -1");
	expect("", "-1 -1 -1");
}

static void the_innermost_wins_whole(void **state)
{
	(void)state;
	expect(SRUN MPIRUN, "3 0 4");
	expect(SRUN MPIRUN "RANK=12 LOCAL_RANK=4 ", "12 4 -1");
	expect(SRUN "RANK=2 WORLD_SIZE=3 ", "2 -1 3");
	expect("RANK=0 WORLD_SIZE=2 " MPIRUN, "3 0 4");
	expect(SRUN "PMI_RANK=20 PMI_SIZE=32 ", "20 -1 32");
	expect(SRUN "PMIX_RANK=20 PMIX_NAMESPACE=prterun-1 ", "20 -1 -1");
	expect(SRUN "PMIX_RANK=5 PMIX_NAMESPACE=slurm.pmix.77.0 ", "5 1 9");
	expect(SRUN "PMI_RANK=5 PMI_SIZE=9 PMI_JOBID=77.0 ", "5 1 9");
}

static void scripts_and_launchers_have_no_rank(void **state)
{
	(void)state;
	expect("SLURM_JOB_ID=77 SLURM_PROCID=0 SLURM_LOCALID=0 ", "-1 -1 -1");
	expect("SLURM_STEP_ID=4294967290 SLURM_PROCID=0 ", "-1 -1 -1");
	assert_int_equal(parse("SLURM_JOB_ID=77 SLURM_PROCID=0 ").job, 77);
	assert_true(is_launcher("/usr/bin/mpirun -n 2 "));
	assert_true(is_launcher("/usr/bin/python3.11 /opt/bin/torchrun train.py "));
	assert_true(is_launcher("python -u -m torch.distributed.run train.py "));
	assert_false(is_launcher("python train.py torchrun "));
	assert_false(is_launcher(""));
}

static void malformed_values_are_absent(void **state)
{
	(void)state;
	expect(SRUN "RANK=x LOCAL_RANK=-1 WORLD_SIZE= ", "-1 -1 -1");
	expect("RANK=1x LOCAL_RANK=2147483648 WORLD_SIZE=99999999999999999999999 ", "-1 -1 -1");
	expect("RANK=4 LOCAL_RANK=0 WORLD_SIZE=4 ", "4 0 -1");
	expect("MY_RANK=1 RANKS=2 RANK LOCAL_RANK=0 ", "-1 -1 -1");
	expect("LOCAL_RANK=0 RANK=1 WORLD_SIZE=12", "1 0 -1");
	assert_int_equal(parse("SLURM_JOB_ID=secret ").job, -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_launcher_is_known),
		cmocka_unit_test(the_innermost_wins_whole),
		cmocka_unit_test(scripts_and_launchers_have_no_rank),
		cmocka_unit_test(malformed_values_are_absent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
