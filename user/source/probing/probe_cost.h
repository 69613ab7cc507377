/* Measures what a probe costs on this machine, on a function of stepscope's own. */
#pragma once

#include "probe/uprobes.h"

/* CPU time per hit, without the program's work for a traced thread. 0 where it is unknown. */
struct probe_cost {
	int64_t emulated_ns; /* on an instruction such as push */
	int64_t stepped_ns;  /* on any other, such as ret */
};

/* Where it is unknown, that of a virtual machine, which is on the dear side. */
static inline int64_t probe_cost_of(struct probe_cost cost, bool is_stepped)
{
	if (!cost.stepped_ns)
		return is_stepped ? 12000 : 800;
	return is_stepped ? cost.stepped_ns : cost.emulated_ns;
}

/* Takes a few milliseconds. The probes come off in the detacher's time. */
struct probe_cost probe_cost_measure(struct uprobe_programs programs, struct detacher *detacher);
