/* The names and lines of the code objects that frames have been seen to run. */
#include "stack/python_codes.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>

#include "bpf/python_check.h"
#include "model/alloc.h"
#include "model/table.h"
#include "python/lines.h"

#define KEPT_BYTES (32 << 20)
#define MAX_TABLE_BYTES (4 << 20)

struct code_key {
	uint64_t address, check;
};

struct named_code {
	struct code_key key;
	char *name, *file; /* NULL where unknown */
	struct line_table lines;
	uint32_t instructions; /* their offset in the object */
	size_t bytes;
	UT_hash_handle hh;
};

struct python_codes {
	struct named_code *table; /* the least recently used first */
	size_t bytes;
};

python_inline bool python_read(void *memory, __u64 *block, __u64 size, __u64 address)
{
	return pages_read(memory, address, block, MIN(size, PYTHON_BLOCK_BYTES));
}

struct python_codes *python_codes_new(void)
{
	return alloc_zeroed(1, sizeof(struct python_codes));
}

static void drop_oldest(struct python_codes *codes)
{
	struct named_code *code = codes->table;

	HASH_REMOVE(codes->table, code);
	codes->bytes -= code->bytes;
	free(code->name);
	free(code->file);
	free(code->lines.bytes);
	free(code);
}

void python_codes_free(struct python_codes *codes)
{
	while (codes->table)
		drop_oldest(codes);
	free(codes);
}

static struct named_code *use(struct python_codes *codes, struct code_key key)
{
	struct named_code *code;

	HASH_FIND(hh, codes->table, &key, sizeof(key), code);
	if (code && code->hh.next) {
		HASH_REMOVE(codes->table, code);
		HASH_ADD(hh, codes->table, key, sizeof(key), code);
	}
	return code;
}

const struct named_code *python_codes_find(struct python_codes *codes,
					   const struct python_frame *frame)
{
	return use(codes, (struct code_key){ frame->code, frame->check });
}

static char *read_text(const struct objects *objects, uint64_t field, size_t *bytes)
{
	char text[PATH_MAX];

	if (!objects_text(objects, pages_word(objects->pages, field), text, sizeof(text)))
		return NULL;
	*bytes += strlen(text);
	return alloc_string(text);
}

static struct line_table read_lines(const struct objects *objects, uint64_t code)
{
	const struct cpython_layout *layout = &objects->interpreter->layout;
	uint64_t bytes = pages_word(objects->pages, code + layout->code_line_table);
	struct line_table lines = {
		.minor = layout->minor,
		.first_line = (int32_t)pages_word(objects->pages, code + layout->code_first_line),
		.size = pages_word(objects->pages, bytes + CPYTHON_BYTES_SIZE),
	};

	lines.size = MIN(lines.size, MAX_TABLE_BYTES);
	lines.bytes = alloc_zeroed(lines.size + 1, 1);
	if (!pages_read(objects->pages, bytes + CPYTHON_BYTES_DATA, lines.bytes, lines.size))
		lines.size = 0;
	return lines;
}

static bool checks_agree(uint64_t copied, uint64_t now)
{
	return PYTHON_CHECK_TEXTS(now) && (copied == now || copied == PYTHON_CHECK_FIELDS(now));
}

const struct named_code *python_codes_read(struct python_codes *codes,
					   const struct objects *objects,
					   const struct python_process *layout,
					   const struct python_frame *frame)
{
	__u64 block[PYTHON_BLOCK_WORDS];
	struct code_key key = { frame->code,
				python_check(objects->pages, block, layout, frame->code) };

	if (!checks_agree(frame->check, key.check))
		return NULL;

	struct named_code *code = use(codes, key);

	if (code)
		return code;
	/* These come from the same copies of the pages as the check did. */
	code = alloc_zeroed(1, sizeof(*code));
	code->key = key;
	code->name = read_text(objects, frame->code + layout->code_name, &code->bytes);
	code->file = read_text(objects, frame->code + layout->code_filename, &code->bytes);
	code->lines = read_lines(objects, frame->code);
	code->instructions = objects->interpreter->layout.code_instructions;
	code->bytes += sizeof(*code) + code->lines.size;
	while (codes->table && codes->bytes + code->bytes > KEPT_BYTES)
		drop_oldest(codes);
	codes->bytes += code->bytes;
	HASH_ADD(hh, codes->table, key, sizeof(key), code);
	return code;
}

/* From 3.13, a frame of this code lies under an __init__, to check what that returns. */
static bool is_init_cleanup(const struct named_code *code)
{
	return code->file && strcmp(code->file, "__init__") == 0 &&
	       !line_table_find(&code->lines, 0);
}

bool named_code_describe(const struct named_code *code, const struct python_frame *frame,
			 struct frames *frames)
{
	int64_t offset = code->lines.minor == 10
				 ? 2L * (int32_t)frame->instruction
				 : (int64_t)(frame->instruction - frame->code - code->instructions);

	if (is_init_cleanup(code))
		return false;
	frames_add(frames, &(struct frame){
				   .function = code->name,
				   .file = code->file,
				   /* Only the unit before the first stands for a start. */
				   .line = offset >= -2 ? line_table_find(&code->lines, offset) : 0,
				   .python = true,
			   });
	return true;
}
