/* stepscope ctl: sends the daemon one request, and prints its answers. */
#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cmd/ctl_options.h"
#include "cmd/own_process.h"
#include "cmd/verbs.h"
#include "control/paths.h"
#include "control/socket.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "model/message.h"
#include "model/text.h"

#define STATUS_COLUMNS "%5s  %-8s  %-9s  %-19.19s  %-20s  %s\n"

struct answers {
	const struct ctl_options *options;
	size_t traces;
	bool concluded, failed;
};

static void explain_silence(const char *path)
{
	message("the daemon on %s did not take the request, which is withdrawn; see whether it is "
		"suspended or its output hangs, or raise --timeout",
		path);
}

static int reach_daemon(const char *path)
{
	/* Requests that nobody takes fill the backlog, where connect() would wait. */
	int fd = socket_connect(path, SOCK_NONBLOCK);

	if (fd >= 0)
		fcntl(fd, F_SETFL, 0);
	if (fd == -EACCES && geteuid())
		message("only root may control the daemon; run ctl with sudo");
	else if (fd == -EAGAIN)
		explain_silence(path);
	else if (fd < 0)
		message("no daemon answers on %s: %s; start 'stepscope daemon' as root, or give "
			"its --socket",
			path, strerror(-fd));
	if (fd < 0 || socket_peer_is_root(fd))
		return fd;
	message("what listens on %s is not root, and was told nothing; check --socket", path);
	close(fd);
	return -1;
}

/* A daemon that refuses a client hangs up early, so a failure is left for its answer to explain. */
static void send_request(int fd, const struct request *request, const int *folders, size_t count)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(FOLDER_COUNT * sizeof(int))] = "";
	struct iovec rest;
	char *bytes = request_format(request, &rest.iov_len);
	struct msghdr header = { .msg_iov = &rest, .msg_iovlen = 1 };

	rest.iov_base = bytes;
	if (count) {
		struct cmsghdr *rights = header.msg_control = control;

		header.msg_controllen = CMSG_SPACE(count * sizeof(int));
		*rights = (struct cmsghdr){ .cmsg_len = CMSG_LEN(count * sizeof(int)),
					    .cmsg_level = SOL_SOCKET,
					    .cmsg_type = SCM_RIGHTS };
		memcpy(CMSG_DATA(rights), folders, count * sizeof(int));
	}
	for (ssize_t sent; rest.iov_len && (sent = sendmsg(fd, &header, MSG_NOSIGNAL)) > 0;) {
		rest = (struct iovec){ (char *)rest.iov_base + sent, rest.iov_len - (size_t)sent };
		header.msg_controllen = 0;
	}
	shutdown(fd, SHUT_WR);
	free(bytes);
}

/*
 * An answer may rightly take as long as a trace, so only the reading of the request has a limit.
 * The daemon drops the request of a client that has gone.
 */
static bool is_taken(const struct ctl_options *options, int fd)
{
	struct pollfd answer = { .fd = fd, .events = POLLIN };
	int64_t began_ns = monotonic_ns(), left_ns;
	int unread = 0;

	while ((left_ns = options->timeout_ns - (monotonic_ns() - began_ns)) > 0)
		if (poll(&answer, 1, (int)(MIN(left_ns, NS_PER_S) / NS_PER_MS) + 1) > 0)
			return true;
	if (ioctl(fd, SIOCOUTQ, &unread) < 0 || !unread)
		return true;
	close(fd);
	explain_silence(options->socket);
	return false;
}

static const char *text_of(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "-";
}

