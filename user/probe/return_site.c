/* A second check on a return address that was read from a job's stack. */
#include "probe/return_site.h"

#include <unistd.h>

#define LONGEST_CALL 7 /* without its prefixes */
#define CALL_RELATIVE 0xe8
#define CALL_INDIRECT 0xff

/* The length of `call r/m64` from its opcode on, or 0 where it is another instruction. */
static int indirect_call_length(const unsigned char *code)
{
	int mode = code[1] >> 6, base = code[1] & 7;
	int has_index = mode != 3 && base == 4;

	if (code[0] != CALL_INDIRECT || (code[1] >> 3 & 7) != 2)
		return 0;
	if (mode == 0)
		return 2 + has_index + ((has_index ? code[2] & 7 : base) == 5 ? 4 : 0);
	return 2 + has_index + (mode == 1 ? 1 : mode == 2 ? 4 : 0);
}

bool return_site_is_plausible(int fd, uint64_t offset)
{
	unsigned char code[LONGEST_CALL + 1];
	const unsigned char *end = code + LONGEST_CALL;

	if (offset < LONGEST_CALL ||
	    pread(fd, code, sizeof(code), (off_t)(offset - LONGEST_CALL)) != sizeof(code))
		return false;
	for (int length = 2; length <= LONGEST_CALL; length++)
		if (indirect_call_length(end - length) == length)
			return true;
	return end[-5] == CALL_RELATIVE;
}
