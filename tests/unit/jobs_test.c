/* Tests the finding of running jobs, and their names on rows, in made-up cgroup trees. */
#include <poll.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <unistd.h>

#include <cmocka.h>

#include "model/alloc.h"
#include "source/node/job_labels.h"

#define STEPD "v2/system.slice/node1_slurmstepd.scope"
#define CONTAINER "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define USER "freezer/slurm/uid_1000"

static void shell(const char *command)
{
	assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c) */
}

static int enter_scratch(void **state)
{
	*state = alloc_string("/tmp/stepscope-test-XXXXXX");
	return mkdtemp(*state) ? chdir(*state) : -1;
}

static int leave_scratch(void **state)
{
	shell("rm -r v2 freezer");

	int result = rmdir(*state);

	free(*state);
	return result;
}

static struct running_jobs *open_jobs(void)
{
	struct cgroup_tree tops = { 0 };

	shell("mkdir -p " STEPD "/system freezer/slurm/system v2/user.slice/job_5 && "
	      "echo populated 1 | tee " STEPD
	      "/system/cgroup.events >v2/user.slice/job_5/cgroup.events");
	for (int i = 0; i < 2; i++)
		*ARRAY_PUSH(tops.nodes, tops.count, tops.capacity) =
			(struct cgroup_node){ alloc_string(i ? "v2" : "freezer"),
					      alloc_string("/") };
	return running_jobs_new(&tops);
}

/* "-" stands for no job, and "?" for one without a name. */
static void expect_turn(struct running_jobs *jobs, const char *expected)
{
	char *names;
	bool any = running_jobs_turn(jobs, &names);

	assert_string_equal(!any ? "-" : names ? names : "?", expected);
	free(names);
}

static void jobs_count_for_each_interval_that_they_touch(void **state)
{
	struct running_jobs *jobs = open_jobs();

	(void)state;
	expect_turn(jobs, "-");
	shell("mkdir -p " STEPD "/job_100 " USER "/job_99/step_0 && echo populated 1 >" STEPD
	      "/job_100/cgroup.events && echo 42 >" USER "/job_99/step_0/cgroup.procs");
	expect_turn(jobs, "99,100");
	shell("rm -r " STEPD "/job_100");
	expect_turn(jobs, "99,100");
	expect_turn(jobs, "99");
	shell(": >" USER "/job_99/step_0/cgroup.procs");
	expect_turn(jobs, "99");
	expect_turn(jobs, "-");
	running_jobs_free(jobs);
}

static void a_cgroup_that_was_left_behind_is_no_job(void **state)
{
	(void)state;
	shell("mkdir -p " STEPD "/job_7 " USER "/job_8/step_0 && echo populated 0 >" STEPD
	      "/job_7/cgroup.events");

	struct running_jobs *jobs = open_jobs();

	expect_turn(jobs, "-");
	running_jobs_free(jobs);
}

static void a_job_between_two_looks_is_seen(void **state)
{
	struct running_jobs *jobs = open_jobs();

	(void)state;
	shell("mkdir " STEPD "/job_7 v2/system.slice/cron.service && rmdir " STEPD "/job_7");
	expect_turn(jobs, "7");
	expect_turn(jobs, "-");

	shell("mkdir " USER);
	assert_int_equal(poll(&(struct pollfd){ running_jobs_fd(jobs), POLLIN, 0 }, 1, 0), 1);
	running_jobs_notice(jobs);
	shell("mkdir " USER "/job_8 && rm -r " USER);
	expect_turn(jobs, "8");

	shell("mkdir -p " USER "/job_9 && rm -r " USER);
	expect_turn(jobs, "?");
	expect_turn(jobs, "-");
	running_jobs_free(jobs);
}

static void a_sluid_names_a_job_whose_number_is_unknown(void **state)
{
	struct running_jobs *jobs = open_jobs();
	char *name =
		running_jobs_name(jobs, "/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0");

	(void)state;
	shell("mkdir " STEPD "/sEKNKTV3WPV500");
	expect_turn(jobs, "sEKNKTV3WPV500");
	assert_string_equal(name, "sEKNKTV3WPV500");
	assert_null(running_jobs_name(jobs, "/system.slice/slurmstepd.scope/system"));
	free(name);
	running_jobs_free(jobs);
}

