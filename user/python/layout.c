/* CPython's layouts: tables up to 3.12, and from 3.13 what the interpreter itself publishes. */
#include "python/layout.h"

#include <string.h>

#include "model/alloc.h"

#define FIRST_MINOR 10
#define FIRST_PUBLISHING_MINOR 13
#define RELEASE_CANDIDATE 0xc0 /* layouts change until then */
#define FREE_THREADED_FLAG 16

/* clang-format off */
static const struct cpython_layout layouts[] = {
	{
		.minor = 10,
		.frames = { .current_frame = 24, .previous = 24, .code = 32, .instruction = 96,
			    .instruction_is_index = true },
		.calls = { .thread_id = 176, .cframe = 48, .cframe_previous = 8 },
		.interpreters = 32, .threads = 8, .gc = 616, .modules = 856, .gil_holder = 568,
		.code_flags = 36, .code_filename = 104, .code_name = 112, .code_first_line = 40,
		.code_line_table = 120, .code_instructions = 48,
		.code_size = 176, .function_size = 128, .ascii_size = 48, .compact_size = 72,
	},
	{
		.minor = 11,
		.frames = { .cframe = 56, .current_frame = 8, .previous = 48, .code = 32,
			    .instruction = 56 },
		.calls = { .thread_id = 152, .cframe = 56, .cframe_previous = 16, .is_entry = 68 },
		.interpreters = 40, .threads = 16, .gc = 648, .modules = 888, .gil_holder = 576,
		.code_flags = 48, .code_filename = 112, .code_name = 120, .code_first_line = 72,
		.code_line_table = 136, .code_qualname = 128, .code_instructions = 184,
		.code_size = 184, .function_size = 136, .ascii_size = 48, .compact_size = 72,
	},
	{
		.minor = 12,
		.frames = { .cframe = 56, .current_frame = 0, .previous = 8, .code = 0,
			    .instruction = 56 },
		.calls = { .thread_id = 136, .owner = 70 }, .code_version = 92,
		.interpreters = 40, .threads = 72, .gc = 112, .modules = 944, .gil_holder = 1048,
		.code_flags = 48, .code_filename = 112, .code_name = 120, .code_first_line = 68,
		.code_line_table = 136, .code_qualname = 128, .code_instructions = 192,
		.code_size = 192, .function_size = 144, .ascii_size = 40, .compact_size = 56,
	},
	{ .minor = 13, .code_flags = 48, .code_version = 92, .function_size = 144, .compact_size = 56 },
	{ .minor = 14, .code_flags = 48, .code_version = 92, .function_size = 152, .compact_size = 56 },
};

#define FIELD(name) offsetof(struct cpython_layout, name)

/* Where _Py_DebugOffsets has each of the other fields, in 3.13 and in 3.14. */
static const struct {
	size_t field, places[2];
} published[] = {
	{ FIELD(interpreters),         {  40,  40 } },
	{ FIELD(threads),              {  72,  72 } },
	{ FIELD(gc),                   {  80,  88 } },
	{ FIELD(modules),              {  88,  96 } },
	{ FIELD(gil_holder),           { 144, 152 } },
	{ FIELD(frames.current_frame), { 184, 208 } },
	{ FIELD(frames.previous),      { 232, 256 } },
	{ FIELD(frames.code),          { 240, 264 } },
	{ FIELD(frames.instruction),   { 248, 272 } },
	{ FIELD(calls.thread_id),      { 192, 216 } },
	{ FIELD(calls.owner),          { 264, 288 } },
	{ FIELD(code_filename),        { 280, 320 } },
	{ FIELD(code_name),            { 288, 328 } },
	{ FIELD(code_qualname),        { 296, 336 } },
	{ FIELD(code_line_table),      { 304, 344 } },
	{ FIELD(code_first_line),      { 312, 352 } },
	{ FIELD(code_instructions),    { 344, 384 } },
	{ FIELD(code_size),            { 344, 384 } },
	{ FIELD(ascii_size),           { 560, 640 } },
};
/* clang-format on */

bool cpython_publishes_offsets(const uint8_t runtime[CPYTHON_RUNTIME_BYTES])
{
	return memcmp(runtime, "xdebugpy", 8) == 0;
}

const char *cpython_layout(uint32_t version, const uint8_t runtime[CPYTHON_RUNTIME_BYTES],
			   struct cpython_layout *layout)
{
	unsigned int minor = version >> 16 & 0xff;

	if (version >> 24 != 3 || minor < FIRST_MINOR || minor >= FIRST_MINOR + ARRAY_SIZE(layouts))
		return "not one of the versions 3.10 to 3.14";
	if ((version & 0xf0) < RELEASE_CANDIDATE)
		return "an alpha or beta version";
	*layout = layouts[minor - FIRST_MINOR];
	if (minor < FIRST_PUBLISHING_MINOR)
		return NULL;
	if (!cpython_publishes_offsets(runtime))
		return "a build with an unknown layout";
	if (runtime[FREE_THREADED_FLAG])
		return "a free-threaded build";
	for (size_t i = 0; i < ARRAY_SIZE(published); i++)
		memcpy((char *)layout + published[i].field,
		       runtime + published[i].places[minor - FIRST_PUBLISHING_MINOR],
		       sizeof(uint32_t));
	return NULL;
}
