/* The call graph as callgrind_annotate and KCachegrind read it. */
#include <inttypes.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "model/text.h"
#include "output/exports.h"

/* Readers take a function's inclusive cost from its callers, so every stack is given one. */
static const struct site_frame root = { .function = "[all]" };

/* Readers tell functions apart by these alone. */
struct function_key {
	const struct interned *file, *name;
};

struct function {
	const struct interned *file, *name, *module;
	size_t last_stack; /* the latest on which it was seen, from 1 */
};

/* A line's own cost, or that of its calls of one function. */
struct cost_key {
	const struct function *function, *callee;
	uint64_t line;
};

struct cost {
	uint64_t amount, estimated;
};

struct graph {
	struct interner files, names, modules; /* text: whether it has been written out */
	struct interner frames;		       /* address: struct function * */
	struct interner functions, costs;
	size_t stacks;
	bool has_estimates;
};

/* A reader skips spaces at the start of a name. */
static const struct interned *keep_text(struct interner *table, const char *text)
{
	char *safe = text_for_terminal(text ? text : "???");
	char *kept = *safe == ' ' ? alloc_printf("\\x20%s", safe + 1) : alloc_string(safe);
	const struct interned *item = interner_text(table, kept);

	free(kept);
	free(safe);
	return item;
}

static struct function *function_of(struct graph *graph, const struct site_frame *frame)
{
	uintptr_t address = (uintptr_t)frame;
	struct function **known =
		(struct function **)interner_get(&graph->frames, &address, sizeof(address))->value;

	if (*known)
		return *known;

	char *name = site_frame_function(frame);
	struct function_key key = { keep_text(&graph->files, frame->file),
				    keep_text(&graph->names, name) };

	free(name);
	*known = interner_get(&graph->functions, &key, sizeof(key))->value;
	if (!(*known)->name)
		**known = (struct function){ key.file, key.name,
					     keep_text(&graph->modules, frame->module), 0 };
	return *known;
}

static void add_cost(struct graph *graph, struct cost_key key, struct cost more)
{
	struct cost *cost = interner_get(&graph->costs, &key, sizeof(key))->value;

	cost->amount = amount_sum(cost->amount, more.amount);
	cost->estimated = amount_sum(cost->estimated, more.estimated);
}

/* Only a function's outermost call on a stack carries the cost, so recursion counts it once. */
static void add_stack(struct graph *graph, const struct stack_total *stack)
{
	const struct site_frame *frames[EXPORT_MAX_FRAMES];
	struct cost cost = { stack->amount, stack->estimated };
	struct cost_key key = { .function = function_of(graph, &root) };

	graph->stacks++;
	graph->has_estimates |= stack->estimated > 0;
	for (size_t i = export_frames(stack->site, frames); i--;) {
		struct function *callee = function_of(graph, frames[i]);

		key.callee = callee;
		add_cost(graph, key,
			 callee->last_stack == graph->stacks ? (struct cost){ 0 } : cost);
		callee->last_stack = graph->stacks;
		key = (struct cost_key){ .function = callee, .line = frames[i]->line };
	}
	add_cost(graph, key, cost);
}

/* Always with its number, so that a name that starts with a parenthesis is not taken for one. */
static void print_name(FILE *out, const char *field, const struct interned *name)
{
	bool *written = name->value;

	fprintf(out, "%s=(%zu)%s%s\n", field, name->number + 1, *written ? "" : " ",
		*written ? "" : (const char *)name->key);
	*written = true;
}

static void print_amounts(FILE *out, const struct graph *graph, struct cost cost)
{
	fprintf(out, " %" PRIu64, cost.amount);
	if (graph->has_estimates)
		fprintf(out, " %" PRIu64, cost.estimated);
	fputc('\n', out);
}

static void print_cost(FILE *out, const struct graph *graph, const struct cost_key *key,
		       struct cost cost)
{
	if (key->callee) {
		if (key->callee->module != key->function->module)
			print_name(out, "cob", key->callee->module);
		if (key->callee->file != key->function->file)
			print_name(out, "cfi", key->callee->file);
		print_name(out, "cfn", key->callee->name);
		fputs("calls=1 0\n", out);
	}
	fprintf(out, "%" PRIu64, key->line);
	print_amounts(out, graph, cost);
}

static void print_header(FILE *out, const struct export *export, const struct graph *graph)
{
	const struct measure *measure = &measures[export->measure];
	const struct tally *recordings = &export->totals->recordings;
	const char *target = tally_count(recordings) == 1
				     ? row_text(&recordings->entries->row, COL_TARGET)
				     : NULL;
	char *command = text_for_terminal(target ? target : "several recordings");

	fprintf(out,
		"# callgrind format\nversion: 1\ncreator: stepscope " STEPSCOPE_VERSION
		"\ncmd: %s\n",
		command);
	free(command);
	fputs("desc: Note: calls are not counted; each is given as 1\n", out);
	for (size_t i = 0; i < json_array_size(export->caveats); i++) {
		char *text =
			text_for_terminal(json_string_value(json_array_get(export->caveats, i)));

		fprintf(out, "desc: Note: %s\n", text);
		free(text);
	}
	fprintf(out, "positions: line\nevent: %s : %s\n", measure->name, measure->help);
	if (graph->has_estimates)
		fputs("event: estimated : The part whose stack was inferred\n", out);
	fprintf(out, "events: %s%s\nsummary:", measure->name,
		graph->has_estimates ? " estimated" : "");
	print_amounts(
		out, graph,
		(struct cost){
			export->totals->profile.total.values[export->measure],
			profile_coverage(&export->totals->profile, export->measure).estimated });
}

/* A function may be taken up again and again; readers add its parts. */
static void print_costs(FILE *out, const struct graph *graph)
{
	const struct function *current = NULL;

	for (const struct interned *item = graph->costs.items; item; item = item->hh.next) {
		const struct cost_key *key = item->key;

		if (!current || key->function != current) {
			fputc('\n', out);
			print_name(out, "ob", key->function->module);
			print_name(out, "fl", key->function->file);
			print_name(out, "fn", key->function->name);
		}
		current = key->function;
		print_cost(out, graph, key, *(const struct cost *)item->value);
	}
}

void export_callgrind(FILE *out, const struct export *export)
{
	const struct profile *profile = &export->totals->profile;
	struct sample *samples = profile_samples(profile);
	struct graph graph = {
		.files.value_size = sizeof(bool),
		.names.value_size = sizeof(bool),
		.modules.value_size = sizeof(bool),
		.frames.value_size = sizeof(struct function *),
		.functions.value_size = sizeof(struct function),
		.costs.value_size = sizeof(struct cost),
	};

	for (size_t at = 0; at < profile->samples.count;) {
		struct stack_total stack =
			profile_next_stack(profile, samples, &at, export->measure);

		if (stack.amount)
			add_stack(&graph, &stack);
	}
	print_header(out, export, &graph);
	print_costs(out, &graph);
	interner_clear(&graph.files);
	interner_clear(&graph.names);
	interner_clear(&graph.modules);
	interner_clear(&graph.frames);
	interner_clear(&graph.functions);
	interner_clear(&graph.costs);
	free(samples);
}
