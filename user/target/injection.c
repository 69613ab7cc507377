/* The environment that loads libstepscope.so into a job. */
#include "target/injection.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "inject/layout.h"
#include "model/alloc.h"
#include "model/message.h"

#define LIBRARY_FILE LIBRARY_NAME ".so"
#define MAX_SEGMENTS 256

enum place {
	FIRST_IN_LIST,
	LAST_IN_LIST,
	ALONE,
};

static const struct variable {
	const char *name;
	enum place place;
	const char *value;   /* NULL for the library's path */
	const char *purpose; /* what is missing where another tool has it */
} table[] = {
	/* First, so that it stands above an allocator that the user preloads. */
	{ "LD_PRELOAD", FIRST_IN_LIST, NULL, NULL },
	{ "CUDA_INJECTION64_PATH", ALONE, NULL, "CUDA's device times" },
	{ "NVTX_INJECTION64_PATH", ALONE, NULL, "inlined NVTX markers" },
	{ "MSTX_INJECTION_PATH", ALONE, NULL, "inlined mstx markers" },
	{ "OPENCL_LAYERS", LAST_IN_LIST, NULL, NULL },
	/* AddressSanitizer would end a program that has any library before its own. */
	{ "ASAN_OPTIONS", FIRST_IN_LIST, "verify_asan_link_order=0", NULL },
};

static char *find_installed(void)
{
	static const char *const folders[] = { ".", "../lib/stepscope", "../lib", "../lib64" };
	char *program = realpath("/proc/self/exe", NULL), *found = NULL;

	if (program)
		*strrchr(program, '/') = '\0';
	for (size_t i = 0; program && !found && i < ARRAY_SIZE(folders); i++) {
		char *path = alloc_printf("%s/%s/" LIBRARY_FILE, program, folders[i]);

		found = realpath(path, NULL);
		free(path);
	}
	if (!found)
		message("cannot find " LIBRARY_FILE " in %s or its ../lib/stepscope; copy it there "
			"from the build folder",
			program ? program : "stepscope's folder");
	free(program);
	return found;
}

char *injection_find_library(const char *given)
{
	char *path = given ? alloc_string(given) : find_installed();

	if (!path || !strpbrk(path, " :$\t\n"))
		return path;
	message("the loader cannot preload %s, whose path has a space, a colon or a $; move it, "
		"with "
		"stepscope, to a folder without one",
		path);
	free(path);
	return NULL;
}

/* Also a copy elsewhere: two in one process would count everything twice. */
static bool is_ours(const struct variable *variable, const char *item)
{
	const char *name = strrchr(item, '/');

	return variable->value ? strcmp(item, variable->value) == 0
			       : strcmp(name ? name + 1 : item, LIBRARY_FILE) == 0;
}

static char *join(const struct variable *variable, const char *ours, const char *present)
{
	char *copy = alloc_string(present), *rest = copy, *others = alloc_string("");
	const char *separators = strcmp(variable->name, "LD_PRELOAD") == 0 ? ": " : ":";

	for (char *item; (item = strsep(&rest, separators));) {
		char *before = others;

		if (!*item || is_ours(variable, item))
			continue;
		others = alloc_printf(variable->place == FIRST_IN_LIST ? "%s:%s" : "%s%s:", before,
				      item);
		free(before);
	}

	char *assignment = variable->place == FIRST_IN_LIST
				   ? alloc_printf("%s=%s%s", variable->name, ours, others)
				   : alloc_printf("%s=%s%s", variable->name, others, ours);

	free(others);
	free(copy);
	return assignment;
}

char **injection_variables(const char *library, bool keeps_own, injection_note_function *note,
			   void *context)
{
	char **variables = alloc_zeroed(ARRAY_SIZE(table) + 1, sizeof(*variables));
	size_t count = 0;

	for (const struct variable *each = table; each < table + ARRAY_SIZE(table); each++) {
		const char *present = keeps_own ? getenv(each->name) : NULL;

		if (each->place != ALONE || !present || !*present || is_ours(each, present)) {
			variables[count++] = join(each, each->value ? each->value : library,
						  present && each->place != ALONE ? present : "");
			continue;
		}

		char *text = alloc_printf(
			"%s is left to %s, so %s are not recorded; unset it to have them",
			each->name, present, each->purpose);

		note(context, text);
		free(text);
	}
	return variables;
}

void injection_variables_free(char **variables)
{
	for (char **variable = variables; *variable; variable++)
		free(*variable);
	free(variables);
}

static int open_program(const char *path)
{
	struct stat file;

	return access(path, X_OK) == 0 && stat(path, &file) == 0 && S_ISREG(file.st_mode)
		       ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
		       : -1;
}

static int open_command(const char *name)
{
	if (strchr(name, '/'))
		return open_program(name);

	const char *search = getenv("PATH");
	char *folders = alloc_string(search ? search : "/bin:/usr/bin"), *rest = folders;
	int fd = -1;

	for (char *folder; fd < 0 && (folder = strsep(&rest, ":"));) {
		char *path = alloc_printf("%s/%s", *folder ? folder : ".", name);

		fd = open_program(path);
		free(path);
	}
	free(folders);
	return fd;
}

static const char *obstacle_in(int fd, const struct login *user)
{
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	struct stat file;

	if (fstat(fd, &file) < 0 || pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return NULL;
	if (header.e_ident[EI_CLASS] != ELFCLASS64)
		return "is a 32-bit program; build it for 64 bits";
	if ((file.st_mode & S_ISUID && file.st_uid != (user ? user->uid : getuid())) ||
	    (file.st_mode & S_ISGID && file.st_gid != (user ? user->gid : getgid())))
		return "is set-user-ID or set-group-ID; run a copy without those bits";
	for (uint64_t i = 0; i < header.e_phnum && i < MAX_SEGMENTS; i++)
		if (pread(fd, &segment, sizeof(segment),
			  (off_t)(header.e_phoff + i * sizeof(segment))) != sizeof(segment) ||
		    segment.p_type == PT_INTERP)
			return NULL;
	return "is linked statically; link it dynamically";
}

bool injection_is_readable(const char *library, const struct login *user)
{
	if (!login_borrow(user))
		return true;

	bool is_readable = !faccessat(AT_FDCWD, library, R_OK, AT_EACCESS);

	login_give_back();
	if (!is_readable)
		message("%s cannot read %s; install stepscope where every user can", user->name,
			library);
	return is_readable;
}

void injection_check_command(const char *name, const struct login *user,
			     injection_note_function *note, void *context)
{
	int fd = open_command(name);

	if (fd < 0)
		return;

	const char *obstacle = obstacle_in(fd, user);

	close(fd);
	if (!obstacle)
		return;

	char *text = alloc_printf("%s is traced without the library, since it %s", name, obstacle);

	note(context, text);
	free(text);
}
