/*
 * Finds the direct jumps and calls that lead to an address. Decoding a large library takes many
 * seconds, so every byte is tried as an opcode instead, which finds too many but misses none.
 */
#include "probe/incoming.h"

#include <stdlib.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "model/alloc.h"

#define BLOCK 64
#define CALL_BUCKETS 65521
#define OPCODE_CALL 0xe8
#define OPCODE_JUMP 0xe9

struct call {
	uint32_t place, target; /* from `start` */
	uint32_t next;		/* its number plus 1 */
};

struct incoming {
	struct code_map *map;
	uint64_t start, size; /* of the span of all executable segments; 0 if it is too wide */
	uint8_t *targets;     /* a bit for each byte */
	uint32_t *buckets;
	struct call *calls;
	size_t call_count, call_capacity;
};

static bool is_code(const Elf64_Phdr *segment)
{
	return segment->p_type == PT_LOAD && (segment->p_flags & PF_X) && segment->p_filesz > 0;
}

struct incoming *incoming_new(struct code_map *map)
{
	struct incoming *incoming = alloc_zeroed(1, sizeof(*incoming));
	const struct elf_file *file = map->image.file;
	uint64_t start = UINT64_MAX, end = 0;

	for (const Elf64_Phdr *segment = file->segments;
	     segment < file->segments + file->segment_count; segment++) {
		if (!is_code(segment))
			continue;
		if (segment->p_vaddr < start)
			start = segment->p_vaddr;
		if (segment->p_vaddr + segment->p_filesz > end)
			end = segment->p_vaddr + segment->p_filesz;
	}
	incoming->map = map;
	incoming->start = start;
	incoming->size = start < end && end - start <= INT32_MAX ? end - start : 0;
	return incoming;
}

void incoming_free(struct incoming *incoming)
{
	if (!incoming)
		return;
	free(incoming->targets);
	free(incoming->buckets);
	free(incoming->calls);
	free(incoming);
}

/* A bit for each of `count` bytes that can be the last before a 32-bit displacement. Reads
 * bytes[-1]. */
static uint64_t find_opcodes(const uint8_t *bytes, size_t count, bool calls_only)
{
	uint64_t found = 0;
	size_t i = 0;

#ifdef __SSE2__
	for (; i + 16 <= count; i += 16) {
		__m128i here = _mm_loadu_si128((const __m128i *)(bytes + i));
		__m128i before = _mm_loadu_si128((const __m128i *)(bytes + i - 1));
		__m128i hits = _mm_cmpeq_epi8(here, _mm_set1_epi8((char)OPCODE_CALL));

		if (!calls_only)
			hits |= _mm_cmpeq_epi8(here, _mm_set1_epi8((char)OPCODE_JUMP)) |
				(_mm_cmpeq_epi8(before, _mm_set1_epi8(0x0f)) &
				 _mm_cmpeq_epi8(here & _mm_set1_epi8((char)0xf0),
						_mm_set1_epi8((char)0x80)));
		found |= (uint64_t)_mm_movemask_epi8(hits) << i;
	}
#endif
	for (; i < count; i++)
		if (bytes[i] == OPCODE_CALL ||
		    (!calls_only && (bytes[i] == OPCODE_JUMP ||
				     (*(bytes + i - 1) == 0x0f && (bytes[i] & 0xf0) == 0x80))))
			found |= 1ULL << i;
	return found;
}

static inline void note(struct incoming *incoming, const struct cursor *code, uint64_t at,
			bool calls_only)
{
	uint64_t place = code->address + at - incoming->start, target;
	uint32_t *bucket;
	int32_t distance;

	memcpy(&distance, code->bytes + at + 1, sizeof(distance));
	target = place + 5 + distance;
	if (target >= incoming->size)
		return;
	if (!calls_only) {
		incoming->targets[target / 8] |= 1U << target % 8;
		return;
	}
	bucket = &incoming->buckets[target % CALL_BUCKETS];
	*ARRAY_PUSH(incoming->calls, incoming->call_count, incoming->call_capacity) =
		(struct call){ place, target, *bucket };
	*bucket = incoming->call_count;
}

static void scan(struct incoming *incoming, bool calls_only)
{
	const struct elf_file *file = incoming->map->image.file;

	for (size_t i = 0; i < file->segment_count; i++) {
		struct cursor code;
		uint64_t end;

		if (!is_code(&file->segments[i]))
			continue;
		code = image_code(&incoming->map->image, file->segments[i].p_vaddr);
		if (code.left < 5)
			continue;
		end = code.left - 4;
		if (code.bytes[0] == OPCODE_CALL || (!calls_only && code.bytes[0] == OPCODE_JUMP))
			note(incoming, &code, 0, calls_only);
		for (uint64_t at = 1; at < end; at += BLOCK)
			for (uint64_t found =
				     find_opcodes(code.bytes + at,
						  end - at < BLOCK ? end - at : BLOCK, calls_only);
			     found; found &= found - 1)
				note(incoming, &code, at + __builtin_ctzll(found), calls_only);
	}
}

/* Whether the bytes at `place`, which spell a jump to `address`, are part of something else. */
static bool is_coincidence(struct code_map *map, uint64_t place, uint64_t address)
{
	struct instruction holder;

	for (uint64_t start = place; place - start < INSTRUCTION_MAX_SIZE; start--) {
		enum boundary boundary = code_map_boundary(map, start);

		if (boundary != BOUNDARY_INSIDE)
			return boundary == BOUNDARY_START && code_map_decode(map, start, &holder) &&
			       instruction_target(&holder) != address;
	}
	return false;
}

/* Two bytes spell a short jump by chance so often that each find is checked. */
static bool has_short_jump(struct code_map *map, uint64_t address)
{
	for (int distance = INT8_MIN; distance <= INT8_MAX; distance++) {
		uint64_t place = address - distance - 2;
		struct cursor code = image_code(&map->image, place);
		unsigned int opcode = cursor_unsigned(&code, 1);

		if ((opcode == 0xeb || (opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0) &&
		    cursor_signed(&code, 1) == distance && !is_coincidence(map, place, address))
			return true;
	}
	return false;
}

bool incoming_reaches(struct incoming *incoming, uint64_t address)
{
	uint64_t target = address - incoming->start;

	if (target >= incoming->size)
		return true;
	if (!incoming->targets) {
		incoming->targets = alloc_zeroed(incoming->size / 8 + 1, 1);
		scan(incoming, false);
	}
	return (incoming->targets[target / 8] >> target % 8 & 1) ||
	       has_short_jump(incoming->map, address);
}

size_t incoming_calls(struct incoming *incoming, uint64_t address, uint64_t *places, size_t limit)
{
	uint64_t target = address - incoming->start;
	size_t count = 0;

	if (!incoming->buckets) {
		incoming->buckets = alloc_zeroed(CALL_BUCKETS, sizeof(*incoming->buckets));
		scan(incoming, true);
	}
	for (uint32_t next = incoming->buckets[target % CALL_BUCKETS]; next && count < limit;
	     next = incoming->calls[next - 1].next)
		if (incoming->calls[next - 1].target == target)
			places[count++] = incoming->start + incoming->calls[next - 1].place;
	return count;
}