static void many_jobs_make_a_bounded_label(void **state)
{
	struct running_jobs *jobs = open_jobs();

	(void)state;
	shell("cd " STEPD " && mkdir $(seq -f job_%g 40 -1 1)");
	expect_turn(jobs, "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,...");
	running_jobs_free(jobs);
}

/* Within this test's own mount namespace. */
static void pretend_cgroup(pid_t pid, const char *path)
{
	char *command =
		alloc_printf("echo 0::%s >v2/%d && mount --bind v2/%d /proc/%d/task/%d/cgroup",
			     path, pid, pid, pid, pid);

	shell(command);
	free(command);
}

/* `expected` is "JOB CONTAINER COUNTS", with "-" for what is absent. */
static void expect_row(struct job_labels *labels, enum kind_id kind, const char *device, pid_t pid,
		       const char *expected)
{
	struct row row;

	row_init(&row, kind);
	row_set_text(&row, COL_DEVICE, device);
	if (pid)
		row_set_integer(&row, COL_PID, pid);

	bool counts = job_labels_set(labels, &row);
	char *got = alloc_printf("%s %s %d", row_has(&row, COL_JOB) ? row_text(&row, COL_JOB) : "-",
				 row_has(&row, COL_CONTAINER) ? row_text(&row, COL_CONTAINER) : "-",
				 counts);

	assert_string_equal(got, expected);
	free(got);
}

static void a_gpu_has_the_jobs_of_its_own_processes(void **state)
{
	struct running_jobs *jobs = open_jobs();

	(void)state;
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL)) {
		print_message("a mount namespace takes root\n");
		running_jobs_free(jobs);
		skip();
	}
	pretend_cgroup(getpid(), "/system.slice/docker-" CONTAINER ".scope");
	pretend_cgroup(getppid(), "/system.slice/slurmstepd.scope/job_7/step_0/user/task_0");

	struct job_labels *labels = job_labels_new(jobs);

	job_labels_turn(labels);
	expect_row(labels, KIND_CPU, NULL, 0, "- - 0");
	expect_row(labels, KIND_GPU_PROCESS, "nvidia0", getpid(), "- " CONTAINER " 1");
	expect_row(labels, KIND_GPU, "nvidia0", 0, "- " CONTAINER " 1");
	job_labels_turn(labels);
	expect_row(labels, KIND_CPU, NULL, 0, "- - 1");
	expect_row(labels, KIND_GPU, "nvidia0", 0, "- - 1");
	job_labels_turn(labels);
	expect_row(labels, KIND_GPU, "nvidia0", 0, "- - 0");

	shell("mkdir " STEPD "/job_7 " STEPD "/job_8");
	job_labels_turn(labels);
	expect_row(labels, KIND_GPU_PROCESS, "nvidia0", getppid(), "7 - 1");
	expect_row(labels, KIND_GPU_PROCESS, "nvidia0", getppid(), "7 - 1");
	expect_row(labels, KIND_GPU_PROCESS, "nvidia0", getpid(), "- " CONTAINER " 1");
	expect_row(labels, KIND_GPU, "nvidia0", 0, "7 " CONTAINER " 1");
	expect_row(labels, KIND_GPU, "nvidia1", 0, "- - 1");
	expect_row(labels, KIND_PORT, "mlx5_0", 0, "7,8 - 1");
	job_labels_free(labels);
	running_jobs_free(jobs);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_scratch, leave_scratch)
	const struct CMUnitTest tests[] = {
		TEST(jobs_count_for_each_interval_that_they_touch),
		TEST(a_cgroup_that_was_left_behind_is_no_job),
		TEST(a_job_between_two_looks_is_seen),
		TEST(a_sluid_names_a_job_whose_number_is_unknown),
		TEST(many_jobs_make_a_bounded_label),
		TEST(a_gpu_has_the_jobs_of_its_own_processes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
