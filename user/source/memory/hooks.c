/* Fits the memory source's BPF programs to the running kernel, and attaches them. */
#include "source/memory/hooks.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <unistd.h>

#include "source/memory/node_bits.h"

static bool has_function(const struct btf *kernel, const char *name)
{
	return btf__find_by_name_kind(kernel, name, BTF_KIND_FUNC) > 0;
}

/* Points the program at whichever name the kernel has, or turns it off. */
static bool aim(struct bpf_program *program, const struct btf *kernel, const char *name,
		const char *older_name)
{
	if (!has_function(kernel, name))
		name = older_name;
	if (name && has_function(kernel, name) &&
	    bpf_program__set_attach_target(program, 0, name) == 0)
		return true;
	bpf_program__set_autoload(program, false);
	return false;
}

static int fit_fentry(struct memory_bpf *bpf, const struct btf *kernel,
		      struct source_status *status)
{
	if (!aim(bpf->progs.fentry_anon, kernel, "folio_add_new_anon_rmap",
		 "page_add_new_anon_rmap"))
		return -ENOENT;
	if (!aim(bpf->progs.fentry_hugetlb, kernel, "hugetlb_add_new_anon_rmap",
		 "hugepage_add_new_anon_rmap"))
		status_add_blind(status, "private hugetlb pages");
	if (aim(bpf->progs.fentry_pte_range, kernel, "set_pte_range", NULL))
		bpf_program__set_autoload(bpf->progs.fentry_pte, false);
	else if (!aim(bpf->progs.fentry_pte, kernel, "do_set_pte", NULL))
		status_add_blind(status, "the mapping of pages that exist already");
	status_add_blind(status, "the mapping of huge pages that exist already");
	return 0;
}

static int fit_tracepoints(struct memory_bpf *bpf, const struct btf *kernel,
			   struct source_status *status)
{
	if (btf__find_by_name_kind(kernel, "btf_trace_page_fault_user", BTF_KIND_TYPEDEF) < 0) {
		bpf_program__set_autoload(bpf->progs.tp_fault, false);
		status_add_blind(status,
				 "a thread's latest page, if another thread unmaps it at once");
	}
	/* They cannot be before a whole SRCU domain can be of the fast kind, as in Linux 6.18. */
	bpf->rodata->tracepoints_preemptible = has_function(kernel, "init_srcu_struct_fast") ||
					       has_function(kernel, "__init_srcu_struct_fast");
	status_add_blind(status, "private hugetlb pages");
	status_add_blind(status, "the mapping of pages that exist already");
	status_add_blind(status,
			 "who won a race for one page: where threads race, bytes may be off by 2%");
	return 0;
}

static size_t count_cpu_words(const struct nodes *nodes)
{
	size_t cpus = 0;

	for (size_t i = 0; i < nodes->count; i++) {
		size_t end = number_list_to_mask(nodes->items[i].cpu_list, NULL, 0);

		cpus = end > cpus ? end : cpus;
	}
	return cpus <= (size_t)64 * CPU_WORDS ? (cpus + 63) / 64 : 0;
}

static void store_foreign_cpus(struct memory_bpf *bpf, const struct nodes *nodes)
{
	for (size_t i = 0; i < nodes->count; i++) {
		uint64_t foreign[CPU_WORDS] = { 0 };

		for (size_t other = 0; other < nodes->count; other++)
			if (other != i)
				number_list_to_mask(nodes->items[other].cpu_list, foreign,
						    CPU_WORDS);
		bpf_map_update_elem(bpf_map__fd(bpf->maps.foreign_cpus), &nodes->items[i].number,
				    foreign, BPF_ANY);
	}
}

static int fit(struct memory_bpf *bpf, const struct nodes *nodes, enum method method,
	       struct source_status *status)
{
	struct btf *kernel = btf__load_vmlinux_btf();

	if (!kernel)
		return -errno;

	int shift = node_bits_find(nodes, kernel);
	int error = method == METHOD_FENTRY ? fit_fentry(bpf, kernel, status)
					    : fit_tracepoints(bpf, kernel, status);

	bpf->rodata->page_shift = (__u32)__builtin_ctz((unsigned int)getpagesize());
	bpf->rodata->node_shift = (__u32)shift;
	bpf->rodata->cpu_words = (__u32)count_cpu_words(nodes);
	bpf->rodata->hugetlb_indexes_huge_pages = has_function(kernel, "hugetlb_basepage_index");
	bpf_map__set_max_entries(bpf->maps.foreign_cpus,
				 (__u32)nodes->items[nodes->count - 1].number + 1);
	btf__free(kernel);
	return shift < 0 ? shift : error;
}

struct memory_bpf *memory_hooks_attach(struct trace *trace, enum method method,
				       struct source_status *status)
{
	struct memory_bpf *bpf = memory_bpf__open();

	if (!bpf)
		return NULL;

	int error = fit(bpf, &trace->nodes, method, status);

	if (!error)
		error = tracker_load_source(trace->tracker, bpf->skeleton, method);
	if (error) {
		memory_bpf__destroy(bpf);
		errno = -error;
		return NULL;
	}
	store_foreign_cpus(bpf, &trace->nodes);
	status->method = method_name(method);
	status_add_blind(status, "pages that one process faults into another");
	status_add_blind(status, "mapping calls of 32-bit programs");
	return bpf;
}

uint64_t memory_hooks_missed(const struct memory_bpf *bpf)
{
	uint64_t missed = programs_missed(bpf->obj),
		 nested = program_missed(bpf->progs.tp_page_alloc);

	/* Unless it can be preempted, only the kernel's own allocations can nest within it. */
	return bpf->rodata->tracepoints_preemptible || nested > missed ? missed : missed - nested;
}
