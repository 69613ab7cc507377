/*
 * The kernel's fields that stepscope reads. Only names and kinds matter: CO-RE finds the offsets
 * in the running kernel. Fields that differ between kernels are in bpf/kernel.bpf.h.
 */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	int counter;
} atomic_t;

struct list_head {
	struct list_head *next;
};

struct rb_node {
	struct rb_node *rb_right;
	struct rb_node *rb_left;
};

struct rb_root {
	struct rb_node *rb_node;
};

struct rb_root_cached {
	struct rb_root rb_root;
};

#if defined(__TARGET_ARCH_x86)
struct pt_regs {
	unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	unsigned long orig_ax, ip, flags, sp;
};

struct thread_struct {
	unsigned long fsbase;
};

struct thread_info {
	__u32 status;
};
#elif defined(__TARGET_ARCH_arm64)
struct pt_regs {
	__u64 regs[31];
	__u64 sp, pc, pstate, orig_x0;
	__s32 syscallno;
};

struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
};

struct thread_info {
	unsigned long flags;
};
#else
#error "stepscope runs on x86-64 and arm64"
#endif

/* Tasks */

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct signal_struct {
	atomic_t live;
	unsigned int flags;
	struct task_struct *group_exec_task;
	struct list_head thread_head;
	struct {
	} stats_lock; /* a seqlock, which begins with its count */
	unsigned long min_flt, maj_flt;
};

struct cpumask {
	unsigned long bits[16];
};

typedef struct {
	unsigned long bits[16];
} nodemask_t;

struct mempolicy {
	unsigned short mode, flags;
	nodemask_t nodes;
};

struct sched_info {
	unsigned long long run_delay;
};

struct task_struct {
	struct sched_info sched_info; /* only with CONFIG_SCHED_INFO */
	struct thread_info thread_info;
	unsigned int __state;
	unsigned int on_cpu; /* a byte in later kernels; libbpf narrows only unsigned loads */
	unsigned int flags;
	struct cpumask cpus_mask;
	nodemask_t mems_allowed;     /* only with CONFIG_CPUSETS */
	struct mempolicy *mempolicy; /* only with CONFIG_NUMA */
	struct mm_struct *mm;
	int pid, tgid;
	struct task_struct *real_parent, *group_leader;
	struct pid *thread_pid;
	struct list_head thread_node;
	unsigned long min_flt, maj_flt;
	char comm[16];
	struct files_struct *files;
	struct bpf_local_storage *bpf_storage;
	struct signal_struct *signal;
	struct css_set *cgroups;
	struct thread_struct thread;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

struct bpf_iter__task_vma {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
	struct vm_area_struct *vma;
};

/* Samples of perf events */

struct perf_sample_data {
	__u64 sample_flags, addr;
};

struct bpf_perf_event_data_kern {
	struct pt_regs *regs;
	struct perf_sample_data *data;
};

/* Control groups */

struct cgroup_subsys_state {
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self; /* comes first in every kernel */
	struct kernfs_node *kn;
};

struct cgrp_cset_link {
	struct cgroup *cgrp;
	struct list_head cgrp_link;
};

struct css_set {
	struct list_head cgrp_links;
};

/* Files */

struct super_block {
	__u32 s_dev;
	unsigned long s_magic;
};

struct inode {
	unsigned short i_mode;
	struct super_block *i_sb;
	unsigned long i_ino;
	__u32 i_rdev;
	void *i_private;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	struct address_space *f_mapping;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct xarray {
	void *xa_head;
};

struct xa_node {
	void *slots[64];
};

struct address_space {
	struct xarray i_pages;
	struct inode *host;
	struct rb_root_cached i_mmap;
};

/* Memory */

enum special_kfunc_type {
	KF_bpf_rdonly_cast, /* from Linux 6.2 */
};

enum pageflags {
	PG_head,
	PG_swapbacked,
};

struct page {
	unsigned long flags;
};

struct folio {
	struct address_space *mapping;
	unsigned long index;
	unsigned long _flags_1;
};

struct rw_semaphore {
	struct {
		long long counter;
	} count;
};

struct mm_struct {
	struct rw_semaphore mmap_lock;
	struct {
	} * pgd;
	unsigned long start_code, start_data, start_brk, brk, start_stack;
};

struct vm_area_struct {
	unsigned long vm_start, vm_end;
	struct mm_struct *vm_mm;
	unsigned long vm_flags;
	unsigned long vm_pgoff;
	struct file *vm_file;
	struct anon_vma *anon_vma;
	struct mempolicy *vm_policy;
	struct {
		struct rb_node rb;
		unsigned long rb_subtree_last;
	} shared;
};

struct anon_vma {
	struct rb_root_cached rb_root;
};

struct anon_vma_chain {
	struct vm_area_struct *vma;
	struct rb_node rb;
	unsigned long rb_subtree_last;
};

enum migrate_reason {
	MR_COMPACTION,
	MR_MEMORY_FAILURE,
	MR_MEMORY_HOTPLUG,
	MR_SYSCALL,
	MR_MEMPOLICY_MBIND,
	MR_NUMA_MISPLACED,
	MR_CONTIG_RANGE,
	MR_LONGTERM_PIN,
	MR_DEMOTION,
};

struct collapse_control {
	__u32 node_load[1];
};

enum fault_flag {
	FAULT_FLAG_WRITE = 1,
};

struct vm_fault {
	struct vm_area_struct *vma;
	unsigned long address;
	enum fault_flag flags;
};

#pragma clang attribute pop
