/* In the inspector's child: readable names from the symbols and DWARF of C, C++, Fortran and Rust.
 */
#include "stack/function_name.h"

#include <ctype.h>
#include <dwarf.h>
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

#undef ARRAY_SIZE /* libiberty has one too */
#include "model/alloc.h"
#include "probe/symbol_name.h"

#define OPENMP_MARK "(OpenMP region)"
#define MAX_SCOPES 32
#define MAX_REFERENCES 8

static bool is_mangled(const char *symbol)
{
	return symbol && symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

static bool is_outlined(const char *name)
{
	return name && (strstr(name, "._omp_fn.") || strstr(name, ".omp_outlined") ||
			strstr(name, ".omp_task_entry"));
}

/* Go's names have dots too, so only the suffixes that compilers are known to add are cut. */
static void cut_suffixes(char *symbol)
{
	static const char *const suffixes[] = {
		"cold",		  "part",    "isra",	     "constprop",
		"lto_priv",	  "llvm",    "__uniq",	     "specialized",
		"localalias",	  "_omp_fn", "omp_outlined", "omp_outlined_debug__",
		"omp_task_entry",
	};

	*strchrnul(symbol, '@') = '\0';
	for (char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.')) {
		size_t length = strcspn(dot + 1, ".");
		bool known = is_mangled(symbol) || isdigit((unsigned char)dot[1]);

		for (size_t i = 0; !known && i < ARRAY_SIZE(suffixes); i++)
			known = strlen(suffixes[i]) == length &&
				!memcmp(suffixes[i], dot + 1, length);
		if (known) {
			*dot = '\0';
			return;
		}
	}
}

/* gfortran's spelling; NULL for any other. */
static char *fortran_name(const char *stem)
{
	const char *mark = strstr(stem, "_MOD_");

	if (strcmp(stem, "MAIN__") == 0)
		return alloc_string("(main program)");
	if (strncmp(stem, "__", 2) != 0 || !mark || mark <= stem + 2)
		return NULL;
	return alloc_printf("%.*s::%s", (int)(mark - stem - 2), stem + 2, mark + strlen("_MOD_"));
}

/* Takes the name. */
static char *mark_outlined(char *name)
{
	char *marked = alloc_printf("%s%s" OPENMP_MARK, name, *name ? " " : "");

	free(name);
	return marked;
}

char *function_name_of_symbol(const char *symbol)
{
	char *name = rust_demangle(symbol, 0), *stem;

	if (name)
		return name;
	stem = alloc_string(symbol);
	cut_suffixes(stem);
	name = is_mangled(stem) ? symbol_name(stem, NAME_PLAIN) : fortran_name(stem);
	if (name)
		free(stem);
	else
		name = stem;
	return is_outlined(symbol) ? mark_outlined(name) : name;
}

static const char *text_of(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static const char *linkage_name(Dwarf_Die *entry)
{
	const char *name = text_of(entry, DW_AT_linkage_name);

	return name ? name : text_of(entry, DW_AT_MIPS_linkage_name);
}

/* The entry that stands where the source declares the function. */
static Dwarf_Die declaration_of(Dwarf_Die entry)
{
	for (int i = 0; i < MAX_REFERENCES; i++) {
		Dwarf_Attribute attribute;
		Dwarf_Die origin;

		if ((!dwarf_attr(&entry, DW_AT_abstract_origin, &attribute) &&
		     !dwarf_attr(&entry, DW_AT_specification, &attribute)) ||
		    !dwarf_formref_die(&attribute, &origin))
			break;
		entry = origin;
	}
	return entry;
}

/* The entries around one, outermost first. They are stored in order, each before its children. */
static size_t find_scopes(Dwarf_Die *entry, Dwarf_Die scopes[MAX_SCOPES])
{
	Dwarf_Die scope, next;
	size_t count = 0;

	if (!dwarf_diecu(entry, &scope, NULL, NULL))
		return 0;
	while (count < MAX_SCOPES && dwarf_child(&scope, &scope) == 0) {
		while (scope.addr < entry->addr && dwarf_siblingof(&scope, &next) == 0 &&
		       next.addr <= entry->addr)
			scope = next;
		if (scope.addr == entry->addr)
			return count;
		scopes[count++] = scope;
	}
	return 0;
}

/* Takes `outer`, which may be NULL. */
static char *join(char *outer, const char *inner)
{
	char *name = outer ? alloc_printf("%s::%s", outer, inner) : alloc_string(inner);

	free(outer);
	return name;
}

/* Takes the name of what is around the scope, and returns the scope's. Either may be NULL. */
static char *enter_scope(char *outer, Dwarf_Die *scope, bool holds_lambda)
{
	const char *name = text_of(scope, DW_AT_name);

	switch (dwarf_tag(scope)) {
	case DW_TAG_subprogram:
		if (!is_mangled(linkage_name(scope)))
			return name && !is_outlined(name) ? join(outer, name) : outer;
		free(outer);
		return function_name_of_symbol(linkage_name(scope));
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		if (holds_lambda && (!name || name[0] == '.' || name[0] == '_' || name[0] == '<'))
			name = "{lambda}";
		/* fall through */
	case DW_TAG_namespace:
	case DW_TAG_module:
		return name ? join(outer, name) : outer;
	default:
		return outer;
	}
}

/* GCC gives no linkage name to what is local to a file, and Fortran's is not for people. */
static char *name_by_scopes(Dwarf_Die *entry, const char *name)
{
	Dwarf_Die declaration = declaration_of(*entry), scopes[MAX_SCOPES];
	size_t count = find_scopes(&declaration, scopes);
	char *outer = NULL, *own, *whole;

	for (size_t i = 0; i < count; i++)
		outer = enter_scope(outer, &scopes[i],
				    i + 1 == count && !strcmp(name, "operator()"));
	if (outer && is_outlined(name))
		return mark_outlined(outer);
	own = function_name_of_symbol(name);
	whole = join(outer, own);
	free(own);
	return whole;
}

char *function_name_of_entry(Dwarf_Die *entry, const char *symbol)
{
	const char *linkage = linkage_name(entry), *name = text_of(entry, DW_AT_name);

	if (is_mangled(linkage))
		return function_name_of_symbol(linkage);
	if (symbol && (is_mangled(symbol) || !name))
		return function_name_of_symbol(symbol);
	if (name)
		return name_by_scopes(entry, name);
	return linkage ? function_name_of_symbol(linkage) : NULL;
}
