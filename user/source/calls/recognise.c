/* Finds the known runtimes' functions in a file, and adds them to its plan. */
#include "source/calls/recognise.h"

#include <elf.h>
#include <stdlib.h>
#include <unistd.h>

#include "model/alloc.h"
#include "source/calls/bindings.h"

#define MAX_SEGMENTS 64

struct known {
	const struct runtime *runtime;
	const struct runtime_function *function;
};

struct recogniser {
	const struct trace *trace;
	bool finds_steps;
	struct inspector *inspector;
	void (*warn)(void *context, char *text);
	void *context;
	struct known *known;
	size_t count, capacity;
	const struct inspected_file *file; /* at hand */
};

static bool wants_timing(const struct recogniser *recogniser,
			 const struct runtime_function *function)
{
	return function->returned || function->timing == CALL_TIMED ||
	       (function->timing == CALL_TIMED_ON_REQUEST &&
		recogniser->trace->settings->time_launches);
}

/* The loaded segment that holds a file offset, or else an address. */
static bool find_segment(int fd, uint64_t place, bool is_offset, Elf64_Phdr *segment)
{
	Elf64_Ehdr header;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return false;
	for (size_t i = 0; i < header.e_phnum && i < MAX_SEGMENTS; i++) {
		if (pread(fd, segment, sizeof(*segment),
			  (off_t)(header.e_phoff + i * sizeof(*segment))) != sizeof(*segment))
			break;
		if (segment->p_type == PT_LOAD &&
		    place - (is_offset ? segment->p_offset : segment->p_vaddr) < segment->p_filesz)
			return true;
	}
	return false;
}

static uint64_t site_address(const struct recogniser *recogniser, const struct match *match)
{
	uint64_t offset = match->sites.entry_offset;
	Elf64_Phdr segment;

	if (!find_segment(recogniser->file->fd, offset, true, &segment))
		return 0;
	return segment.p_vaddr + offset - segment.p_offset;
}

static uint64_t find_site(const struct runtime_file *file, const char *symbol)
{
	struct recogniser *recogniser = file->context;
	struct inspection found;

	inspector_find(recogniser->inspector, recogniser->file, &(struct query){ symbol, false }, 1,
		       &found);

	uint64_t address = found.count ? site_address(recogniser, found.matches) : 0;

	inspection_clear(&found);
	return address;
}

static bool read_bytes(const struct runtime_file *file, uint64_t address, void *buffer, size_t size)
{
	int fd = ((struct recogniser *)file->context)->file->fd;
	Elf64_Phdr segment;

	return find_segment(fd, address, false, &segment) &&
	       pread(fd, buffer, size, (off_t)(segment.p_offset + address - segment.p_vaddr)) ==
		       (ssize_t)size;
}

static bool read_code(const struct runtime_file *file, const char *symbol, void *buffer,
		      size_t size)
{
	uint64_t address = find_site(file, symbol);

	return address && read_bytes(file, address, buffer, size);
}

static bool read_data(const struct runtime_file *file, const char *symbol, void *buffer,
		      size_t size)
{
	struct recogniser *recogniser = file->context;
	struct data_symbol data;

	return inspector_data_symbol(recogniser->inspector, recogniser->file, symbol, &data) &&
	       (!size || read_bytes(file, data.address, buffer, size));
}

static void note(const struct runtime_file *file, const char *text)
{
	struct recogniser *recogniser = file->context;

	recogniser->warn(recogniser->context, alloc_printf("%s: %s", file->path, text));
}

static void complete_recipe(const struct recogniser *recogniser, struct binding *binding)
{
	const struct runtime_function *function = binding->function;
	struct recipe *recipe = &binding->recipe;

	for (__u8 i = 0; i < MAX_VALUES; i++)
		if (recipe->values[i].source != FROM_NOWHERE)
			recipe->value_count = i + 1;
	recipe->reads_return = function->returned != NULL;
	if (function->opens_range || function->role == CALL_PUSH)
		recipe->opens_range = OPENS_NESTED;
	if (function->role == CALL_START)
		recipe->opens_range = OPENS_OVERLAPPING;
	recipe->step_rank = recogniser->finds_steps ? function->step_rank : RANK_NONE;
}