static long long number_of(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static void print_log(const char *log)
{
	char *copy = alloc_string(log), *rest = copy;

	while (rest && *rest) {
		char *line = text_for_terminal(strsep(&rest, "\n"));

		fprintf(stderr, "%s\n", line);
		free(line);
	}
	free(copy);
}

static void print_status(const json_t *trace, bool is_first)
{
	char *target = text_for_terminal(text_of(trace, "target"));
	char *path = text_for_terminal(text_of(trace, "path"));
	char *error = text_for_terminal(text_of(trace, "error"));
	char number[24], ending[32] = "-";

	snprintf(number, sizeof(number), "%lld", number_of(trace, "trace"));
	if (json_object_get(trace, "signal"))
		snprintf(ending, sizeof(ending), "signal %lld", number_of(trace, "signal"));
	else if (json_object_get(trace, "exit_status"))
		snprintf(ending, sizeof(ending), "%lld", number_of(trace, "exit_status"));
	if (is_first)
		printf(STATUS_COLUMNS, "TRACE", "STATE", "EXIT", "STARTED (UTC)", "TARGET", "PATH");
	printf(STATUS_COLUMNS, number, text_of(trace, "state"), ending, text_of(trace, "started"),
	       target, path);
	if (json_object_get(trace, "error"))
		printf("%7s%s\n", "", error);
	free(error);
	free(path);
	free(target);
}

static void print_trace(struct answers *answers, const json_t *trace)
{
	enum request_verb verb = answers->options->request.verb;
	bool is_first = !answers->traces++;

	if (verb != REQUEST_STATUS && strcmp(text_of(trace, "state"), "failed") == 0) {
		answers->failed = true;
		if (json_object_get(trace, "signal"))
			message("trace %lld was killed by signal %lld; its recording is incomplete",
				number_of(trace, "trace"), number_of(trace, "signal"));
	}
	if (answers->options->json) {
		json_dumpf(trace, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
		putchar('\n');
	} else if (verb == REQUEST_STATUS) {
		print_status(trace, is_first);
	} else if (json_object_get(trace, "target") && (is_first || verb == REQUEST_STOP)) {
		char *path = text_for_terminal(text_of(trace, "path"));

		printf("%lld %s\n", number_of(trace, "trace"), path);
		free(path);
	}
	fflush(stdout);
}

static void take_answer(struct answers *answers, const json_t *answer)
{
	if (json_object_get(answer, "log"))
		print_log(text_of(answer, "log"));
	if (json_object_get(answer, "trace"))
		print_trace(answers, json_object_get(answer, "trace"));
	if (json_object_get(answer, "error")) {
		message("%s", text_of(answer, "error"));
		answers->failed = answers->concluded = true;
	}
	if (json_object_get(answer, "done"))
		answers->concluded = true;
}

/* Closes the descriptor. */
static int read_answers(const struct ctl_options *options, int fd)
{
	struct answers answers = { .options = options };
	FILE *stream = fdopen(fd, "r");
	json_t *answer;

	while (stream && !answers.concluded &&
	       (answer = json_loadf(stream, JSON_DISABLE_EOF_CHECK, NULL))) {
		take_answer(&answers, answer);
		json_decref(answer);
	}
	if (stream)
		fclose(stream);
	if (!answers.concluded)
		message("the daemon hung up before it had answered; see its log");
	else if (!answers.failed && !answers.traces && !options->json)
		message(options->request.verb == REQUEST_STOP ? "no trace is running"
							      : "the daemon has run no trace yet");
	if (ferror(stdout))
		message("cannot write to standard output; send it elsewhere");
	return answers.concluded && !answers.failed && !ferror(stdout) ? EXIT_SUCCESS
								       : EXIT_FAILURE;
}

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value ? value : "";
}

int ctl_main(int argc, char **argv)
{
	struct ctl_options options;
	struct request *request = &options.request;
	int folders[FOLDER_COUNT];
	size_t folder_count = 0;
	char *path = NULL;

	own_process_fill_streams();
	ctl_options_parse(&options, argc, argv);
	if (request->verb == REQUEST_START &&
	    (folders[folder_count++] = open("/proc/self/cwd", O_PATH | O_CLOEXEC)) < 0) {
		message("cannot open /proc/self/cwd: %s; mount /proc", strerror(errno));
		return EXIT_FAILURE;
	}
	if (options.output && !(path = paths_resolve(options.output, &folders[folder_count++])))
		return EXIT_FAILURE;
	request->path = path ? path : "";
	request->sudo_uid = variable("SUDO_UID");
	request->sudo_gid = variable("SUDO_GID");
	request->pid_namespace = request_namespace("pid");
	request->mount_namespace = request_namespace("mnt");

	int fd = reach_daemon(options.socket);

	if (fd >= 0)
		send_request(fd, request, folders, folder_count);
	free(path);
	return fd < 0 || !is_taken(&options, fd) ? EXIT_FAILURE : read_answers(&options, fd);
}
