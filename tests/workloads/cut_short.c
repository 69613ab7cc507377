/*
 * Starts a tracer, kills it with SIGKILL after a delay, and waits until its descendants and the BPF
 * objects that it held are gone. The descendants' gates open after the kill.
 *
 * usage: cut_short CHILD|- MICROSECONDS REPORT TRACER...
 *
 * The delay counts from when the tracer has a child whose command name is CHILD, or from its start.
 * REPORT gets the number of objects, then the PID and wait status of each orphan.
 */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/bpf.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static const struct {
	const char *field;
	enum bpf_cmd lookup;
} kinds[] = {
	{ "prog_id", BPF_PROG_GET_FD_BY_ID },
	{ "map_id", BPF_MAP_GET_FD_BY_ID },
	{ "link_id", BPF_LINK_GET_FD_BY_ID },
};

static struct object {
	enum bpf_cmd lookup;
	unsigned int id;
} objects[4096];
static size_t object_count;

static bool is_named(pid_t pid, const char *name)
{
	char path[64], comm[32] = "";

	snprintf(path, sizeof(path), "/proc/%d/comm", pid);

	FILE *file = fopen(path, "r");

	if (!file)
		return false;

	bool named = fscanf(file, "%31s", comm) == 1 && strcmp(comm, name) == 0;

	fclose(file);
	return named;
}

static bool has_child(pid_t parent, const char *name)
{
	char path[64];
	bool found = false;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/children", parent, parent);

	FILE *children = fopen(path, "r");

	REQUIRE(children);
	for (pid_t child; !found && fscanf(children, "%d", &child) == 1;)
		found = is_named(child, name);
	fclose(children);
	return found;
}

static void note_objects_in(const char *fdinfo)
{
	FILE *file = fopen(fdinfo, "r");
	char line[256], field[32];
	unsigned int id;

	REQUIRE(file);
	while (fgets(line, sizeof(line), file))
		for (size_t i = 0; i < LENGTH(kinds); i++)
			if (sscanf(line, "%31[^:]: %u", field, &id) == 2 &&
			    strcmp(field, kinds[i].field) == 0) {
				REQUIRE(object_count < LENGTH(objects));
				objects[object_count++] = (struct object){ kinds[i].lookup, id };
			}
	fclose(file);
}

static void note_objects(pid_t tracer)
{
	char pattern[64];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "/proc/%d/fdinfo/*", tracer);
	REQUIRE(glob(pattern, 0, NULL, &found) == 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
		note_objects_in(found.gl_pathv[i]);
	globfree(&found);
}

static bool exists(const struct object *object)
{
	union bpf_attr attributes;

	memset(&attributes, 0, sizeof(attributes));
	attributes.start_id = object->id;

	int fd = (int)syscall(SYS_bpf, object->lookup, &attributes, sizeof(attributes));

	REQUIRE(fd >= 0 || errno == ENOENT);
	return fd >= 0 && close(fd) == 0;
}

int main(int argc, char **argv)
{
	int gates[2], status;

	REQUIRE(argc > 4 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 && pipe2(gates, O_CLOEXEC) == 0);

	FILE *report = fopen(argv[3], "we");
	pid_t tracer = fork_child();

	REQUIRE(report);
	if (!tracer)
		REQUIRE(dup2(gates[0], STDIN_FILENO) == 0 && execv(argv[4], argv + 4) == 0);
	while (strcmp(argv[1], "-") != 0 && !has_child(tracer, argv[1])) {
		REQUIRE(waitpid(tracer, &status, WNOHANG) == 0);
		sleep_us(50);
	}
	sleep_us(number(argv[2]));

	/* Stopped, it cannot open anything between the reading and the kill. */
	REQUIRE(kill(tracer, SIGSTOP) == 0);
	REQUIRE(waitpid(tracer, &status, WUNTRACED) == tracer && WIFSTOPPED(status));
	note_objects(tracer);
	REQUIRE(kill(tracer, SIGKILL) == 0 && waitpid(tracer, &status, 0) == tracer);
	close(gates[1]);

	fprintf(report, "{\"objects\":%zu}\n", object_count);
	for (pid_t orphan; (orphan = wait(&status)) > 0;)
		fprintf(report, "{\"pid\":%d,\"status\":%d}\n", orphan, status);
	/* The kernel frees them after a grace period. */
	for (size_t i = 0; i < object_count; i++)
		while (exists(&objects[i]))
			sleep_us(10000);
	return fclose(report) != 0;
}
