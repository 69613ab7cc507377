/* Chooses, attaches and runs the programs of a BPF object. */
#pragma once

#include <bpf/libbpf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct dispatch;

/* How kernel functions are hooked. A program's name says which it needs: fentry_* or tp_*. */
enum method {
	METHOD_AUTO,
	METHOD_FENTRY,
	METHOD_TRACEPOINT,
};

const char *method_name(enum method method);

/* Whether the kernel forbids fentry as such, which is cheaper to ask than to learn from a source.
 */
bool fentry_is_forbidden(void);

/* Turns off the programs of the other method. */
void programs_choose(struct bpf_object *object, enum method method);

/*
 * Attaches the skeleton's kernel hooks in the order in which they are defined, and keeps the links
 * in it. Iterators, uprobes, programs that are run directly and those named later_* are left alone.
 * Those for system calls go to `dispatch`, unless that is NULL.
 */
int programs_attach(struct bpf_object_skeleton *skeleton, struct dispatch *dispatch);

/*
 * Loads a program that was left out when the skeleton was loaded, in a copy of the object that
 * shares all its maps. Returns that, or NULL with errno set.
 */
struct bpf_object *programs_load_late(const struct bpf_object_skeleton *skeleton, const char *name);

/* Runs a SEC("raw_tp") program once, in this thread. */
int program_run(struct bpf_program *program);

/* Hits that the kernel skipped because the program was running on that CPU already. */
uint64_t program_missed(const struct bpf_program *program);
uint64_t programs_missed(struct bpf_object *object);

/*
 * Runs an iterator over thread `tid`, or over all tasks if that is 0. With `output`, returns what
 * it wrote there, to free(). The result is the size of that, or a negative errno.
 */
ssize_t program_iterate(struct bpf_program *program, pid_t tid, void **output);
