/* Reads a running interpreter's objects from outside. */
#include "python/objects.h"

#include <string.h>

#define MAX_OBJECTS (1 << 24) /* in one list */
#define MAX_MODULES (1 << 17)
#define MAX_THREADS 256
#define MAX_DEPTH 256

#define GC_FLAGS 3ULL

static uint64_t word(const struct objects *objects, uint64_t address)
{
	return pages_word(objects->pages, address);
}

static bool has_type(const struct objects *objects, uint64_t address, enum interpreter_symbol type)
{
	return word(objects, address + CPYTHON_OBJECT_TYPE) == objects->interpreter->symbols[type];
}

static size_t put_utf8(char *text, uint32_t point)
{
	size_t more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	text[0] = (char)((more ? 0xff80 >> more : 0) | point >> 6 * more);
	for (size_t i = 1; i <= more; i++)
		text[i] = (char)(0x80 | (point >> 6 * (more - i) & 0x3f));
	return more + 1;
}

bool objects_text(const struct objects *objects, uint64_t address, char *text, size_t size)
{
	const struct cpython_layout *layout = &objects->interpreter->layout;
	uint64_t length = word(objects, address + CPYTHON_STRING_LENGTH);
	uint64_t state = word(objects, address + CPYTHON_STRING_STATE);
	size_t width = CPYTHON_STRING_WIDTH(state), used = 0;

	if (!has_type(objects, address, SYMBOL_STRING_TYPE) || !(state & CPYTHON_STRING_COMPACT) ||
	    length >= size || width > sizeof(uint32_t))
		return false;
	if (state & CPYTHON_STRING_ASCII) {
		text[length] = '\0';
		return pages_read(objects->pages, address + layout->ascii_size, text, length);
	}
	for (size_t i = 0; i < length; i++) {
		uint32_t point = 0;

		if (used + sizeof(point) >= size ||
		    !pages_read(objects->pages, address + layout->compact_size + i * width, &point,
				width))
			return false;
		used += put_utf8(text + used, point);
	}
	text[used] = '\0';
	return true;
}

bool objects_string(const struct objects *objects, uint64_t address, char text[NAME_BYTES])
{
	return objects_text(objects, address, text, NAME_BYTES);
}

static uint64_t name_of(const struct objects *objects, uint64_t code)
{
	const struct cpython_layout *layout = &objects->interpreter->layout;
	uint64_t count = word(objects, code);

	/* A freed object keeps all but its first word, which becomes a link of the allocator's. */
	if (!has_type(objects, code, SYMBOL_CODE_TYPE) || !(uint32_t)count || count >> 32 & 0xffff)
		return 0;
	return word(objects,
		    code + (layout->code_qualname ? layout->code_qualname : layout->code_name));
}

bool objects_code(const struct objects *objects, uint64_t address, struct python_code *code)
{
	const struct cpython_layout *layout = &objects->interpreter->layout;

	code->address = address;
	code->name_address = name_of(objects, address);
	if (!code->name_address)
		return false;
	code->entry = address + layout->code_instructions;
	if (layout->minor == 10)
		code->entry = word(objects, code->entry) + CPYTHON_BYTES_DATA;
	code->suspends = word(objects, address + layout->code_flags) & CPYTHON_SUSPENDS;
	code->immortal = layout->minor >= 12 && (int32_t)word(objects, address) < 0;
	return objects_string(objects, code->name_address, code->qualname);
}

bool objects_code_lives(const struct objects *objects, const struct python_code *code)
{
	return name_of(objects, code->address) == code->name_address;
}

/* functools.wraps gives a wrapper the name of what it wraps, but its code keeps its own. */
static void qualify(const struct objects *objects, uint64_t function, struct python_code *code)
{
	char qualname[NAME_BYTES];

	if (!objects_string(objects, word(objects, function + CPYTHON_FUNCTION_QUALNAME), qualname))
		return;

	const char *dot = strrchr(qualname, '.');

	if (dot && strcmp(dot + 1, code->qualname) == 0)
		memcpy(code->qualname, qualname, sizeof(qualname));
}

struct function_walk {
	const struct objects *objects;
	bool (*visit)(void *context, const struct python_code *code, uint64_t module);
	void *context;
	bool stopped;
};

static void visit_object(struct function_walk *walk, uint64_t object)
{
	const struct objects *objects = walk->objects;
	struct python_code code;

	if (!has_type(objects, object, SYMBOL_FUNCTION_TYPE) ||
	    !objects_code(objects, word(objects, object + CPYTHON_FUNCTION_CODE), &code))
		return;
	if (!objects->interpreter->layout.code_qualname)
		qualify(objects, object, &code);
	walk->stopped =
		!walk->visit(walk->context, &code, word(objects, object + CPYTHON_FUNCTION_MODULE));
}

