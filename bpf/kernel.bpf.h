/* The kernel's constants, and one accessor for each thing that differs between kernels. */
#pragma once

#include "vmlinux/vmlinux.h"

#include <asm/unistd.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <linux/magic.h>
#include <linux/mman.h>

#define PF_EXITING 0x00000004
#define PF_KTHREAD 0x00200000
#define TASK_NEW 0x0800
#define SIGNAL_GROUP_EXIT 0x00000004
#define VM_WRITE 0x00000002
#define VM_EXEC 0x00000004
#define VM_SHARED 0x00000008
#define VM_GROWSDOWN 0x00000100
#define GFP_HIGHMEM 0x02
#define MAPPING_ANON 1UL /* the low bits of folio->mapping */
#define MAPPING_FLAGS 3UL
#define MODE_TYPE 0170000
#define MODE_FIFO 0010000
#define MODE_CHAR 0020000
#define MODE_BLOCK 0060000
#define MODE_SOCKET 0140000
#define KERNEL_MINOR_BITS 20
#define EBUSY 16
#define ENOSYS 38
#define MAX_ERRNO 4095

#define READ_ONCE(x) (*(volatile typeof(x) *)&(x))
#define WRITE_ONCE(x, value) (*(volatile typeof(x) *)&(x) = (value))
/* Stops the compiler from dropping or moving a test that the verifier needs. */
#define opaque(variable) asm volatile("" : "+r"(variable))
/*
 * The verifier checks a static function anew on each path to it, but a global one once, for any
 * arguments. So such a function must test its pointers, which may lead to any memory of their size.
 */
#define __verified_once __noinline
#define is_error(result) ((unsigned long)(result) >= (unsigned long)-MAX_ERRNO)
#define field_offset(type, field) __builtin_preserve_field_info(((type *)0)->field, 0)
#define owner_of(pointer, type, field) ((type *)((char *)(pointer)-field_offset(type, field)))

#if defined(__TARGET_ARCH_x86)
#define SYSCALL(name) "__x64_sys_" #name
#define syscall_number(regs) ((long)(regs)->orig_ax)
#define argument1(regs) ((regs)->di)
#define argument2(regs) ((regs)->si)
#define argument3(regs) ((regs)->dx)
#define argument4(regs) ((regs)->r10)
#define argument5(regs) ((regs)->r8)
#define function_argument4(regs) ((regs)->cx)
#define instruction_pointer(regs) ((regs)->ip)
#define stack_pointer(regs) ((regs)->sp)
#define status_flags(regs) ((regs)->flags)
#define return_value(regs) ((regs)->ax)
#define link_register(regs) 0
#define thread_pointer(task) ((task)->thread.fsbase)
#define copy_dwarf_registers(to, r)                                                      \
	((to)[0] = (r)->ax, (to)[1] = (r)->dx, (to)[2] = (r)->cx, (to)[3] = (r)->bx,     \
	 (to)[4] = (r)->si, (to)[5] = (r)->di, (to)[6] = (r)->bp, (to)[7] = (r)->sp,     \
	 (to)[8] = (r)->r8, (to)[9] = (r)->r9, (to)[10] = (r)->r10, (to)[11] = (r)->r11, \
	 (to)[12] = (r)->r12, (to)[13] = (r)->r13, (to)[14] = (r)->r14, (to)[15] = (r)->r15)
#define PHYSICAL_BITS 46
#define REGISTER_ARGUMENTS 6
#define stack_argument_offset(number) (8 * ((number)-6)) /* past the return address */
#define copy_call_arguments(to, regs)                                                            \
	((to)[0] = (regs)->di, (to)[1] = (regs)->si, (to)[2] = (regs)->dx, (to)[3] = (regs)->cx, \
	 (to)[4] = (regs)->r8, (to)[5] = (regs)->r9)
#define in_32bit_syscall(task) ((task)->thread_info.status & 0x0002) /* TS_COMPAT */
/* x86 keeps stores in order, and loads in order. */
#define order_memory(word) asm volatile("" ::: "memory")
#else
#define SYSCALL(name) "__arm64_sys_" #name
#define syscall_number(r) ((long)(r)->syscallno)
#define argument1(r) ((r)->orig_x0)
#define argument2(r) ((r)->regs[1])
#define argument3(r) ((r)->regs[2])
#define argument4(r) ((r)->regs[3])
#define argument5(r) ((r)->regs[4])
#define function_argument4 argument4
#define instruction_pointer(r) ((r)->pc)
#define stack_pointer(r) ((r)->sp)
#define status_flags(r) ((r)->pstate)
#define return_value(r) ((r)->regs[0])
#define link_register(r) ((r)->regs[30])
#define thread_pointer(task) ((task)->thread.uw.tp_value)
#define copy_dwarf_registers(to, r) bpf_probe_read_kernel(to, 256, (r)->regs) /* sp follows x30 */
#define PHYSICAL_BITS 48
#define REGISTER_ARGUMENTS 8
#define stack_argument_offset(number) (8 * ((number)-9))
/* By loads, so that the array can stay off the stack. */
#define copy_call_arguments(to, r)                                               \
	((to)[0] = (r)->regs[0], (to)[1] = (r)->regs[1], (to)[2] = (r)->regs[2], \
	 (to)[3] = (r)->regs[3], (to)[4] = (r)->regs[4], (to)[5] = (r)->regs[5], \
	 (to)[6] = (r)->regs[6], (to)[7] = (r)->regs[7])
