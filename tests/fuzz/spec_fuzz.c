/* A SPEC, and on the next line a symbol or a path that it is compared with. */
#include "fuzz.h"
#include "probe/spec.h"
#include "probe/symbol_name.h"
#include "stack/function_name.h"

static void match(const char *name, const char *symbol)
{
	char *plain = symbol_name(symbol, NAME_PLAIN);
	struct name_query query;

	name_query_init(&query, name);
	name_query_matches(&query, symbol);
	name_query_clear(&query);
	if (plain)
		name_drop_templates(plain);
	free(plain);
	free(symbol_name(symbol, NAME_SIGNATURE));
	free(function_name_of_symbol(symbol));
	symbol_variant_rank(symbol);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *whole = fuzz_text(data, size), *end = strchrnul(whole, '\n');
	char *text = fuzz_text(whole, (size_t)(end - whole));
	const char *other = end + !!*end;
	struct spec spec;

	if (!spec_parse(&spec, text)) {
		const char *prefix = spec.type == SPEC_PYTHON  ? "py"
				     : spec.type == SPEC_RANGE ? "range"
							       : spec.file;
		char *joined = alloc_printf("%s%s%s", prefix ?: "", prefix ? ":" : "", spec.symbol);

		REQUIRE(*spec.symbol && !strcmp(joined, text));
		free(joined);
		/* A path would be looked up on this machine. */
		if (!spec.file || !strchr(spec.file, '/'))
			spec_covers_file(&spec, other);
		match(spec.symbol, other);
	}
	spec_clear(&spec);
	free(text);
	free(whole);
	return 0;
}
