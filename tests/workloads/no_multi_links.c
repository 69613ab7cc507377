/* Preloaded into stepscope, so that it finds no multi-uprobe links, as before Linux 6.10. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/bpf.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ATTACH_UPROBE_MULTI 48
#define ARGUMENTS 6

long syscall(long number, ...) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
	long (*next)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
	long words[ARGUMENTS];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < ARGUMENTS; i++)
		words[i] = va_arg(list, long);
	va_end(list);
	if (number == SYS_bpf && (int)words[0] == BPF_LINK_CREATE &&
	    ((union bpf_attr *)words[1])->link_create.attach_type == ATTACH_UPROBE_MULTI) {
		errno = EINVAL;
		return -1;
	}
	return next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
