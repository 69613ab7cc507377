/* Tests --container and --job on scratch copies of the runtimes' and Slurm's layouts. */
#include <ftw.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "model/alloc.h"
#include "target/cgroup_path.h"
#include "target/container_choice.h"
#include "target/slurm.h"
#include "target/state_file.h"

#define TAIL "0123456789abcdef0123456789abcdef0123456789abcdef0123456789ab"
#define A "aa11" TAIL
#define B "aa22" TAIL
#define C "cc33" TAIL
#define D "dd44" TAIL
#define POD_1 "/kubepods/burstable/pod7d3c1a52-0b1e-4f6a-9c55-2f1e8a4b6d90"
#define POD_2 "/kubepods.slice/kubepods-pod7d3c1a52_0b1e_4f6a_9c55_2f1e8a4b6d91.slice"
#define POD_3 "/kubepods/pod0f343b0931126a20f133d67c2b018a3b"
#define TASKS "run/containerd/io.containerd.runtime.v2.task/"
#define STEPD "/system.slice/slurmstepd.scope"

static int enter_scratch(void **state)
{
	*state = alloc_string("/tmp/stepscope-test-XXXXXX");
	return mkdtemp(*state) ? chdir(*state) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static int leave_scratch(void **state)
{
	int result = nftw(*state, remove_entry, 16, FTW_DEPTH | FTW_PHYS);

	free(*state);
	return result;
}

/* A single quote stands for a double one. */
static void put(const char *path, const char *text)
{
	char *copy = alloc_string(path);

	for (char *slash = copy; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(copy, 0700);
	}
	free(copy);

	FILE *file = fopen(path, "we");

	assert_non_null(file);
	for (; *text; text++)
		fputc(*text == '\'' ? '"' : *text, file);
	fclose(file);
}

#define INHABIT(path) put("cgroup" path "/cgroup.procs", "1\n")

/* The text, then " =" and each chosen folder. */
static char *outcome(const char *name, bool is_job)
{
	struct cgroup_tree tree = { 0 }, chosen = { 0 };
	struct containers containers = { .root = "." };

	cgroup_tree_add(&tree, "cgroup", "/");
	if (access("freezer", F_OK) == 0)
		cgroup_tree_add(&tree, "freezer", "/");

	char *text = is_job ? slurm_choose(&chosen, &tree, name)
			    : container_choose(&chosen, &tree, &containers, name);

	for (size_t i = 0; i < chosen.count; i++) {
		char *longer = alloc_printf("%s =%s;", text, chosen.nodes[i].folder);

		free(text);
		text = longer;
	}
	containers_clear(&containers);
	cgroup_tree_clear(&chosen);
	cgroup_tree_clear(&tree);
	return text;
}

static void expect(const char *name, bool is_job, size_t cgroups, const char *part)
{
	char *text = outcome(name, is_job);
	size_t found = 0;

	for (const char *mark = text; (mark = strstr(mark, " =")); mark++)
		found++;
	if (found != cgroups || !strstr(text, part))
		fail_msg("%s: expected %zu cgroups and '%s', got '%s'", name, cgroups, part, text);
	free(text);
}

#define CHOOSES(name, path) expect(name, false, 1, "=cgroup" path ";")
#define REFUSES(name, part) expect(name, false, 0, part)

static void expect_text(char *text, const char *expected)
{
	assert_string_equal(text ? text : "(none)", expected);
	free(text);
}

static void paths_name_containers(void **state)
{
	(void)state;
	expect_text(cgroup_path_container("/docker/" A, NULL), A);
	expect_text(cgroup_path_container("/machine.slice/libpod-" A ".scope/container", NULL), A);
	expect_text(cgroup_path_container("/x.service/k.slice:cri-containerd:" A, NULL), A);
	expect_text(cgroup_path_container("/docker/" A POD_1 "/" B, NULL), B);
	expect_text(cgroup_path_container(POD_2 "/crio-conmon-" A ".scope", NULL), "(none)");
	expect_text(cgroup_path_container("/docker/0" A, NULL), "(none)");
	assert_int_equal(cgroup_path_pod("/podman/podcast"), 0);
}

static void the_telling_path_is_chosen(void **state)
{
	(void)state;
	expect_text(cgroup_path_choose("3:freezer:/slurm/uid_0/job_7\n2:cpu:/\n"
				       "1:name=systemd:/system.slice/slurmd.service\n0::/\n"),
		    "/slurm/uid_0/job_7");
	expect_text(cgroup_path_choose("0::/a:b\n"), "/a:b");
	expect_text(cgroup_path_choose(""), "(none)");
	expect_text(cgroup_path_resolve("/a/b", "/../c"), "/a/c");
	expect_text(cgroup_path_resolve("/a/b", "/"), "/a/b");
	expect_text(cgroup_path_resolve("/a/b", "/../../.."), "/");
	expect_text(cgroup_path_resolve("/a/b", "/..x"), "/a/b/..x");
}

static void docker_by_id_prefix_and_name(void **state)
{
	(void)state;
	put("etc/docker/daemon.json", "{'data-root': '/data'}");
	put("data/containers/" A "/config.v2.json", "{'Name': '/train'}");
	put("data/containers/" B "/config.v2.json", "{'Name': '/aa1'}");
	put("data/containers/" C "/config.v2.json", "{'Name': '/old'}");
	INHABIT("/system.slice/docker-" A ".scope");
	INHABIT("/docker/" B);
	INHABIT("/docker/" D);
	CHOOSES(A, "/system.slice/docker-" A ".scope");
	CHOOSES("docker://" A, "/system.slice/docker-" A ".scope");
	CHOOSES("train", "/system.slice/docker-" A ".scope");
	CHOOSES("aa1", "/docker/" B);
	CHOOSES("dd", "/docker/" D);
	REFUSES("aa", "aa1101234567 (train)");
	REFUSES("aa", "aa2201234567 (aa1)");
	REFUSES("old", "cc3301234567 (old) is not running");
	REFUSES("tra", "no running container");
	REFUSES("", "no running container");
}

static void kubernetes_by_pod_and_namespace(void **state)
{
	(void)state;
	put(TASKS "k8s.io/" A "/config.json",
	    "{'annotations': {'io.kubernetes.cri.sandbox-namespace': 'ml',"
	    "'io.kubernetes.cri.sandbox-name': 'w0', 'io.kubernetes.cri.container-name': 'w0'}}");
	put(TASKS "k8s.io/" B "/config.json",
	    "{'annotations': {'io.kubernetes.cri.sandbox-namespace': 'ml',"
	    "'io.kubernetes.cri.sandbox-name': 'w0'}}");
	put("run/containers/storage/overlay-containers/" C "/userdata/config.json",
	    "{'annotations': {'io.kubernetes.pod.namespace': 'ml',"
	    "'io.kubernetes.pod.name': 'w1', 'io.kubernetes.container.name': 'main'}}");
	put("var/lib/docker/containers/" D "/config.v2.json",
	    "{'Name': '/k8s_x', 'Config': {'Labels': {'io.kubernetes.pod.namespace': 'web',"
	    "'io.kubernetes.pod.name': 'w1', 'io.kubernetes.container.name': 'proxy'}}}");
	INHABIT(POD_1 "/" A);
	INHABIT(POD_1 "/" B);
	INHABIT(POD_2 "/crio-" C ".scope/container");
	INHABIT(POD_2 "/crio-conmon-" C ".scope");
	INHABIT(POD_3 "/" D);
	CHOOSES("w0", POD_1);
	CHOOSES("ml/w0/w0", POD_1 "/" A);
	CHOOSES("ml/w1", POD_2);
	CHOOSES("main", POD_2 "/crio-" C ".scope");
	CHOOSES("web/", POD_3);
	expect("ml/", false, 2, "namespace ml");
	REFUSES("w1", "pod web/w1");
	REFUSES("ml/w1/proxy", "no running container");
}

static void podman_and_bare_runtimes(void **state)
{
	(void)state;
	put("var/lib/containers/storage/overlay-containers/containers.json",
	    "[{'id': '" A "', 'names': ['kept']}, {'id': '" C "', 'names': ['old']}]");
	put("run/user/7/crun/" B "/status", "{'bundle': '/home/u/vfs-containers/" B "/userdata'}");
	put("home/u/vfs-containers/volatile-containers.json",
	    "[{'id': '" B "', 'names': ['mine']}]");
	put("run/crun/web/status", "{'cgroup-path': '/one'}");
	put("run/runc/web/state.json", "{'cgroup_paths': {'': '/sys/fs/cgroup/two'}}");
	put("run/runc/v1/state.json", "{'limit': 18446744073709551615, 'cgroup_paths':"
				      "{'pids': '/sys/fs/cgroup/pids/a/b'}}");
	put("run/crun/bare/status", "{'cgroup-path': ''}");
	put("run/user/7/crun/claim/status", "{'cgroup-path': '/one'}");
	INHABIT("/machine.slice/libpod-" A ".scope");
	INHABIT("/user.slice/user-7.slice/libpod-" B ".scope");
	INHABIT("/one");
	INHABIT("/two");
	INHABIT("/a/b");
	put("freezer/a/b/cgroup.procs", "1\n");
	CHOOSES("kept", "/machine.slice/libpod-" A ".scope");
	CHOOSES("mine", "/user.slice/user-7.slice/libpod-" B ".scope");
	expect("v1", false, 2, "=cgroup/a/b; =freezer/a/b;");
	REFUSES("web", "container web (/one), container web (/two)");
	REFUSES("old", "is not running");
	REFUSES("bare", "has no cgroup of its own");
	REFUSES("claim", "has no cgroup of its own");
}

static void bad_state_files_are_passed_over(void **state)
{
	(void)state;
	put("good", "{}");
	put("huge", "{}");
	assert_int_equal(truncate("huge", 1LL << 32), 0);
	assert_int_equal(symlink("good", "link"), 0);
	assert_null(state_file_read("huge"));
	assert_null(state_file_read("link"));
	assert_null(state_file_read("/dev/zero"));

	put("run/crun/cut/status", "{'cgroup-path': '/one");
	put("run/crun/typed/status", "{'cgroup-path': 1, 'bundle': []}");
	put("run/runc/short/state.json",
	    "{'cgroup_paths': {'pids': '/'}, 'config': {'labels': [1]}}");
	put("run/crun/fifo/other", "");
	assert_int_equal(mkfifo("run/crun/fifo/status", 0600), 0);
	put("var/lib/containers/storage/overlay-containers/containers.json",
	    "[1, {'id': '../x'}, {'id': '" A "', 'names': {}}]");
	INHABIT("/docker/" A);
	CHOOSES("aa", "/docker/" A);
	REFUSES("fifo", "no running container");
	REFUSES("cut", "no running container");
	REFUSES("typed", "has no cgroup");
	REFUSES("short", "has no cgroup");
}

static void slurm_by_number_and_step(void **state)
{
	(void)state;
	INHABIT("/other/job_12");
	expect("12", true, 0, "no Slurm job has a cgroup");
	put("cgroup/slurm_n1/uid_5/job_12/step_0/cgroup.procs", "");
	put("freezer/slurm_n1/uid_5/job_12/step_0/cgroup.procs", "");
	put("cgroup/system.slice/n1_slurmstepd.scope/job_123/step_batch/cgroup.procs", "");
	expect("12", true, 2, "=cgroup/slurm_n1/uid_5/job_12; =freezer/slurm_n1/uid_5/job_12;");
	expect("12.0", true, 2, "job_12/step_0;");
	expect("123.batch", true, 1, "job_123/step_batch;");
	expect("12.1", true, 0, "has no step 1");
	expect("1", true, 0, "which runs 123, 12;");
	expect("12+1", true, 0, "heterogeneous");
	expect("12.", true, 0, "is not a Slurm job");
	expect("train", true, 0, "is not a Slurm job");
}

static void slurm_by_what_its_processes_know(void **state)
{
	char *environment[] = { "SLURM_JOB_ID=205", "SLURM_ARRAY_JOB_ID=200",
				"SLURM_ARRAY_TASK_ID=4", NULL };
	char *arguments[] = { "sh", "-c", "kill -STOP $$", NULL }, line[16];
	pid_t child;

	(void)state;
	assert_int_equal(posix_spawn(&child, "/bin/sh", NULL, NULL, arguments, environment), 0);
	waitpid(child, NULL, WUNTRACED);
	snprintf(line, sizeof(line), "%d\n", child);
	put("cgroup" STEPD "/sEKNKTV3WPV500/step_0/user/task_0/cgroup.procs", line);
	put("cgroup" STEPD "/system/cgroup.procs", "");

	char *texts[] = { outcome("205", true), outcome("200_4.0", true),
			  outcome("sEKNKTV3WPV500", true), outcome("200", true) };

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	expect_text(texts[0], "job 205 =cgroup" STEPD "/sEKNKTV3WPV500;");
	expect_text(texts[1], "job 200_4.0 =cgroup" STEPD "/sEKNKTV3WPV500/step_0;");
	expect_text(texts[2], "job sEKNKTV3WPV500 =cgroup" STEPD "/sEKNKTV3WPV500;");
	expect_text(texts[3], "job 200 is not on this node, which runs 200_4; squeue -j shows a "
			      "job's nodes");
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(paths_name_containers),
		cmocka_unit_test(the_telling_path_is_chosen),
		IN_SCRATCH(docker_by_id_prefix_and_name),
		IN_SCRATCH(kubernetes_by_pod_and_namespace),
		IN_SCRATCH(podman_and_bare_runtimes),
		IN_SCRATCH(bad_state_files_are_passed_over),
		IN_SCRATCH(slurm_by_number_and_step),
		IN_SCRATCH(slurm_by_what_its_processes_know),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
