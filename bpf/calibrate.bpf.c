/* Shows the loader the flags of a page that it has just placed on a known node. */
#include "bpf/kernel.bpf.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

__u64 flags_seen;
static __u64 loader;

SEC("raw_tp")
int locate_self(void *ctx)
{
	loader = bpf_get_current_pid_tgid();
	return 0;
}

SEC("tp_btf/mm_page_alloc")
int on_page_alloc(__u64 *ctx)
{
	void *page = (void *)ctx[0];

	if (page && ctx[2] & GFP_HIGHMEM && bpf_get_current_pid_tgid() == loader)
		flags_seen = page_flags(page);
	return 0;
}
