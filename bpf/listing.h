/* The end of what an iterator over one thread's mappings writes. */
#pragma once

#ifdef __bpf__
#include "bpf/kernel.bpf.h"
#endif

/*
 * Such an iterator never reports its end once it has been paused: each further read goes on from
 * the last pause again. No record ends with this word, which is no address and no UTF-8.
 */
#define LISTING_END 0xfefdfcfbfaf9f8ffULL

#ifdef __bpf__
static __always_inline int listing_end(struct bpf_iter_meta *meta)
{
	__u64 end = LISTING_END;

	bpf_seq_write(meta->seq, &end, sizeof(end));
	return 0;
}
#endif
