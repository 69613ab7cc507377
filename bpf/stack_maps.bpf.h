/* The maps of all programs that take stacks. The tracker owns them, as it does all ss_ maps. */
#pragma once

#include "bpf/cpython.h"
#include "bpf/stack.h"
#include "bpf/target.bpf.h"

/* Set by the tracker. Without stacks, the verifier skips their code, which halves the load time. */
const volatile bool with_stacks SEC(".rodata.stacks");

#define RECENT_STACKS 16384

/* Apart from the main ring, so that copies of stacks never cost a count. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096); /* set by the loader */
} ss_stack_ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct stack_control);
} ss_stack_state SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, KNOWN_SETS);
	__type(key, __u32);
	__type(value, struct known_set);
} ss_stack_known SEC(".maps");

/* The latest copy for a path that is not known yet: half of the path's hash, and the ticket. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, RECENT_STACKS);
	__type(key, __u32);
	__type(value, __u64);
} ss_stack_recent SEC(".maps");

/* By the key of a process whose interpreter can be read. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1); /* set by the loader */
	__type(key, __u32);
	__type(value, struct python_process);
} ss_python SEC(".maps");
