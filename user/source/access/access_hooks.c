/* Fits the access source's programs to the running kernel and its PMUs. */
#include "source/access/access_hooks.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bpf/access.h"
#include "model/alloc.h"
#include "source/memory/node_bits.h"
#include "target/procfs.h"

#define BALANCING_NORMAL 1 /* the other bit is for tiers of memory */
#define BALANCING_ADVICE \
	"sysctl kernel.numa_balancing=1 gives hinting faults, but also moves the job's pages"

/* Negative where the kernel has no balancing. */
static int balancing_mode(void)
{
	char *text = procfs_read(NULL, "/proc/sys/kernel/numa_balancing");
	int mode = text ? (int)strtol(text, NULL, 10) : -1;

	free(text);
	return mode;
}

static bool has_several_nodes(void)
{
	struct nodes nodes = { 0 };

	nodes_read(&nodes);

	bool several = nodes.count > 1;

	nodes_clear(&nodes);
	return several;
}

const char *hinting_faults_absence(void)
{
	int mode = balancing_mode();

	if (!has_several_nodes())
		return "one node";
	if (mode > 0)
		return NULL;

	struct pmus pmus = pmus_find(PMU_FOLDER);
	bool has_pmu = pmus.count;

	pmus_clear(&pmus);
	if (has_pmu)
		return "NUMA balancing is off; --access pmu samples with the PMU instead";
	if (mode < 0)
		return "this kernel has no NUMA balancing, and no PMU samples memory; --access pmu "
		       "needs PEBS or IBS, which a VM must be given";
	return "NUMA balancing is off, and no PMU samples memory; " BALANCING_ADVICE
	       ", and --access pmu needs PEBS or IBS, which a VM must be given";
}

/* In Linux 6.1, its second parameter is the mapping. */
static bool misplaced_takes_fault(const struct btf *kernel)
{
	int function = btf__find_by_name_kind(kernel, "mpol_misplaced", BTF_KIND_FUNC);

	if (function <= 0)
		return false;

	const struct btf_type *prototype =
		btf__type_by_id(kernel, btf__type_by_id(kernel, (__u32)function)->type);

	return btf_vlen(prototype) > 1 &&
	       (int)btf__type_by_id(kernel, btf_params(prototype)[1].type)->type ==
		       btf__find_by_name_kind(kernel, "vm_fault", BTF_KIND_STRUCT);
}

static int fit(struct access_bpf *bpf, const struct nodes *nodes)
{
	struct btf *kernel = btf__load_vmlinux_btf();

	if (!kernel)
		return -errno;

	int shift = node_bits_find(nodes, kernel);

	bpf->rodata->page_shift = (__u32)__builtin_ctz((unsigned int)getpagesize());
	bpf->rodata->node_shift = (__u32)shift;
	bpf->rodata->takes_fault = misplaced_takes_fault(kernel);
	btf__free(kernel);
	return shift < 0 ? shift : 0;
}

/* Has the kernel side find a page of stepscope's own, and so shows that it can. */
static int calibrate(struct access_bpf *bpf, struct trace *trace)
{
	size_t size = (size_t)getpagesize();
	uint64_t *page = mmap(NULL, size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);

	if (page == MAP_FAILED)
		return -errno;
	bpf->bss->proof_address = (uintptr_t)page;
	/* Balancing or compaction may move the page at that very moment. */
	for (int tries = 0; tries < 3 && bpf->bss->proof != PAGE_TABLE_PROOF; tries++) {
		*(volatile uint64_t *)page = PAGE_TABLE_PROOF;
		program_run(bpf->progs.calibrate);
	}
	munmap(page, size);
	if (bpf->bss->proof == PAGE_TABLE_PROOF)
		return 0;
	trace->refusal = alloc_string(
		"it cannot read this kernel's page tables, which takes CONFIG_KALLSYMS_ALL, "
		"CAP_SYSLOG and kernel.kptr_restrict below 2; only hinting faults by fentry need "
		"neither");
	return -ENODATA;
}