static void add_function(struct recogniser *recogniser, const struct known *known,
			 const int64_t *layout, const struct match *match, struct plan *plan)
{
	const struct runtime_function *function = known->function;
	struct binding binding = {
		.name = function->api ? function->api : function->symbol,
		.function = function,
		.runtime = known->runtime,
		.timed = wants_timing(recogniser, function) && match_has_exits(match),
		.recipe = function->recipe,
	};

	memcpy(binding.layout, layout, sizeof(binding.layout));
	if (known->runtime->fit && !known->runtime->fit(layout, function, &binding.recipe))
		return;
	complete_recipe(recogniser, &binding);
	for (size_t i = 0; i < MAX_VALUES && !binding.recipe.site; i++)
		if (binding.recipe.values[i].source >= FROM_FILE)
			binding.recipe.site = (__u32)site_address(recogniser, match);

	/* Two probes would count each launch twice. */
	int users = function->role == CALL_LAUNCH ? plan_take_launch(plan, match) : -1;

	if (users >= 0)
		binding.launch_name =
			bindings_get(recogniser->trace->bindings, (unsigned int)users)->name;

	int number = bindings_add(recogniser->trace->bindings, &binding);
	struct site entry = { .cookie = { .probe = (__u16)number, .action = ACTION_CALL },
			      .dear = function->only_for_operators };

	if (number >= 0)
		plan_add(plan, match, entry, binding.timed);
	else
		recogniser->warn(recogniser->context,
				 alloc_string("too many builds of runtimes; the calls of the "
					      "latest are not recorded"));
}

void recognise(struct recogniser *recogniser, const struct inspected_file *file,
	       const struct inspection *found, size_t first, struct plan *plan)
{
	struct runtime_file view = { file->path, found->soname, recogniser, read_code,
				     read_data,	 find_site,	read_bytes, note };
	const struct runtime *surveyed = NULL;
	int64_t layout[LAYOUT_WORDS];
	bool usable = false;

	recogniser->file = file;
	for (const struct match *match = found->matches; match < found->matches + found->count;
	     match++) {
		if (match->query < first)
			continue;

		const struct known *known = &recogniser->known[match->query - first];

		if (known->runtime != surveyed) {
			surveyed = known->runtime;
			memset(layout, 0, sizeof(layout));
			usable = !surveyed->survey || surveyed->survey(&view, layout);
		}
		if (usable)
			add_function(recogniser, known, layout, match, plan);
	}
}

size_t recogniser_queries(const struct recogniser *recogniser, struct query *queries)
{
	for (size_t i = 0; queries && i < recogniser->count; i++)
		queries[i] =
			(struct query){ recogniser->known[i].function->symbol,
					wants_timing(recogniser, recogniser->known[i].function) };
	return recogniser->count;
}

struct recogniser *recogniser_new(const struct trace *trace, struct inspector *inspector,
				  void (*warn)(void *context, char *text), void *context)
{
	struct recogniser *recogniser = alloc_zeroed(1, sizeof(*recogniser));

	*recogniser = (struct recogniser){
		.trace = trace,
		.finds_steps = !trace_has_step_probe(trace),
		.inspector = inspector,
		.warn = warn,
		.context = context,
	};
	for (const struct runtime *const *runtime = runtimes; *runtime && trace->settings->runtimes;
	     runtime++)
		for (size_t i = 0; i < (*runtime)->function_count; i++)
			if (trace->settings->operators ||
			    !(*runtime)->functions[i].only_for_operators)
				*ARRAY_PUSH(recogniser->known, recogniser->count,
					    recogniser->capacity) =
					(struct known){ *runtime, &(*runtime)->functions[i] };
	return recogniser;
}

void recogniser_free(struct recogniser *recogniser)
{
	if (recogniser)
		free(recogniser->known);
	free(recogniser);
}