/* `link` is 0 for forwards and 8 for backwards. Returns whether it came round to the head. */
static bool walk_list(struct function_walk *walk, uint64_t gc, uint64_t head, unsigned int link)
{
	uint64_t node = head, mark = 0;

	for (size_t count = 1; count < MAX_OBJECTS && !walk->stopped; count++) {
		node = word(walk->objects, node + link) & ~GC_FLAGS;
		/* Where the job has moved an object, the walk ends in another list or in a circle.
		 */
		if (!node || node == mark || node - gc < CPYTHON_GC_LISTS_BYTES)
			return node == head;
		if (!(count & (count - 1)))
			mark = node;
		visit_object(walk, node + CPYTHON_GC_HEAD_BYTES);
	}
	return false;
}

/* The collector's state differs even between patch releases, so heads are known by their links. */
static bool is_list_head(const struct objects *objects, uint64_t head)
{
	uint64_t first = word(objects, head) & ~GC_FLAGS,
		 last = word(objects, head + 8) & ~GC_FLAGS;

	return (word(objects, first + 8) & ~GC_FLAGS) == head ||
	       (word(objects, last) & ~GC_FLAGS) == head;
}

bool objects_each_function(const struct objects *objects,
			   bool (*visit)(void *context, const struct python_code *code,
					 uint64_t module),
			   void *context)
{
	struct function_walk walk = { objects, visit, context, false };
	uint64_t gc = objects->interpreter->state + objects->interpreter->layout.gc;
	uint64_t heads[CPYTHON_GC_LISTS];
	size_t count = 0, whole = 0;

	for (uint64_t head = gc; head < gc + CPYTHON_GC_LISTS_BYTES && count < CPYTHON_GC_LISTS;
	     head += 8)
		if (is_list_head(objects, head))
			heads[count++] = head;
	for (size_t i = 0; i < count; i++)
		whole += walk_list(&walk, gc, heads[i], 0) || walk_list(&walk, gc, heads[i], 8);
	return whole == CPYTHON_GC_LISTS;
}

void objects_each_frame(const struct objects *objects,
			void (*visit)(void *context, uint64_t code, unsigned int callers),
			void *context)
{
	const struct interpreter *interpreter = objects->interpreter;
	const struct cpython_frames *frames = &interpreter->layout.frames;
	uint64_t thread = word(objects, interpreter->state + interpreter->layout.threads);

	for (int i = 0; thread && i < MAX_THREADS; i++) {
		uint64_t holder = frames->cframe ? word(objects, thread + frames->cframe) : thread;
		uint64_t frame = word(objects, holder + frames->current_frame), codes[MAX_DEPTH];
		unsigned int depth = 0;

		for (; frame && depth < MAX_DEPTH; frame = word(objects, frame + frames->previous))
			codes[depth++] = CPYTHON_UNTAG(word(objects, frame + frames->code));
		for (unsigned int level = 0; level < depth; level++)
			visit(context, codes[level], depth - 1 - level);
		thread = word(objects, thread + CPYTHON_THREAD_NEXT);
	}
}

static uint64_t modules_of(const struct objects *objects)
{
	return word(objects, objects->interpreter->state + objects->interpreter->layout.modules);
}

uint64_t objects_module_count(const struct objects *objects)
{
	return word(objects, modules_of(objects) + CPYTHON_DICT_USED);
}

struct dict_keys {
	uint64_t first, stride, count;
};

/* A header, the hash table's indices, and then the entries in the order of their insertion. */
static struct dict_keys keys_of(const struct objects *objects, uint64_t dict)
{
	uint64_t keys = word(objects, dict + CPYTHON_DICT_KEYS), shape = word(objects, keys + 8);

	if (objects->interpreter->layout.minor == 10) {
		uint64_t index_bytes = shape <= UINT8_MAX ? 1 : shape <= UINT16_MAX ? 2 : 4;

		return (struct dict_keys){ keys + 40 + shape * index_bytes + 8, 24,
					   word(objects, keys + 32) };
	}

	uint64_t entries = keys + 32 + (1ULL << (shape >> 8 & 31));
	bool has_hashes = !(shape >> 16 & 0xff);

	return (struct dict_keys){ entries + (has_hashes ? 8 : 0), has_hashes ? 24 : 16,
				   word(objects, keys + 24) };
}

bool objects_has_module(const struct objects *objects, const char *name)
{
	struct dict_keys keys = keys_of(objects, modules_of(objects));
	char text[NAME_BYTES];

	for (uint64_t i = 0; i < keys.count && i < MAX_MODULES; i++)
		if (objects_string(objects, word(objects, keys.first + i * keys.stride), text) &&
		    strcmp(text, name) == 0)
			return true;
	return false;
}
