/* The privileges and the kernel's settings on which the sources depend. */
#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cmd/check_parts.h"
#include "cmd/requirements.h"
#include "model/alloc.h"
#include "output/screen.h"
#include "probe/uprobes.h"
#include "source/access/pmu.h"
#include "target/procfs.h"

#define NVIDIA_PARAMETERS "/proc/driver/nvidia/params"
#define NVIDIA_RESTRICTION "RmProfilingAdminOnly:"
#define UNTRIED "not tried, since this process cannot trace"

/* Beyond CAP_SYS_ADMIN, which stands in for CAP_BPF and CAP_PERFMON. */
static const struct {
	int number, substitute;
	const char *name, *purpose;
} capabilities[] = {
	{ CAP_SYS_PTRACE, CAP_SYS_PTRACE, "CAP_SYS_PTRACE", "other users' memory and ranks" },
	{ CAP_DAC_READ_SEARCH, CAP_DAC_OVERRIDE, "CAP_DAC_READ_SEARCH", "other users' files" },
	{ CAP_LEASE, CAP_LEASE, "CAP_LEASE", "guarding probed files against writers" },
	{ CAP_SYSLOG, CAP_SYSLOG, "CAP_SYSLOG", "page tables, for the access source" },
	{ CAP_SETUID, CAP_SETUID, "CAP_SETUID", "parsing files as nobody" },
	{ CAP_SETGID, CAP_SETGID, "CAP_SETGID", "parsing files in no group" },
	{ CAP_KILL, CAP_KILL, "CAP_KILL", "ending a parser that hangs" },
};

/* Returns 0 or an errno. */
static int read_setting(const char *name, long *value)
{
	char *text = procfs_read(NULL, "/proc/sys/kernel/%s", name);

	if (!text)
		return errno == ENOENT ? ENOENT : EACCES;
	*value = strtol(text, NULL, 10);
	free(text);
	return 0;
}

static bool in_user_namespace(void)
{
	char *map = procfs_read(NULL, "/proc/self/uid_map");
	bool inside = map && !strstr(map, " 4294967295");

	free(map);
	return inside;
}

static void check_privileges(json_t *section)
{
	bool is_admin = requirements_has_capability(CAP_SYS_ADMIN);
	json_t *missing = is_admin ? json_array() : json_pack("[s]", "CAP_SYS_ADMIN"), *item;
	char *text = is_admin ? NULL : alloc_string("CAP_SYS_ADMIN (all tracing)");

	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		if (requirements_has_capability(capabilities[i].number) ||
		    requirements_has_capability(capabilities[i].substitute))
			continue;
		screen_list(&text, ", ", "%s (%s)", capabilities[i].name, capabilities[i].purpose);
		json_array_append_new(missing, json_string(capabilities[i].name));
	}
	if (!is_admin && geteuid())
		item = checklist_add(section, "privileges", CHECK_FAILED,
				     "user %u lacks CAP_SYS_ADMIN, and can record only the node's "
				     "counters; run it with sudo",
				     geteuid());
	else if (in_user_namespace())
		item = checklist_add(
			section, "privileges", CHECK_FAILED,
			"capabilities within a user namespace do not allow tracing; run "
			"it on the host, or in a privileged container that is not rootless");
	else if (text)
		item = checklist_add(
			section, "privileges", is_admin ? CHECK_LIMITED : CHECK_FAILED,
			"lacks %s; grant that with --cap-add, a pod's securityContext or "
			"a unit's CapabilityBoundingSet",
			text);
	else
		item = checklist_add(section, "privileges", CHECK_OK,
				     "every capability that is used");
	json_object_set_new(item, "missing", missing);
	free(text);
}

/* A vendor's kernel may have the features under an older number, so the trial has the last word. */
static void check_kernel(json_t *section, const struct trial *trial)
{
	struct utsname system;
	char *rest;

	uname(&system);

	long major = strtol(system.release, &rest, 10), minor = strtol(rest + !!*rest, NULL, 10);

	if (major > 6 || (major == 6 && minor >= 1))
		checklist_add(section, "kernel", CHECK_OK, "Linux %s on %s", system.release,
			      system.machine);
	else
		checklist_add(section, "kernel", trial->loaded ? CHECK_LIMITED : CHECK_FAILED,
			      "Linux %s is older than any that is supported; boot 6.1 or later",
			      system.release);
}

