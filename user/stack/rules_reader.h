/* In the inspector's child: turns libdw's call frame information into struct rules. */
#pragma once

#include <elfutils/libdw.h>

#include "probe/image.h"
#include "probe/packet.h"

/*
 * Writes kind, ends_call, return register, count, (operation, register, number)...
 * `frame` is NULL where the module has no rules for the address.
 */
void rules_reader_put(struct packet *packet, Dwarf_Frame *frame, struct image *image,
		      uint64_t address);
