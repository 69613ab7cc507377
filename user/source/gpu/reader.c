/* The child that reads one vendor's devices. Its first thread never enters the driver. */
#include "source/gpu/reader.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "model/message.h"

struct reader {
	const struct gpu_vendor *vendor;
	struct gpu_request request;
	void *backend;
	pthread_mutex_t lock;
	pthread_cond_t ordered;
	uint64_t serial; /* of the latest order that has come due */
};

struct worker {
	struct reader *reader;
	unsigned int index;
	void *device;
};

static void send_report(struct gpu_report *report, enum gpu_report_type type)
{
	size_t size =
		offsetof(struct gpu_report, reading.processes) +
		MIN(report->reading.process_count, MAX_GPU_PROCESSES) * sizeof(struct gpu_process);

	report->type = type;
	report->time_ns = monotonic_ns();
	while (send(STDIN_FILENO, report, size, MSG_NOSIGNAL) < 0)
		if (errno != EINTR)
			_exit(EXIT_FAILURE);
}

static uint64_t await_order(struct reader *reader, uint64_t answered)
{
	pthread_mutex_lock(&reader->lock);
	while (reader->serial == answered)
		pthread_cond_wait(&reader->ordered, &reader->lock);
	answered = reader->serial;
	pthread_mutex_unlock(&reader->lock);
	return answered;
}

static bool read_device(struct worker *worker, struct gpu_report *report)
{
	const struct gpu_vendor *vendor = worker->reader->vendor;
	int64_t began_ns = monotonic_ns();

	if (!vendor->read(worker->device, &report->reading, report->why))
		return false;
	if (monotonic_ns() - began_ns < GPU_PATIENCE_NS)
		return true;
	/* What was read before the hang is not of this moment. */
	report->follows_gap = true;
	memset(&report->reading, 0, sizeof(report->reading));
	return vendor->read(worker->device, &report->reading, report->why);
}

static void answer(struct worker *worker, uint64_t serial)
{
	const struct gpu_vendor *vendor = worker->reader->vendor;
	struct gpu_report report = { .index = worker->index,
				     .serial = serial,
				     .identity.index = -1 };

	if (!worker->device) {
		worker->device = vendor->attach(worker->reader->backend, worker->index,
						&report.identity, report.why);
		report.follows_gap = true;
		if (worker->device)
			send_report(&report, GPU_REPORT_NAME);
	}
	if (worker->device && read_device(worker, &report)) {
		send_report(&report, GPU_REPORT_READING);
		return;
	}
	send_report(&report, GPU_REPORT_LOSS);
	if (worker->device)
		vendor->detach(worker->device);
	worker->device = NULL;
}

static void *follow_device(void *argument)
{
	struct worker *worker = argument;

	for (uint64_t serial = UINT64_MAX;;) {
		serial = await_order(worker->reader, serial);
		answer(worker, serial);
	}
	return NULL;
}

static _Noreturn void give_up(struct gpu_report *report)
{
	send_report(report, GPU_REPORT_FAILURE);
	_exit(EXIT_FAILURE);
}

static void start_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;
	int error = pthread_create(&thread, NULL, function, argument);

	if (!error)
		return;

	struct gpu_report report = { 0 };

	snprintf(report.why, sizeof(report.why),
		 "cannot start a thread: %s; raise the limit on processes", strerror(error));
	give_up(&report);
}

static void *follow_backend(void *argument)
{
	struct reader *reader = argument;
	struct worker workers[MAX_GPUS];
	struct gpu_report report = { 0 };
	unsigned int started = 0;

	reader->backend = reader->vendor->open(&reader->request, report.why);
	if (!reader->backend)
		give_up(&report);
	for (uint64_t serial = UINT64_MAX;;) {
		serial = await_order(reader, serial);

		unsigned int count = reader->vendor->count(reader->backend);

		if (!count && !started) {
			snprintf(report.why, sizeof(report.why),
				 "its driver lists no device; look in dmesg, and give a container "
				 "or "
				 "a job access to the devices");
			give_up(&report);
		}
		report.index = MIN(count, MAX_GPUS);
		if (report.index > started)
			send_report(&report, GPU_REPORT_COUNT);
		for (; started < report.index; started++) {
			workers[started] = (struct worker){ reader, started, NULL };
			start_thread(follow_device, &workers[started]);
		}
	}
	return NULL;
}

/* Returns when stepscope is gone. */
static void pass_on_orders(struct reader *reader)
{
	struct pollfd socket = { .fd = STDIN_FILENO, .events = POLLIN };
	struct gpu_order order = { 0 };

	for (;;) {
		struct timespec wait = timespec_of(MAX(order.due_ns - monotonic_ns(), 0));
		int ready = ppoll(&socket, 1, order.serial == reader->serial ? NULL : &wait, NULL);

		if (ready > 0 && recv(STDIN_FILENO, &order, sizeof(order), 0) != sizeof(order))
			return;
		if (order.due_ns > monotonic_ns())
			continue;
		pthread_mutex_lock(&reader->lock);
		reader->serial = order.serial;
		pthread_cond_broadcast(&reader->ordered);
		pthread_mutex_unlock(&reader->lock);
	}
}

int gpu_reader_main(int argc, char **argv)
{
	struct reader reader = { .lock = PTHREAD_MUTEX_INITIALIZER,
				 .ordered = PTHREAD_COND_INITIALIZER };

	for (size_t i = 0; argc == 5 && gpu_vendors[i]; i++)
		if (strcmp(argv[1], gpu_vendors[i]->name) == 0)
			reader.vendor = gpu_vendors[i];
	if (!reader.vendor) {
		message("only stepscope itself runs this; use 'stepscope record -s gpu'");
		return EXIT_FAILURE;
	}
	reader.request = (struct gpu_request){
		.root = "",
		.wanted = strtoull(argv[2], NULL, 10),
		.interval_ns = strtoll(argv[3], NULL, 10),
		.by_name = argv[4][0] == '1',
	};
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "stepscope-gpu");
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	closefrom(STDERR_FILENO + 1);
	start_thread(follow_backend, &reader);
	pass_on_orders(&reader);
	/* A library's exit handlers could hang. */
	_exit(EXIT_SUCCESS);
}
