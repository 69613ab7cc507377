/* Times each ioctl of the target, and notes its device and what a multiplexing command carries. */
#include "bpf/ioctl.h"
#include "bpf/journal.bpf.h"

#include <bpf/bpf_tracing.h>

#define NVIDIA_MAJOR 195
#define NV_RM_CONTROL 0x462a /* type and number */
#define NV_RM_ALLOC 0x462b
#define NV_XFER 0x46d3
#define NV_CONTROL_COMMAND_AT 8
#define NV_CONTROL_STATUS_AT 28
#define NV_ALLOC_CLASS_AT 12

#define ERESTARTSYS 512
#define ERESTART_RESTARTBLOCK 516
#define ENOIOCTLCMD 515

#define RDMA_VERBS_IOCTL 0xc0181b01
#define VERBS_ATTRIBUTES_AT 24
#define VERBS_ATTR_WRITE_CMD 2
#define VERBS_WRITE_COMMAND 0x80000000U

const volatile bool with_start_times;

struct call {
	__u64 start_ns; /* 0 outside a call */
	__u32 device, command;
	__u32 detail, flags;
};
_Static_assert(sizeof(struct call) <= sizeof(((struct traced_thread *)0)->ioctl), "fits");

static __always_inline enum descriptor_class classify(struct file *file, __u32 *device)
{
	if (!file)
		return DESCRIPTOR_INVALID;

	struct inode *inode = BPF_CORE_READ(file, f_inode);
	__u32 type = BPF_CORE_READ(inode, i_mode) & MODE_TYPE;

	if (type == MODE_CHAR || type == MODE_BLOCK) {
		*device = BPF_CORE_READ(inode, i_rdev);
		return type == MODE_CHAR ? DESCRIPTOR_CHAR : DESCRIPTOR_BLOCK;
	}
	if (type == MODE_SOCKET)
		return DESCRIPTOR_SOCKET;
	if (type == MODE_FIFO)
		return DESCRIPTOR_PIPE;
	if (!type || BPF_CORE_READ(inode, i_sb, s_magic) == ANON_INODE_FS_MAGIC)
		return DESCRIPTOR_ANON_INODE;
	return DESCRIPTOR_FILE;
}

static __always_inline bool is_nvidia(const struct call *call, __u16 type_and_number)
{
	return IOCTL_CLASS(call->flags) == DESCRIPTOR_CHAR &&
	       call->device >> KERNEL_MINOR_BITS == NVIDIA_MAJOR &&
	       (__u16)call->command == type_and_number;
}

static __always_inline bool read_verb(struct call *call, const char *argument)
{
	struct {
		__u16 length, object, method, attributes;
	} header;
	struct {
		__u16 id, length;
		__u32 unused;
		__u64 data;
	} first;

	if (bpf_probe_read_user(&header, sizeof(header), argument))
		return false;
	call->detail = header.object << 16 | header.method;
	/* Object 0, method 0 wraps a write command, which libibverbs puts in the first attribute.
	 */
	if (!call->detail && header.attributes &&
	    !bpf_probe_read_user(&first, sizeof(first), argument + VERBS_ATTRIBUTES_AT) &&
	    first.id == VERBS_ATTR_WRITE_CMD)
		call->detail = VERBS_WRITE_COMMAND | (first.data & 0xff);
	return true;
}

static __always_inline bool read_detail(struct call *call, const char *argument)
{
	if (call->command == RDMA_VERBS_IOCTL)
		return read_verb(call, argument);
	if (is_nvidia(call, NV_RM_CONTROL))
		argument += NV_CONTROL_COMMAND_AT;
	else if (is_nvidia(call, NV_RM_ALLOC))
		argument += NV_ALLOC_CLASS_AT;
	else if (!is_nvidia(call, NV_XFER))
		return false;
	return !bpf_probe_read_user(&call->detail, sizeof(call->detail), argument);
}

static __always_inline int ioctl_enter(struct pt_regs *regs)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct traced_thread *thread = thread_of(task);

	if (!thread || in_32bit_syscall(task))
		return 0;

	struct call *call = (struct call *)thread->ioctl;

	call->device = call->detail = 0;
	call->command = argument2(regs);
	call->flags = classify(file_of_descriptor(task, argument1(regs)), &call->device);
	if (read_detail(call, (const char *)argument3(regs)))
		call->flags |= IOCTL_HAS_DETAIL;
	call->start_ns = bpf_ktime_get_ns();
	return 0;
}

/* NVIDIA's driver returns 0 for a control that failed, and leaves a status in the argument. */
static __always_inline __u16 outcome_of(const struct call *call, struct pt_regs *regs, long result)
{
	__u32 status = 0;

	/* Whether the program will see EINTR or the call is restarted is not decided yet. */
	if (result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK && result != -ENOIOCTLCMD)
		return IOCTL_INTERRUPTED;
	if (is_nvidia(call, NV_RM_CONTROL))
		bpf_probe_read_user(&status, sizeof(status),
				    (const char *)argument3(regs) + NV_CONTROL_STATUS_AT);
	return is_error(result) || status ? IOCTL_FAILED : 0;
}

static __always_inline int ioctl_exit(struct pt_regs *regs, long result)
{
	struct traced_thread *thread = thread_of(bpf_get_current_task_btf());

	if (!thread)
		return 0;

	struct call *call = (struct call *)thread->ioctl;
	__u64 start_ns = call->start_ns;

	if (!start_ns)
		return 0;
	call->start_ns = 0;

	__u64 duration_ns = bpf_ktime_get_ns() - start_ns;
	struct traced_process *process = process_for(thread, UNIT_IOCTLS, 1);

	if (!process)
		return 0;

	struct journal_entry entry = {
		.unit = UNIT_IOCTLS,
		.flags = call->flags | outcome_of(call, regs, result),
		.count = 1,
		.epoch = process->epoch,
		.small = call->device,
		.first = (__u64)call->command << 32 | call->detail,
		.second = duration_ns,
	};

	journal_make_room(thread, 2);
	journal_write(thread, &entry);
	if (with_start_times)
		journal_write_values(thread, (__u64[VALUES_AN_ENTRY]){ start_ns }, 1);
	journal_publish(thread, 1);
	return 0;
}

/* Each exit is attached before its entry, so that no entry is paired with a later call's exit. */
SEC("fexit/" SYSCALL(ioctl))
int BPF_PROG(fentry_exit, struct pt_regs *regs, long result)
{
	return ioctl_exit(regs, result);
}

SEC("fentry/" SYSCALL(ioctl))
int BPF_PROG(fentry_enter, struct pt_regs *regs)
{
	return ioctl_enter(regs);
}

SEC("tp_btf/sys_exit")
int BPF_PROG(tp_ioctl_exit, struct pt_regs *regs, long result)
{
	return syscall_number(regs) == __NR_ioctl ? ioctl_exit(regs, result) : 0;
}

SEC("tp_btf/sys_enter")
int BPF_PROG(tp_ioctl_enter, struct pt_regs *regs, long number)
{
	return number == __NR_ioctl ? ioctl_enter(regs) : 0;
}
