/* Finds the places for a function's probes, and keeps what is learnt of a file between functions.
 */
#include "probe/sites.h"

#include <stdlib.h>

#include "model/alloc.h"
#include "probe/site_entry.h"
#include "probe/site_exits.h"

struct site_finder {
	struct code_map map;
	bool decodes;
	struct noreturn *noreturn;
	struct incoming *incoming;
};

struct site_finder *site_finder_new(const struct elf_file *file, const struct elf_file *names)
{
	struct site_finder *finder = alloc_zeroed(1, sizeof(*finder));

	finder->decodes = code_map_init(&finder->map, file, names);
	if (finder->decodes) {
		finder->noreturn = noreturn_new(&finder->map);
		finder->incoming = incoming_new(&finder->map);
	}
	return finder;
}

void site_finder_free(struct site_finder *finder)
{
	if (!finder)
		return;
	incoming_free(finder->incoming);
	noreturn_free(finder->noreturn);
	code_map_clear(&finder->map);
	free(finder);
}

void sites_find(struct site_finder *finder, uint64_t address, uint64_t size, bool with_exits,
		struct function_sites *sites)
{
	struct flow flow;

	*sites = (struct function_sites){
		.entry_offset = image_offset(&finder->map.image, address),
		.refusal = with_exits ? SITES_OTHER_MACHINE : SITES_NOT_ASKED,
	};
	if (!finder->decodes)
		return;
	flow_trace(&flow, &finder->map, finder->noreturn,
		   (struct extent){ address, address + size });
	if (flow.node_count > FLOW_ENTRY) {
		if (with_exits)
			sites->refusal = site_entry_moves_stack(&flow)
						 ? SITES_MOVING_STACK
						 : site_exits_list(&flow, finder->incoming, sites);
		site_entry_choose(&flow, finder->incoming, sites);
	} else if (with_exits) {
		sites->refusal = SITES_UNDECODABLE;
	}
	flow_clear(&flow);
}

bool sites_allow_return(struct site_finder *finder, const struct elf_file *file, uint64_t offset)
{
	uint64_t address = 0;
	struct extent extent;
	struct flow caller;

	for (const Elf64_Phdr *segment = file->segments;
	     segment < file->segments + file->segment_count; segment++)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    offset - segment->p_offset < segment->p_filesz)
			address = segment->p_vaddr + (offset - segment->p_offset);
	if (!finder->decodes || !address || !code_map_extent(&finder->map, address - 1, &extent))
		return false;
	flow_trace(&caller, &finder->map, finder->noreturn, extent);

	bool allowed = site_follows_call(&caller, address);

	flow_clear(&caller);
	return allowed;
}

void function_sites_clear(struct function_sites *sites)
{
	free(sites->exits);
	*sites = (struct function_sites){ 0 };
}

const char *sites_refusal_text(enum sites_refusal refusal)
{
	static const char *const texts[SITES_REFUSAL_COUNT] = {
		[SITES_PROVED] = "they can",
		[SITES_NOT_ASKED] = "they were not looked for",
		[SITES_UNDECODABLE] = "part of its code cannot be decoded",
		[SITES_UNKNOWN_JUMP] = "it has a jump whose targets are unknown",
		[SITES_LOOP_AT_ENTRY] = "a loop leads back to its first instruction",
		[SITES_MOVING_STACK] = "its stack can move, as in Go",
		[SITES_NO_EXIT] = "it never returns",
		[SITES_TOO_LARGE] = "it is too large",
		[SITES_OTHER_MACHINE] = "only x86-64 code is decoded",
	};

	return texts[refusal];
}
