/* Puts the sources' programs for system calls behind one hook. */
#include "probe/dispatch.h"

#include <bpf/bpf.h>
#include <string.h>

#include "probe/programs.h"

static const char *const sections[DISPATCH_SIDES] = { "tp_btf/sys_enter", "tp_btf/sys_exit" };

static enum dispatch_calls calls_of(const char *name)
{
	if (strstr(name, "tp_ioctl_") == name)
		return DISPATCH_IOCTL;
	return strstr(name, "tp_mmap_") == name ? DISPATCH_MMAP : DISPATCH_ALL;
}

/* Returns the slot, or -1. */
static int take_slot(struct dispatch_hook *hook, const char *owner, int program_fd)
{
	int slot = 0;

	while (slot < DISPATCH_SLOTS && hook->owners[slot])
		slot++;
	if (slot == DISPATCH_SLOTS)
		return -1;
	if (!*hook->link)
		*hook->link = bpf_program__attach(hook->program);
	if (!*hook->link ||
	    bpf_map_update_elem(bpf_map__fd(hook->programs), &slot, &program_fd, BPF_ANY))
		return -1;
	hook->owners[slot] = owner;
	return slot;
}

bool dispatch_add(struct dispatch *dispatch, const struct bpf_object_skeleton *skeleton,
		  const struct bpf_program *program)
{
	for (int side = 0; side < DISPATCH_SIDES; side++) {
		if (strcmp(bpf_program__section_name(program), sections[side]) != 0)
			continue;

		int slot =
			take_slot(&dispatch->hooks[side], skeleton->name, bpf_program__fd(program));

		if (slot >= 0)
			dispatch->routes->slots[side][calls_of(bpf_program__name(program))] |=
				1U << slot;
		return slot >= 0;
	}
	return false;
}

static bool belongs_to(const char *owner, const char *source)
{
	size_t length = strlen(source);

	return owner && strncmp(owner, source, length) == 0 && strcmp(owner + length, "_bpf") == 0;
}

void dispatch_remove(struct dispatch *dispatch, const char *source)
{
	for (int side = 0; side < DISPATCH_SIDES; side++) {
		struct dispatch_hook *hook = &dispatch->hooks[side];

		for (int slot = 0; slot < DISPATCH_SLOTS; slot++) {
			if (!belongs_to(hook->owners[slot], source))
				continue;
			for (int calls = 0; calls < DISPATCH_KINDS; calls++)
				dispatch->routes->slots[side][calls] &= ~(1U << slot);
			bpf_map_delete_elem(bpf_map__fd(hook->programs), &slot);
			hook->owners[slot] = NULL;
		}
	}
}

uint64_t dispatch_missed(const struct dispatch *dispatch, const char *source)
{
	uint64_t missed = 0;

	for (int side = 0; side < DISPATCH_SIDES; side++)
		for (int slot = 0; slot < DISPATCH_SLOTS; slot++)
			if (belongs_to(dispatch->hooks[side].owners[slot], source))
				missed += program_missed(dispatch->hooks[side].program);
	return missed;
}
