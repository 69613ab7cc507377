/* Fits the numa source's BPF programs to the running kernel, and attaches them. */
#include "source/numa/hooks.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "source/memory/node_bits.h"

#define PAGEMAP_FRAME ((1ULL << 55) - 1)
#define CALIBRATION_TRIES 8
#define MIGRATION_BATCH 512 /* the pages that one task has on their way at once */
#define MAX_TRANSITS (1 << 17)
#define ROUTES 16384

static int function_arguments(const struct btf *kernel, const char *name)
{
	int function = btf__find_by_name_kind(kernel, name, BTF_KIND_FUNC);

	if (function < 0)
		return -1;
	return btf_vlen(btf__type_by_id(kernel, btf__type_by_id(kernel, (__u32)function)->type));
}

static bool has_tracepoint(const struct btf *kernel, const char *type_name)
{
	return btf__find_by_name_kind(kernel, type_name, BTF_KIND_TYPEDEF) > 0;
}

static void leave_out(struct numa_bpf *bpf, const char *part_of_name)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, bpf->obj)
		if (strstr(bpf_program__name(program), part_of_name))
			bpf_program__set_autoload(program, false);
}

static bool aim_at_collapse(struct numa_bpf *bpf, const struct btf *kernel)
{
	const char *name = function_arguments(kernel, "alloc_charge_folio") < 0
				   ? "alloc_charge_hpage"
				   : "alloc_charge_folio";

	return function_arguments(kernel, name) >= 3 &&
	       bpf_program__set_attach_target(bpf->progs.fentry_move_collapse_page, 0, name) == 0;
}

static void fit_migrations(struct numa_bpf *bpf, const struct trace *trace,
			   const struct btf *kernel, enum method method,
			   struct source_status *status)
{
	const struct nodes *nodes = &trace->nodes;
	int shift = nodes->count > 1 ? node_bits_find(nodes, kernel) : 0;
	int transits = MIGRATION_BATCH * (libbpf_num_possible_cpus() + 32);

	if (shift <= 0 || !has_tracepoint(kernel, "btf_trace_set_migration_pte")) {
		leave_out(bpf, "move_");
		if (nodes->count > 1)
			status_add_blind(status, "migrations");
		return;
	}
	if (!has_tracepoint(kernel, "btf_trace_set_migration_pmd"))
		leave_out(bpf, "map_huge");
	if (method != METHOD_FENTRY || !aim_at_collapse(bpf, kernel)) {
		leave_out(bpf, "move_collapse");
		status_add_blind(status,
				 "pages that change node as they are collapsed into a huge one");
	}
	status_add_blind(status, "migrations of pages that no process maps");
	bpf->rodata->follows_moves = true;
	bpf->rodata->page_shift = (__u32)__builtin_ctz((unsigned int)getpagesize());
	bpf->rodata->node_shift = (__u32)shift;
	bpf->rodata->node_count = (__u32)nodes->items[nodes->count - 1].number + 1;
	bpf->rodata->hugetlb_indexes_huge_pages =
		function_arguments(kernel, "hugetlb_basepage_index") >= 0;
	bpf_map__set_max_entries(bpf->maps.owners, 4 * trace->settings->limits.processes + ROUTES);
	bpf_map__set_max_entries(bpf->maps.transits,
				 transits < MAX_TRANSITS ? (__u32)transits : MAX_TRANSITS);
	bpf_map__set_max_entries(bpf->maps.moved, ROUTES);
}

/* 0 without CAP_SYS_ADMIN. */
static uint64_t frame_at(const void *address)
{
	int fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	uint64_t entry = 0;
	off_t offset = (off_t)((uintptr_t)address / (size_t)getpagesize() * sizeof(entry));

	if (fd < 0)
		return 0;
	if (pread(fd, &entry, sizeof(entry), offset) != sizeof(entry))
		entry = 0;
	close(fd);
	return entry & PAGEMAP_FRAME;
}

/* The kernel's array of pages lies at a random address, which one page of known frame reveals. */
static bool find_first_page(struct numa_bpf *bpf, const struct btf *kernel)
{
	int fd = memfd_create("stepscope", MFD_CLOEXEC);
	int type = btf__find_by_name_kind(kernel, "page", BTF_KIND_STRUCT);
	char *page = MAP_FAILED;

	if (fd >= 0 && type > 0 && write(fd, "", 1) == 1)
		page = mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
	bpf->bss->sample_fd = fd;
	for (int i = 0; page != MAP_FAILED && i < CALIBRATION_TRIES && !bpf->bss->first_page; i++) {
		uint64_t frame = frame_at(page);

		if (frame && program_run(bpf->progs.move_calibrate) == 0 && frame_at(page) == frame)
			bpf->bss->first_page =
				bpf->bss->sample_page -
				frame * (uint64_t)btf__resolve_size(kernel, (__u32)type);
	}
	if (page != MAP_FAILED)
		munmap(page, 1);
	if (fd >= 0)
		close(fd);
	return bpf->bss->first_page;
}

static int load(struct numa_bpf *bpf, struct trace *trace, const struct btf *kernel,
		enum method method, struct source_status *status)
{
	bool sees_others =
		method == METHOD_FENTRY && function_arguments(kernel, "__sched_setaffinity") > 0;

	leave_out(bpf, sees_others ? "fentry_own_affinity" : "fentry_affinity");
	if (method != METHOD_FENTRY && !trace->spaces)
		status_add_blind(status, "calls of mbind, and changes undone between sweeps, "
					 "without the memory source");
	else
		status_add_blind(
			status,
			sees_others
				? "cpuset changes that are undone between sweeps"
				: "affinity changes from outside that are undone between sweeps");
	fit_migrations(bpf, trace, kernel, method, status);

	int error = tracker_load_source(trace->tracker, bpf->skeleton, method);

	if (!error && bpf->rodata->follows_moves && !find_first_page(bpf, kernel))
		status_add_blind(status, "migrations, without CAP_SYS_ADMIN");
	return error;
}

struct numa_bpf *numa_hooks_attach(struct trace *trace, enum method method,
				   struct source_status *status)
{
	struct btf *kernel = btf__load_vmlinux_btf();
	struct numa_bpf *bpf = kernel ? numa_bpf__open() : NULL;
	int error = bpf ? load(bpf, trace, kernel, method, status) : -errno;

	btf__free(kernel);
	if (error) {
		numa_bpf__destroy(bpf);
		errno = -error;
		return NULL;
	}
	tracker_control(trace->tracker)->reports_policies = method != METHOD_FENTRY;
	status->method = method_name(method);
	return bpf;
}
