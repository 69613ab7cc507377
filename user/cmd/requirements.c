/* What tracing needs of this process and this kernel. */
#include "cmd/requirements.h"

#include <linux/capability.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "model/message.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

static bool is_privileged(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN);
}

/* PIDs from the kernel's filter are looked up in /proc, so the two must agree. */
static bool has_own_procfs(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

bool requirements_met(void)
{
	if (!is_privileged())
		message(geteuid() ? "tracing needs root; run it with sudo"
				  : "this root lacks CAP_SYS_ADMIN; run it on the host, or in a "
				    "privileged container");
	else if (access(KERNEL_BTF, R_OK) < 0)
		message("this kernel has no BTF (" KERNEL_BTF "); use one built with "
			"CONFIG_DEBUG_INFO_BTF=y, as distributions' are, and mount /sys");
	else if (!has_own_procfs())
		message("/proc belongs to another PID namespace; mount this one's there");
	else
		return true;
	return false;
}
