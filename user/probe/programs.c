/* Chooses, attaches and runs the programs of a BPF object. */
#include "probe/programs.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bpf/listing.h"
#include "model/alloc.h"
#include "probe/dispatch.h"

#define READ_BYTES 16384 /* half of the kernel's buffer, so that the last word always fits */

const char *method_name(enum method method)
{
	return method == METHOD_FENTRY ? "fentry" : "tracepoint";
}

bool fentry_is_forbidden(void)
{
	const struct bpf_insn nothing[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	/* It names no function, so a kernel that allows fentry finds it invalid. */
	struct bpf_prog_load_opts options = { .sz = sizeof(options),
					      .expected_attach_type = BPF_TRACE_FENTRY };
	int program = bpf_prog_load(BPF_PROG_TYPE_TRACING, NULL, "GPL", nothing, 2, &options);

	if (program >= 0)
		close(program);
	return program == -EPERM;
}

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

void programs_choose(struct bpf_object *object, enum method method)
{
	const char *other = method == METHOD_FENTRY ? "tp_" : "fentry_";
	struct bpf_program *program;

	bpf_object__for_each_program(program, object)
		if (starts_with(bpf_program__name(program), other))
			bpf_program__set_autoload(program, false);
}

static bool is_hook(const struct bpf_program *program)
{
	return bpf_program__autoload(program) &&
	       !starts_with(bpf_program__name(program), "later_") &&
	       bpf_program__type(program) == BPF_PROG_TYPE_TRACING &&
	       bpf_program__expected_attach_type(program) != BPF_TRACE_ITER;
}

int programs_attach(struct bpf_object_skeleton *skeleton, struct dispatch *dispatch)
{
	for (int i = 0; i < skeleton->prog_cnt; i++) {
		struct bpf_prog_skeleton *slot = &skeleton->progs[i];

		if (!is_hook(*slot->prog) ||
		    (dispatch && dispatch_add(dispatch, skeleton, *slot->prog)))
			continue;
		*slot->link = bpf_program__attach(*slot->prog);
		if (!*slot->link)
			return -errno;
	}
	return 0;
}

struct bpf_object *programs_load_late(const struct bpf_object_skeleton *skeleton, const char *name)
{
	struct bpf_object *copy = bpf_object__open_mem(skeleton->data, skeleton->data_sz, NULL);
	struct bpf_map *map, *original = NULL;
	struct bpf_program *program;
	int error = 0;

	if (!copy)
		return NULL;
	bpf_object__for_each_program(program, copy)
		bpf_program__set_autoload(program, strcmp(bpf_program__name(program), name) == 0);
	bpf_object__for_each_map(map, copy) {
		original = bpf_object__next_map(*skeleton->obj, original);
		if (!error)
			error = bpf_map__reuse_fd(map, bpf_map__fd(original));
	}
	if (!error)
		error = bpf_object__load(copy);
	if (!error)
		return copy;
	bpf_object__close(copy);
	errno = -error;
	return NULL;
}

int program_run(struct bpf_program *program)
{
	struct bpf_test_run_opts options = { .sz = sizeof(options) };

	return bpf_prog_test_run_opts(bpf_program__fd(program), &options);
}

uint64_t program_missed(const struct bpf_program *program)
{
	struct bpf_prog_info info = { 0 };
	__u32 size = sizeof(info);

	if (bpf_program__autoload(program))
		bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size);
	return info.recursion_misses;
}

uint64_t programs_missed(struct bpf_object *object)
{
	struct bpf_program *program;
	uint64_t missed = 0;

	bpf_object__for_each_program(program, object)
		missed += program_missed(program);
	return missed;
}

static ssize_t read_all(int fd, void **output)
{
	const uint64_t end = LISTING_END;
	size_t size = 0, capacity = 0;
	char *data = NULL;

	for (;;) {
		data = alloc_grow(data, size + READ_BYTES, &capacity, 1);

		ssize_t got = read(fd, data + size, READ_BYTES);

		if (got > 0) {
			size += (size_t)got;
			if (size >= sizeof(end) &&
			    memcmp(data + size - sizeof(end), &end, sizeof(end)) == 0) {
				size -= sizeof(end);
				break;
			}
		} else if (got == 0) {
			break;
		} else if (errno != EAGAIN && errno != EINTR) {
			int error = errno;

			free(data);
			return -error;
		}
	}
	if (output)
		*output = data;
	else
		free(data);
	return (ssize_t)size;
}

ssize_t program_iterate(struct bpf_program *program, pid_t tid, void **output)
{
	union bpf_iter_link_info only = { 0 };
	struct bpf_iter_attach_opts options = { .sz = sizeof(options) };

	if (output)
		*output = NULL;
	if (tid) {
		only.task.tid = (__u32)tid;
		options.link_info = &only;
		options.link_info_len = sizeof(only);
	}

	struct bpf_link *link = bpf_program__attach_iter(program, &options);

	if (!link)
		return -errno;

	int fd = bpf_iter_create(bpf_link__fd(link));
	ssize_t result = fd < 0 ? fd : read_all(fd, output);

	if (fd >= 0)
		close(fd);
	bpf_link__destroy(link);
	return result;
}
