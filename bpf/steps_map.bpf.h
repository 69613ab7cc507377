/* Each stepping process's state, by its key. The tracker owns this map, as it does all ss_ maps. */
#pragma once

#include "bpf/steps.h"
#include "bpf/target.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1); /* set by the loader */
	__type(key, __u32);
	__type(value, struct step_state);
} ss_steps SEC(".maps");