static void check_requirement(json_t *section, const char *name, const char *lack, const char *fine)
{
	checklist_add(section, name, lack ? CHECK_FAILED : CHECK_OK, "%s", lack ? lack : fine);
}

static void check_lockdown(json_t *section, const struct trial *trial)
{
	char *modes = procfs_read(NULL, "/sys/kernel/security/lockdown");

	if (modes && strstr(modes, "[confidentiality]"))
		checklist_add(section, "lockdown", CHECK_FAILED,
			      "confidentiality, which keeps BPF from reading the kernel; boot with "
			      "lockdown=integrity, or without the Secure Boot policy that sets it");
	else if (modes)
		checklist_add(section, "lockdown", CHECK_OK,
			      strstr(modes, "[integrity]") ? "integrity, which allows tracing"
							   : "none");
	else if (trial->loaded)
		checklist_add(section, "lockdown", CHECK_OK, "none that hinders tracing");
	else if (errno == ENOENT && access("/sys/kernel/security/lsm", F_OK) == 0)
		checklist_add(section, "lockdown", CHECK_OK, "not in this kernel");
	else
		checklist_add(
			section, "lockdown", CHECK_UNKNOWN,
			"/sys/kernel/security/lockdown cannot be read; mount securityfs there");
	free(modes);
}

static void check_fentry(json_t *section, const struct trial *trial)
{
	bool forbidden = trial->loaded && fentry_is_forbidden();

	if (forbidden || trial->by_tracepoint)
		checklist_add(
			section, "fentry", CHECK_LIMITED,
			"%s, so tracepoints are used, which miss private hugetlb pages and what "
			"else the sources list below, and add about 150 ns to every system call; "
			"%s",
			forbidden	   ? "this kernel forbids it"
			: trial->by_fentry ? "refused for some sources"
					   : "refused",
			forbidden ? "only another kernel, or its security policy, changes that"
				  : "it takes CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS and "
				    "kernel.ftrace_enabled=1, and --verbose shows the reason");
	else if (trial->by_fentry)
		checklist_add(section, "fentry", CHECK_OK, "in use");
	else
		checklist_add(section, "fentry", CHECK_UNKNOWN, "%s",
			      trial->loaded ? "none of these sources shows it" : UNTRIED);
}

static void check_bpf(json_t *section, const struct trial *trial)
{
	if (trial->loaded || trial->refusal)
		check_requirement(section, "bpf", trial->refusal, "programs load and attach");
	else
		checklist_add(section, "bpf", CHECK_UNKNOWN, UNTRIED);
	check_fentry(section, trial);
	if (!trial->loaded)
		checklist_add(section, "multi_uprobe", CHECK_UNKNOWN, UNTRIED);
	else if (uprobes_have_multi_links())
		checklist_add(section, "multi_uprobe", CHECK_OK, "one link holds a file's probes");
	else
		checklist_add(section, "multi_uprobe", CHECK_LIMITED,
			      "each probe takes a perf event, which is slower to set and remove; "
			      "Linux 6.10 or later has multi-uprobe links");
}

static void check_paranoia(json_t *section)
{
	long level;
	int error = read_setting("perf_event_paranoid", &level);

	if (error)
		checklist_add(
			section, "perf_events", error == ENOENT ? CHECK_FAILED : CHECK_UNKNOWN,
			"kernel.perf_event_paranoid cannot be read; probes and counters need a "
			"kernel with CONFIG_PERF_EVENTS=y, and /proc/sys");
	else if (level <= 2)
		checklist_add(section, "perf_events", CHECK_OK,
			      "perf_event_paranoid is %ld, which does not limit root", level);
	else
		checklist_add_command(
			checklist_add(
				section, "perf_events", CHECK_LIMITED,
				"perf_event_paranoid is %ld, which does not limit root, but may "
				"refuse the profilers that users run; to allow those, run",
				level),
			"sysctl kernel.perf_event_paranoid=2");
}

static void check_pointers(json_t *section)
{
	long level;

	if (read_setting("kptr_restrict", &level))
		checklist_add(section, "kptr_restrict", CHECK_UNKNOWN, "it cannot be read");
	else if (level < 2)
		checklist_add(section, "kptr_restrict", CHECK_OK, "%ld, which does not limit root",
			      level);
	else
		checklist_add_command(
			checklist_add(
				section, "kptr_restrict", CHECK_LIMITED,
				"%ld, so the access source cannot read page tables, as it must "
				"with the PMU or without fentry; run",
				level),
			"sysctl kernel.kptr_restrict=1");
}

