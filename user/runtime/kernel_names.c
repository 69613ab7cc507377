/* The names behind the handles by which a process launches its kernels. */
#include "runtime/kernel_names.h"

#include <string.h>

#define STUB_PREFIX "__device_stub__"
#define MAX_SYMBOL 16384
#define CHUNK 256 /* divides every page size */

struct kernel {
	const char *name;
	uint64_t symbol_address; /* not read yet */
};

static const char kernels;

static const char *readable(struct subject *subject, const char *symbol)
{
	const char *name = subject_demangle(subject, symbol);

	return name ? name : subject_keep(subject, symbol);
}

static const char *read_symbol(struct subject *subject, uint64_t address)
{
	char symbol[MAX_SYMBOL];

	for (size_t done = 0, size; done + CHUNK <= sizeof(symbol); done += size) {
		size = CHUNK - (address + done) % CHUNK;
		if (!subject_read(subject, address + done, symbol + done, size))
			break;
		if (memchr(symbol + done, 0, size))
			return symbol[0] ? readable(subject, symbol) : NULL;
	}
	return NULL;
}

/* Clang puts the prefix before the kernel's own name, and nvcc before its mangled one. */
static const char *name_within(struct subject *subject, const char *stub)
{
	const char *prefix = stub ? strstr(stub, STUB_PREFIX) : NULL;

	if (!prefix)
		return NULL;

	const char *rest = prefix + strlen(STUB_PREFIX);

	if (prefix == stub && rest[0] == 'Z') {
		const char *symbol =
			subject_printf(subject, "_%.*s", (int)strcspn(rest, "("), rest);
		const char *name = subject_demangle(subject, symbol);

		if (name && name != symbol)
			return name;
	}
	return subject_printf(subject, "%.*s%s", (int)(prefix - stub), stub, rest);
}

static const char *name_at(struct subject *subject, uint64_t address, bool stubs_only)
{
	static const char tables[2];
	const char **known = subject_memo(subject, &tables[stubs_only], address, 0);

	if (known)
		return *known;

	const char *function = subject_function_at(subject, address);
	const char *name = name_within(subject, function);

	if (!name && !stubs_only)
		name = function;
	*(const char **)subject_memo(subject, &tables[stubs_only], address, sizeof(name)) = name;
	return name;
}

const char *kernel_name_of_stub(struct subject *subject, uint64_t address)
{
	return name_at(subject, address, true);
}

const char *kernel_name(struct subject *subject, uint64_t handle)
{
	struct kernel *kernel = subject_memo(subject, &kernels, handle, 0);

	if (kernel && kernel->symbol_address)
		*kernel = (struct kernel){ .name = read_symbol(subject, kernel->symbol_address) };
	return kernel && kernel->name ? kernel->name : name_at(subject, handle, false);
}

static void set(struct subject *subject, uint64_t handle, struct kernel kernel)
{
	*(struct kernel *)subject_memo(subject, &kernels, handle, sizeof(kernel)) = kernel;
}

void kernel_set_name(struct subject *subject, uint64_t handle, const char *symbol)
{
	set(subject, handle, (struct kernel){ .name = readable(subject, symbol) });
}

void kernel_set_alias(struct subject *subject, uint64_t handle, uint64_t original)
{
	set(subject, handle, (struct kernel){ .name = kernel_name(subject, original) });
}

/* A framework registers tens of thousands of kernels and launches few, so the name can wait. */
void kernel_register(struct subject *subject, uint64_t stub, uint64_t symbol_address)
{
	set(subject, stub, (struct kernel){ .symbol_address = symbol_address });
}
