/*
 * Attaches BPF programs that do nothing, as the floor for tools/bench, until it is signalled.
 *
 * usage: empty_probes [tracepoint NAME | fentry NAME | fexit NAME | uprobe PID PATH OFFSET]...
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

#define ATTACH_UPROBE_MULTI 48 /* libbpf 1.1 does not know it */

static int load(enum bpf_prog_type type, enum bpf_attach_type how, const char *hook)
{
	const struct bpf_insn nothing[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	struct bpf_prog_load_opts options = { .sz = sizeof(options), .expected_attach_type = how };

	if (hook)
		options.attach_btf_id = (__u32)libbpf_find_vmlinux_btf_id(hook, how);
	return bpf_prog_load(type, "empty", "GPL", nothing, LENGTH(nothing), &options);
}

static void hook_kernel(const char *kind, const char *name)
{
	enum bpf_attach_type how = !strcmp(kind, "fentry")  ? BPF_TRACE_FENTRY
				   : !strcmp(kind, "fexit") ? BPF_TRACE_FEXIT
							    : BPF_TRACE_RAW_TP;
	int program = load(BPF_PROG_TYPE_TRACING, how, name);

	REQUIRE(program >= 0 && bpf_raw_tracepoint_open(NULL, program) >= 0);
}

static bool link_multi(pid_t pid, const char *path, uint64_t offset)
{
	struct {
		__u32 program_fd, target_fd, attach_type, flags;
		__u64 path, offsets, counter_offsets, cookies;
		__u32 count, multi_flags, pid, padding;
	} link = {
		.program_fd = (__u32)load(BPF_PROG_TYPE_KPROBE, ATTACH_UPROBE_MULTI, NULL),
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)&offset,
		.count = 1,
		.pid = (__u32)pid,
	};

	return syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof(link)) >= 0;
}

static void open_event(pid_t pid, const char *path, uint64_t offset)
{
	struct perf_event_attr event = { .size = sizeof(event),
					 .uprobe_path = (uintptr_t)path,
					 .probe_offset = offset };
	FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
	char type[16];

	REQUIRE(file && fscanf(file, "%15s", type) == 1 && fclose(file) == 0);
	event.type = (__u32)number(type);

	int fd = (int)syscall(SYS_perf_event_open, &event, pid, -1, -1, 0);

	REQUIRE(fd >= 0 &&
		ioctl(fd, PERF_EVENT_IOC_SET_BPF, load(BPF_PROG_TYPE_KPROBE, 0, NULL)) == 0);
}

/* The cheaper way where the kernel has it, as stepscope does. */
static void hook_process(pid_t pid, const char *path, uint64_t offset)
{
	if (!link_multi(pid, path, offset))
		open_event(pid, path, offset);
}

int main(int argc, char **argv)
{
	sigset_t ending;
	int received;

	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigprocmask(SIG_BLOCK, &ending, NULL);
	for (int i = 1, words; i < argc; i += words) {
		words = strcmp(argv[i], "uprobe") ? 2 : 4;
		REQUIRE(i + words <= argc);
		if (words == 2)
			hook_kernel(argv[i], argv[i + 1]);
		else
			hook_process((pid_t)number(argv[i + 1]), argv[i + 2],
				     (uint64_t)number(argv[i + 3]));
	}
	announce("attached");
	return sigwait(&ending, &received);
}
