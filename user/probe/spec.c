/* Parses a [FILE:]SYMBOL and decides which mapped files it means. */
#include "probe/spec.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "probe/packet.h"

/* The first colon that is neither half of a C++ "::" nor inside an "[abi:TAG]". */
static const char *find_separator(const char *text)
{
	const char *colon = text;

	while ((colon = strchr(colon, ':'))) {
		size_t run = strspn(colon, ":");
		bool in_tag = colon - text >= 4 && strncmp(colon - 4, "[abi", 4) == 0;

		/* Of three colons, the last two are the global scope: "libfoo.so:::step". */
		if (run % 2 == 1 && !in_tag)
			return colon;
		colon += run;
	}
	return NULL;
}

const char *spec_parse(struct spec *spec, const char *text)
{
	const char *separator = find_separator(text);
	const char *symbol = separator ? separator + 1 : text;

	*spec = (struct spec){ 0 };
	if (strlen(symbol) > PACKET_STRING_LIMIT)
		return "the name is longer than 64 KiB; leave out its parameters and template "
		       "arguments";
	if (separator && strncmp(text, "py:", separator - text + 1) == 0)
		spec->type = SPEC_PYTHON;
	if (separator && strncmp(text, "range:", separator - text + 1) == 0)
		spec->type = SPEC_RANGE;
	if (spec->type != SPEC_SYMBOL && !*symbol)
		return "the name after the colon is empty; write py:QUALNAME or range:NAME";
	if (separator == text)
		return "the file before the colon is empty; write SYMBOL or FILE:SYMBOL";
	if (spec->type == SPEC_SYMBOL && symbol[strspn(symbol, " \t:")] == '\0')
		return "the symbol is empty; write SYMBOL or FILE:SYMBOL";
	if (spec->type == SPEC_SYMBOL && find_separator(symbol))
		return "it has more than one single colon; write FILE:SYMBOL, with :: in C++ names";

	spec->text = alloc_string(text);
	spec->symbol = alloc_string(symbol);
	if (separator && spec->type == SPEC_SYMBOL)
		spec->file = alloc_printf("%.*s", (int)(separator - text), text);
	return NULL;
}

void spec_clear(struct spec *spec)
{
	free(spec->text);
	free(spec->file);
	free(spec->symbol);
	*spec = (struct spec){ 0 };
}

/* A process maps the file at the end of a library's links, whose version is the longest. */
static bool base_name_covers(const char *wanted, const char *path)
{
	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;
	size_t length = strlen(wanted);
	const char *version;

	if (strncmp(name, wanted, length) != 0)
		return false;
	version = name + length;
	if (*version == '\0')
		return true;
	return strstr(wanted, ".so") && version[0] == '.' && version[1] >= '0' && version[1] <= '9';
}

static bool path_covers(const char *wanted, const char *path)
{
	char *real_wanted, *real_path;
	bool same;

	if (strcmp(wanted, path) == 0)
		return true;
	real_wanted = realpath(wanted, NULL);
	real_path = realpath(path, NULL);
	same = real_wanted && real_path && strcmp(real_wanted, real_path) == 0;
	free(real_wanted);
	free(real_path);
	return same;
}

bool spec_covers_file(const struct spec *spec, const char *path)
{
	if (!spec->file)
		return true;
	if (strchr(spec->file, '/'))
		return path_covers(spec->file, path);
	return base_name_covers(spec->file, path);
}