static void check_balancing(json_t *section)
{
	struct nodes nodes = { 0 };
	long mode = 0;
	int error = read_setting("numa_balancing", &mode);

	nodes_read(&nodes);
	if (nodes.count < 2)
		checklist_add(section, "numa_balancing", CHECK_OFF, "of no use with one node");
	else if (error)
		checklist_add(section, "numa_balancing", CHECK_OFF,
			      "not in this kernel; it takes CONFIG_NUMA_BALANCING=y");
	else if (mode)
		checklist_add(section, "numa_balancing", CHECK_OK,
			      "%ld: its faults show accesses, and it may move the job's pages",
			      mode);
	else
		checklist_add_command(checklist_add(section, "numa_balancing", CHECK_OFF,
						    "0, so no faults show accesses; if the job's "
						    "pages may be moved, run"),
				      "sysctl kernel.numa_balancing=1");
	nodes_clear(&nodes);
}

static void check_pmu(json_t *section)
{
	struct perf_counter *cycles = perf_counter_open(COUNTER_CYCLES, 0);
	bool is_denied = !cycles && (errno == EACCES || errno == EPERM);
	struct pmus pmus = pmus_find(PMU_FOLDER);

	if (perf_counter_absence())
		checklist_add(section, "pmu", CHECK_OFF, "%s", perf_counter_absence());
	else if (is_denied)
		checklist_add(section, "pmu", CHECK_UNKNOWN,
			      "this process may not open its counters");
	else if (!cycles)
		checklist_add(
			section, "pmu", CHECK_OFF,
			"none, so steps have no cycles or instructions; a VM must be given one "
			"(-cpu host in QEMU, or an instance type that has it)");
	else if (!pmus.count)
		checklist_add(
			section, "pmu", CHECK_LIMITED,
			"counts cycles, but samples no memory; --access pmu needs Intel's PEBS "
			"or AMD's IBS, which a VM must be given");
	else
		checklist_add(section, "pmu", CHECK_OK,
			      "counts cycles, and %s offers samples for --access pmu",
			      pmus.items[0].name);
	pmus_clear(&pmus);
	perf_counter_close(cycles);
}

static void check_nvidia(json_t *section)
{
	char *parameters = procfs_read(NULL, NVIDIA_PARAMETERS);
	const char *line = parameters ? strstr(parameters, NVIDIA_RESTRICTION) : NULL;

	if (!parameters && errno == ENOENT)
		checklist_add(section, "gpu_profiling", CHECK_OFF, "NVIDIA's driver is not loaded");
	else if (!line)
		checklist_add(section, "gpu_profiling", CHECK_UNKNOWN,
			      NVIDIA_PARAMETERS " does not say whether it is restricted");
	else if (!strtol(line + strlen(NVIDIA_RESTRICTION), NULL, 10))
		checklist_add(section, "gpu_profiling", CHECK_OK,
			      "NVIDIA's performance counters are open to all users");
	else
		checklist_add_command(
			checklist_add(
				section, "gpu_profiling", CHECK_LIMITED,
				"RmProfilingAdminOnly is 1, so Nsight, CUPTI and DCGM's profiling "
				"fail with ERR_NVGPUCTRPERM without CAP_SYS_ADMIN; run them as "
				"root, or put this line in /etc/modprobe.d/nvidia-profiling.conf, "
				"rebuild the initramfs and reboot"),
			"options nvidia NVreg_RestrictProfilingToAdminUsers=0");
	free(parameters);
}

void check_system(struct checklist *list, const struct trial *trial, bool for_tracing)
{
	json_t *section = list->system;

	if (for_tracing) {
		check_privileges(section);
		check_kernel(section, trial);
		check_requirement(section, "btf", requirements_lacking_btf(), "the kernel has it");
		check_requirement(section, "procfs", requirements_lacking_procfs(),
				  procfs_in_pid_namespace()
					  ? "of a PID namespace, outside which nothing is seen"
					  : "shows the host's processes");
		check_lockdown(section, trial);
		check_bpf(section, trial);
		check_paranoia(section);
		check_pointers(section);
		check_balancing(section);
		check_pmu(section);
	}
	check_nvidia(section);
}
