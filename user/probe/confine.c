/* Drops the user, the capabilities and most system calls, and sets resource limits. */
#include "probe/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "model/alloc.h"

#define NOBODY 65534

#if defined(__x86_64__)
#define NATIVE_ARCH AUDIT_ARCH_X86_64
#else
#define NATIVE_ARCH AUDIT_ARCH_AARCH64
#endif

/* A sanitizer's shadow memory is terabytes of data, as the kernel counts. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define DATA_LIMIT RLIM_INFINITY
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define DATA_LIMIT RLIM_INFINITY
#endif
#endif
#ifndef DATA_LIMIT
#define DATA_LIMIT (1 << 30)
#endif

static void close_inherited(void)
{
	if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0) != 0)
		for (long fd = sysconf(_SC_OPEN_MAX); fd > STDERR_FILENO; fd--)
			close(fd);
}

/* RLIMIT_DATA, unlike RLIMIT_AS, leaves out the files that are mapped, which can be gigabytes. */
static bool set_limits(void)
{
	static const struct {
		int resource;
		rlim_t most;
	} limits[] = {
		{ RLIMIT_DATA, DATA_LIMIT }, { RLIMIT_CPU, CONFINE_CPU_SECONDS },
		{ RLIMIT_NOFILE, 32 },	     { RLIMIT_FSIZE, 0 },
		{ RLIMIT_CORE, 0 },	     { RLIMIT_NPROC, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		struct rlimit limit;

		getrlimit(limits[i].resource, &limit);
		if (limit.rlim_max > limits[i].most)
			limit.rlim_max = limits[i].most;
		limit.rlim_cur = limit.rlim_max;
		if (setrlimit(limits[i].resource, &limit) != 0)
			return false;
	}
	return true;
}

static bool become_nobody(void)
{
	return setgroups(0, NULL) == 0 && setresgid(NOBODY, NOBODY, NOBODY) == 0 &&
	       setresuid(NOBODY, NOBODY, NOBODY) == 0;
}

static bool drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capset, &header, none) == 0;
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ALLOW_IF(value)                                   \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1), \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define REQUIRE(value) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 1, 0), REFUSE
/* An error rather than death: C libraries and sanitizers try calls that they can do without. */
#define REFUSE BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)

static bool filter_system_calls(void)
{
	struct sock_filter filter[] = {
		LOAD(arch),
		REQUIRE(NATIVE_ARCH),
		LOAD(nr),
		ALLOW_IF(SYS_recvmsg),
		ALLOW_IF(SYS_sendmsg),
		ALLOW_IF(SYS_ppoll),
		ALLOW_IF(SYS_close),
		ALLOW_IF(SYS_fstat),
		ALLOW_IF(SYS_newfstatat),
		ALLOW_IF(SYS_pread64),
		ALLOW_IF(SYS_mmap),
		ALLOW_IF(SYS_munmap),
		ALLOW_IF(SYS_mremap),
		ALLOW_IF(SYS_mprotect),
		ALLOW_IF(SYS_madvise),
		ALLOW_IF(SYS_brk),
		ALLOW_IF(SYS_futex),
		ALLOW_IF(SYS_sysinfo), /* qsort() */
		ALLOW_IF(SYS_clock_gettime),
		ALLOW_IF(SYS_sigaltstack),
		ALLOW_IF(SYS_rt_sigreturn),
		ALLOW_IF(SYS_restart_syscall),
		ALLOW_IF(SYS_exit_group),
		REQUIRE(SYS_fcntl),
		LOAD(args[1]),
		ALLOW_IF(F_GETFD), /* elf_begin() */
		REFUSE,
	};
	struct sock_fprog program = { ARRAY_SIZE(filter), filter };

	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

bool confine_self(void)
{
	bool nobody;

	close_inherited();
	/* This ends at the last capability, or at once without CAP_SETPCAP. */
	for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0;)
		capability++;
	nobody = become_nobody();
	if (chdir("/") != 0 || !set_limits() || !drop_capabilities() ||
	    prctl(PR_SET_DUMPABLE, 0) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
		return false;
	/* A container may lack CAP_SETUID or the user, and a kernel seccomp; one of them must do.
	 */
	return filter_system_calls() || nobody;
}
