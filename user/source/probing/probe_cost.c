/* Measures what a probe costs on this machine, on a function of stepscope's own. */
#include "source/probing/probe_cost.h"

#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include "model/clock.h"

#ifdef __x86_64__
#define ROUNDS 5
#define CALLS 40

void probe_cost_push(void);
void probe_cost_ret(void);

__asm__(".pushsection .text\n"
	"probe_cost_push: push %rbx; pop %rbx; ret\n"
	"probe_cost_ret: ret\n"
	".popsection");

/* The first object is the program itself. */
static int to_file_offset(struct dl_phdr_info *object, size_t size, void *context)
{
	uint64_t *place = context, address = *place - object->dlpi_addr;

	(void)size;
	for (const ElfW(Phdr) *segment = object->dlpi_phdr;
	     segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz) {
			*place = address - segment->p_vaddr + segment->p_offset;
			return 1;
		}
	return -1;
}

/* The fastest round, since whatever else runs only adds. */
static int64_t time_calls(void (*function)(void))
{
	int64_t best_ns = INT64_MAX;

	for (int round = 0; round < ROUNDS; round++) {
		int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		for (int i = 0; i < CALLS; i++)
			function();

		int64_t took_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;

		if (took_ns < best_ns)
			best_ns = took_ns;
	}
	return best_ns / CALLS;
}

struct probe_cost probe_cost_measure(struct uprobe_programs programs, struct detacher *detacher)
{
	uint64_t offsets[] = { (uintptr_t)probe_cost_push, (uintptr_t)probe_cost_ret };
	uint64_t cookies[] = { 0, 0 };
	struct probe_cost cost = { 0 };

	if (dl_iterate_phdr(to_file_offset, &offsets[0]) < 0 ||
	    dl_iterate_phdr(to_file_offset, &offsets[1]) < 0)
		return cost;

	int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return cost;

	struct uprobes *uprobes = uprobes_attach(
		programs, &(struct uprobe_request){ fd, getpid(), getpid(), offsets, cookies, 2 });

	if (uprobes)
		cost = (struct probe_cost){ time_calls(probe_cost_push),
					    time_calls(probe_cost_ret) };
	detacher_add(detacher, uprobes);
	close(fd);
	return cost;
}
#else
struct probe_cost probe_cost_measure(struct uprobe_programs programs, struct detacher *detacher)
{
	(void)programs;
	(void)detacher;
	return (struct probe_cost){ 0 };
}
#endif
