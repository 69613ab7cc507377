/* Relates the name that a person writes to the symbols that C, C++ and Rust compilers emit. */
#include "probe/symbol_name.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

#undef ARRAY_SIZE /* libiberty has one too */
#include "model/alloc.h"

static bool is_word_char(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '$' || (c & 0x80);
}

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_one_of(const char *word, size_t length, const char *const *list)
{
	for (; *list; list++)
		if (strlen(*list) == length && memcmp(*list, word, length) == 0)
			return true;
	return false;
}

/* Brings a name to the one spelling in which names are compared. */
static void tidy(char *name)
{
	static const char anonymous[] = "(anonymous namespace)::";
	const char *from = name;
	char *to = name;

	while (*from) {
		if (*from == '(' && starts_with(from, anonymous)) {
			from += strlen(anonymous);
		} else if (*from == '(' && starts_with(from, "(void)")) {
			from += strlen("(void");
			*to++ = '(';
		} else if (*from == '[' && starts_with(from, "[abi:") && strchr(from, ']')) {
			from = strchr(from, ']') + 1;
		} else if (isspace((unsigned char)*from)) {
			from++;
			if (to > name && is_word_char(to[-1]) && is_word_char(*from))
				*to++ = ' ';
		} else {
			*to++ = *from++;
		}
	}
	*to = '\0';
}

/* The end of the template arguments that open at `text`; NULL if they never close (operator<). */
static const char *skip_template(const char *text)
{
	int angles = 0, parentheses = 0;

	for (; *text; text++) {
		parentheses += (*text == '(') - (*text == ')');
		if (parentheses != 0)
			continue;
		angles += (*text == '<') - (*text == '>');
		if (angles == 0)
			return text + 1;
	}
	return NULL;
}

void name_drop_templates(char *name)
{
	const char *from = name;
	char *to = name;

	while (*from) {
		bool opens = *from == '<' && to > name && is_word_char(to[-1]);
		const char *end = opens ? skip_template(from) : NULL;

		if (end)
			from = end;
		else
			*to++ = *from++;
	}
	*to = '\0';
}

/* Cuts suffixes such as ".isra.0" off a symbol. Returns false for a piece of a function. */
static bool cut_clone_suffixes(char *symbol)
{
	static const char *const clones[] = { "isra",	"constprop",   "lto_priv",   "llvm",
					      "__uniq", "specialized", "localalias", NULL };
	static const char *const pieces[] = { "cold", "part", NULL };
	char *dot;

	while ((dot = strrchr(symbol, '.'))) {
		char *end = dot + strlen(dot);

		if (dot + 1 + strspn(dot + 1, "0123456789") == end) {
			end = dot;
			dot = memrchr(symbol, '.', end - symbol);
			if (!dot)
				break;
		}
		if (is_one_of(dot + 1, end - dot - 1, pieces))
			return false;
		if (!is_one_of(dot + 1, end - dot - 1, clones))
			break;
		*dot = '\0';
	}
	return true;
}

/* The symbol without its version and clone suffixes, to free(); NULL for a piece of a function. */
static char *symbol_stem(const char *symbol)
{
	char *stem = alloc_string(symbol);

	*strchrnul(stem, '@') = '\0';
	if (cut_clone_suffixes(stem))
		return stem;
	free(stem);
	return NULL;
}

/* NULL for a name that is not mangled. */
static char *demangle(const char *stem, enum name_form form)
{
	int options = form == NAME_SIGNATURE ? DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP : DMGL_ANSI;
	char *name;

	if (!starts_with(stem, "_Z") && !starts_with(stem, "_R"))
		return NULL;
	/* The C++ demangler would ignore the dot of outlined code ("._omp_fn.0"); Rust uses dots.
	 */
	name = cplus_demangle(stem, options | (strchr(stem, '.') ? DMGL_RUST : DMGL_AUTO));
	if (name)
		tidy(name);
	return name;
}

char *symbol_name(const char *symbol, enum name_form form)
{
	char *stem = symbol_stem(symbol);
	char *name = stem ? demangle(stem, form) : NULL;

	if (!name)
		return stem;
	free(stem);
	return name;
}

int symbol_variant_rank(const char *symbol)
{
	int rank = is_gnu_v3_mangled_ctor(symbol);

	return rank ? rank : (int)is_gnu_v3_mangled_dtor(symbol);
}

/* Collects the names of scopes and of the function itself, which mangling keeps as they are. */
static void collect_words(struct name_query *query)
{
	static const char *const abbreviated[] = {
		"std",	    "allocator",      "string",	 "basic_string",
		"istream",  "basic_istream",  "ostream", "basic_ostream",
		"iostream", "basic_iostream", NULL
	};
	const char *name = query->name;
	int depth = 0;

	for (size_t at = 0, length; name[at]; at += length ? length : 1) {
		for (length = 0; is_word_char(name[at + length]);)
			length++;
		depth += !!strchr("<({", name[at]) - !!strchr(">)}", name[at]);
		if (length == strlen("operator") && starts_with(name + at, "operator"))
			break;
		if (length == 0 || depth != 0 || (at > 0 && !strchr(":~", name[at - 1])) ||
		    is_one_of(name + at, length, abbreviated))
			continue;
		*ARRAY_PUSH(query->words, query->word_count, query->word_capacity) =
			alloc_printf("%.*s", (int)length, name + at);
	}
}

/* Mangling abbreviates only words in lower case. */
bool name_is_own_word(const char *text)
{
	bool has_capital = false;

	for (; is_word_char(*text); text++)
		has_capital |= *text >= 'A' && *text <= 'Z';
	return has_capital && !*text;
}

void name_query_init(struct name_query *query, const char *text)
{
	bool exact = text[0] == '=';

	text += exact;
	*query = (struct name_query){ .text = text, .exact = exact };
	query->name = alloc_string(starts_with(text, "::") ? text + 2 : text);
	tidy(query->name);
	collect_words(query);
}

void name_query_clear(struct name_query *query)
{
	for (size_t i = 0; i < query->word_count; i++)
		free(query->words[i]);
	free(query->words);
	free(query->name);
}

/* What is left of `name` after `wanted`, which may omit template arguments; NULL if they differ. */
static const char *match_prefix(const char *wanted, const char *name)
{
	while (name && (*wanted || *name == '<')) {
		if (*name == *wanted) {
			name++;
			wanted++;
		} else {
			name = *name == '<' ? skip_template(name) : NULL;
		}
	}
	return name;
}

static bool demangles_to(const char *stem, enum name_form form, const char *wanted)
{
	static const char *const qualifiers[] = { "const", "&", "&&", "const&", "const&&", NULL };
	char *name = demangle(stem, form);
	const char *rest = match_prefix(wanted, name);
	bool same = rest && (*rest == '\0' ||
			     (form == NAME_SIGNATURE && is_one_of(rest, strlen(rest), qualifiers)));

	free(name);
	return same;
}

bool name_query_matches(const struct name_query *query, const char *symbol)
{
	char *stem;
	bool same;

	if (query->exact)
		return strcmp(symbol, query->text) == 0;
	/* Demangling costs a hundred times as much. The last word is the rarest. */
	for (size_t i = query->word_count; i-- > 0;)
		if (!strstr(symbol, query->words[i]))
			return false;
	stem = symbol_stem(symbol);
	if (!stem)
		return false;
	same = strcmp(symbol, query->text) == 0 || strcmp(stem, query->name) == 0 ||
	       demangles_to(stem, NAME_PLAIN, query->name) ||
	       (strchr(query->name, '(') && demangles_to(stem, NAME_SIGNATURE, query->name));
	free(stem);
	return same;
}