#define in_32bit_syscall(task) ((task)->thread_info.flags & (1 << 22)) /* TIF_32BIT */
/* BPF has no fence, but an atomic that returns a value is one. */
#define order_memory(word) ((void)__sync_val_compare_and_swap(word, 0, 0))
#endif

static __always_inline __u64 read_word(const void *address)
{
	__u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), address);
	return word;
}

extern void *bpf_rdonly_cast(const void *object, __u32 type) __ksym __weak;

static __always_inline bool can_load_words(void)
{
	return bpf_core_enum_value_exists(enum special_kfunc_type, KF_bpf_rdonly_cast);
}

/*
 * read_word() for hot paths. The cast is no call, and makes the load safe. Any struct that begins
 * with a plain word would serve; a pointer's low bits would be hidden by the verifier.
 */
static __always_inline __u64 load_word(const void *address)
{
	if (!can_load_words())
		return read_word(address);

	__u64 word = *(__u64 *)bpf_rdonly_cast(address, bpf_core_type_id_kernel(struct pt_regs));

	opaque(word); /* or the compiler makes one instruction of the two kinds of load */
	return word;
}

/* A page's flags are its first word, whatever their type is called (memdesc_flags_t from 6.18). */
#define page_flags(page) (*(unsigned long *)(page))
#define page_flag(name) (1UL << bpf_core_enum_value(enum pageflags, name))

/* Up to 6.1, the order is in the second page; from 6.2 to 6.5 the folio names that byte. */
struct page___6_1 {
	unsigned long compound_head;
	unsigned char compound_order;
} __attribute__((preserve_access_index));

struct folio___6_2 {
	unsigned char _folio_order;
} __attribute__((preserve_access_index));

static __always_inline __u32 folio_order(const void *folio, unsigned long flags)
{
	if (!(flags & page_flag(PG_head)))
		return 0;
	if (bpf_core_field_exists(((struct folio___6_2 *)0)->_folio_order))
		return BPF_CORE_READ((struct folio___6_2 *)folio, _folio_order);
	if (bpf_core_field_exists(((struct page___6_1 *)0)->compound_order)) {
		const struct page___6_1 *second = folio + bpf_core_type_size(struct page);

		return BPF_CORE_READ(second, compound_order);
	}
	return BPF_CORE_READ((struct folio *)folio, _flags_1) & 0xff;
}

/* Where the kernel gives an order with a page, 6.1 gives 0 for all but a folio's first. */
static __always_inline __u64 folio_of_page(__u64 page)
{
	const struct page___6_1 *old = (const void *)page;
	__u64 head =
		bpf_core_field_exists(old->compound_head) ? BPF_CORE_READ(old, compound_head) : 0;

	return head & 1 ? head - 1 : page;
}

/* Linux 7.3 indexes a mapping's anonymous pages apart from its file's. */
struct vm_area_struct___7_3 {
	unsigned int __vm_anon_pgoff_lo, __vm_anon_pgoff_hi;
} __attribute__((preserve_access_index));

static __always_inline __u64 vma_first_index(const struct vm_area_struct *vma, bool anonymous)
{
	const struct vm_area_struct___7_3 *split = (const void *)vma;

	if (anonymous && bpf_core_field_exists(split->__vm_anon_pgoff_lo))
		return (__u64)BPF_CORE_READ(split, __vm_anon_pgoff_hi) << 32 |
		       BPF_CORE_READ(split, __vm_anon_pgoff_lo);
	return BPF_CORE_READ(vma, vm_pgoff);
}

/* The open file behind a descriptor of the current task, or NULL. */
static __always_inline struct file *file_of_descriptor(struct task_struct *task, __u32 fd)
{
	struct fdtable *table = task->files->fdt;

	return fd < table->max_fds ? (struct file *)read_word(table->fd + fd) : NULL;
}