static int load(struct access_bpf *bpf, struct trace *trace, enum method method)
{
	bool walks = bpf_program__autoload(bpf->progs.on_sample) || method == METHOD_TRACEPOINT;

#ifndef __x86_64__
	if (walks) {
		trace->refusal = alloc_string("on arm64 it has only hinting faults by fentry; "
					      "SPE is not supported");
		return -ENOTSUP;
	}
#endif
	bpf_program__set_autoload(bpf->progs.calibrate, walks);

	int error = fit(bpf, &trace->nodes);

	if (!error)
		error = tracker_load_source(trace->tracker, bpf->skeleton, method);
	return error || !walks ? error : calibrate(bpf, trace);
}

static int attach_faults(struct access_hooks *hooks, struct trace *trace, enum method method,
			 struct source_status *status)
{
	size_t blind = 0;

	status->method =
		method == METHOD_FENTRY ? "hinting faults (fentry)" : "hinting faults (tracepoint)";
	status->blind[blind++] = "memory that balancing skips: with a policy, hugetlb, read-only "
				 "files";
	if (method == METHOD_TRACEPOINT)
		status->blind[blind++] = "accesses within system calls";
	if (!(balancing_mode() & BALANCING_NORMAL))
		status->blind[blind++] = "the fastest tier, as kernel.numa_balancing is 2";
	bpf_program__set_autoload(hooks->bpf->progs.on_sample, false);
	return load(hooks->bpf, trace, method);
}

static char *explain_no_pmu(const struct pmus *pmus)
{
	if (perf_counter_absence())
		return alloc_string(perf_counter_absence());
	if (pmus->fault)
		return alloc_printf("%s has terms that its PMU's formats do not explain; leave out "
				    "--access pmu",
				    pmus->fault);
	if (!pmus->count)
		return alloc_string(
			"no PMU here samples memory; it needs Intel's PEBS or AMD's "
			"IBS, which a VM must be given. Without --access pmu, " BALANCING_ADVICE);
	return NULL;
}

static int attach_pmus(struct access_hooks *hooks, const struct pmus *pmus, struct trace *trace,
		       enum method method, struct source_status *status)
{
	struct access_bpf *bpf = hooks->bpf;

	trace->refusal = explain_no_pmu(pmus);
	if (trace->refusal)
		return -ENODEV;
	status->method = pmus->items[0].sampling.pebs ? "pmu (mem-loads)" : "pmu (ibs_op)";
	status->blind[0] = "the callers of a sampled instruction";
	status->blind[1] = pmus->items[0].sampling.pebs ? "stores, and loads that are quick" : NULL;
	bpf->rodata->samples_skid = pmus->items[0].sampling.type != PERF_TYPE_SOFTWARE;
	bpf_program__set_autoload(bpf->progs.fentry_hinting_fault, false);
	bpf_program__set_autoload(bpf->progs.tp_hinting_fault, false);

	int error = load(bpf, trace, method);

	if (error)
		return error;
	hooks->samplers = samplers_open(pmus, bpf->progs.on_sample);
	if (hooks->samplers)
		return 0;
	error = -errno;
	trace->refusal = alloc_printf(
		"the kernel refused the PMU's memory event (%s); a VM needs PEBS or IBS passed "
		"through, and no other profiler may hold them",
		strerror(-error));
	return error;
}

int access_hooks_attach(struct access_hooks *hooks, struct trace *trace, enum method method,
			struct source_status *status)
{
	int error;

	*hooks = (struct access_hooks){ .bpf = access_bpf__open() };
	if (!hooks->bpf)
		return -errno;
	if (trace->settings->access_by_pmu) {
		struct pmus pmus = pmus_find(PMU_FOLDER);

		error = attach_pmus(hooks, &pmus, trace, method, status);
		pmus_clear(&pmus);
	} else {
		error = attach_faults(hooks, trace, method, status);
	}
	if (error)
		access_hooks_detach(hooks);
	return error;
}

void access_hooks_detach(struct access_hooks *hooks)
{
	samplers_close(hooks->samplers);
	access_bpf__destroy(hooks->bpf);
	*hooks = (struct access_hooks){ 0 };
}
