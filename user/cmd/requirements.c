/* What tracing needs of this process and this kernel. */
#include "cmd/requirements.h"

#include <linux/capability.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "model/message.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

bool requirements_has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

/* PIDs from the kernel's filter are looked up in /proc, so the two must agree. */
static bool has_own_procfs(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

const char *requirements_lacking_procfs(void)
{
	return has_own_procfs() ? NULL
				: "/proc belongs to another PID namespace; mount this one's there";
}

const char *requirements_lacking_btf(void)
{
	if (access(KERNEL_BTF, R_OK) == 0)
		return NULL;
	return "this kernel has no BTF (" KERNEL_BTF "); use one built with "
	       "CONFIG_DEBUG_INFO_BTF=y, as distributions' are, and mount /sys";
}

const char *requirements_lacking(void)
{
	if (!requirements_has_capability(CAP_SYS_ADMIN))
		return geteuid() ? "tracing needs root; run it with sudo"
				 : "this root lacks CAP_SYS_ADMIN; run it on the host, or in a "
				   "privileged container";
	return requirements_lacking_btf() ? requirements_lacking_btf()
					  : requirements_lacking_procfs();
}

bool requirements_met(void)
{
	const char *lack = requirements_lacking();

	if (lack)
		message("%s", lack);
	return !lack;
}
