/* Ranks frames by their functions' names and by where their sources and modules lie. */
#include "model/code_rank.h"

#include <fnmatch.h>
#include <string.h>

#include "model/alloc.h"

/* The lists hold patterns for fnmatch(), in which * matches a slash too. */
static const char *const allocator_functions[] = { "malloc",
						   "calloc",
						   "realloc",
						   "reallocarray",
						   "free",
						   "memalign",
						   "posix_memalign",
						   "aligned_alloc",
						   "valloc",
						   "pvalloc",
						   "operator new*",
						   "operator delete*",
						   "__libc_*alloc",
						   "je_*alloc*",
						   "tc_*alloc*",
						   "tc_new*",
						   "mi_*alloc*",
						   "_rjem_*",
						   "__rust_*alloc*",
						   "__rustc::__rust_*alloc*",
						   "__rdl_*",
						   "__rg_*",
						   NULL };

static const char *const runtime_functions[] = {
	"std::*",    "__gnu_cxx::*",   "core::*",  "alloc::*", "<std::*",  "<core::*",
	"<alloc::*", "<* as alloc::*", "memset",   "memcpy",   "memmove",  "__mem*",
	"__str*",    "mmap",	       "mmap64",   "_start",   "__libc_*", "_IO_*",
	"__cxa_*",   "_gfortran*",     "GOMP_*",   "gomp_*",   "__kmp*",   "start_thread",
	"clone",     "clone3",	       "__clone*", NULL
};

/* Without their folders. */
static const char *const runtime_modules[] = {
	"libc.so*",	 "libc-2.*",	    "ld-*.so*",		"libm.so*",	"libm-2.*",
	"libmvec[.-]*",	 "libpthread[.-]*", "libdl[.-]*",	"librt[.-]*",	"libgcc_s[.-]*",
	"libstdc++*",	 "libc++*",	    "libgfortran*",	"libquadmath*", "libifcore*",
	"libintlc*",	 "libirc*",	    "libflang*",	"libgomp*",	"libomp[.-]*",
	"libiomp*",	 "libnvomp*",	    "libjemalloc*",	"libtcmalloc*", "libmimalloc*",
	"libtbbmalloc*", "libstepscope*",   "lib[altm]san.so*", "libstd-*.so",	"libpython[23]*",
	"python",	 "python[23]",	    "python[23].*",	"*\\[vdso\\]*", NULL
};

static const char *const runtime_sources[] = { "*/include/c++/*",
					       "*/lib/gcc/*",
					       "*/lib/clang/*",
					       "/usr/include/bits/*",
					       "/usr/include/*-linux-gnu/bits/*",
					       "/rustc/*",
					       "/rust/deps/*",
					       "/usr/src/rustc-*",
					       "*/rustlib/src/*",
					       "library/std/*",
					       "library/core/*",
					       "library/alloc/*",
					       "*/sysdeps/*",
					       "*/libstdc++-v3/*",
					       "*/libgfortran/*",
					       "*/libgomp/*",
					       NULL };

static const char *const packages[] = { "*/site-packages/*", "*/dist-packages/*", NULL };

static const char *const python_library[] = { "*/lib/python[23].*/*", "*/lib64/python[23].*/*",
					      "<frozen *", NULL };

/* Of sources and modules alike. /usr/src and /usr/local/src are where containers put their own. */
static const char *const installed[] = { "/usr/include/*",
					 "/usr/lib*",
					 "/usr/bin/*",
					 "/usr/sbin/*",
					 "/usr/share/*",
					 "/usr/games/*",
					 "/lib/*",
					 "/lib64/*",
					 "/bin/*",
					 "/sbin/*",
					 "/usr/local/include/*",
					 "/usr/local/lib*",
					 "/usr/local/bin/*",
					 "/usr/local/cuda*",
					 "/usr/local/Ascend/*",
					 "/usr/local/src/conda/*",
					 "/opt/rocm*",
					 "/opt/intel/*",
					 "/opt/nvidia/*",
					 "/opt/cray/*",
					 "/opt/hpcx/*",
					 "/opt/amazon/*",
					 "/opt/rh/*",
					 "/nix/store/*",
					 "/cvmfs/*",
					 "*/opt/spack/*",
					 "*/spack-stage/*",
					 "*/conda/lib/*",
					 "*/conda/include/*",
					 "*conda[23]/*",
					 "*/miniconda/*",
					 "*/miniforge*/*",
					 "*/mambaforge/*",
					 "*/envs/*/lib/*",
					 "*/envs/*/include/*",
					 "*/envs/*/bin/*",
					 "*/conda-bld/*",
					 "*/feedstock_root/*",
					 "*-conda-linux-gnu/*",
					 "*/sysroot/usr/include/*",
					 "*/.cargo/registry/*",
					 "/cargo/registry/*",
					 NULL };

static const char *const environment_folders[] = { "/lib/*", "/include/*", "/bin/*", NULL };

static bool matches(const char *text, const char *const *patterns)
{
	for (; text && *patterns; patterns++)
		if (fnmatch(*patterns, text, 0) == 0)
			return true;
	return false;
}

struct code_environment code_environment(const struct code *frame)
{
	static const char *const signs[] = { "/lib/python3",	  "/bin/python3",
					     "/lib/libstdc++.so", "/lib/libgomp.so",
					     "/lib/libomp.so",	  "/lib/libgfortran.so" };
	const char *path = frame->python ? frame->file : frame->module, *sign;

	for (size_t i = 0; path && i < ARRAY_SIZE(signs); i++)
		if ((sign = strstr(path, signs[i])))
			return (struct code_environment){ path, sign - path };
	return (struct code_environment){ 0 };
}

static bool is_installed(const char *path, struct code_environment environment)
{
	if (path && environment.path && strncmp(path, environment.path, environment.length) == 0 &&
	    matches(path + environment.length, environment_folders))
		return true;
	return matches(path, installed) || matches(path, packages) || matches(path, python_library);
}

static enum code_rank rank_python(const struct code *frame, struct code_environment environment)
{
	/* NumPy compiles its dispatchers from text. */
	if (!frame->file || strcmp(frame->file, "<__array_function__ internals>") == 0)
		return CODE_RUNTIME;
	if (matches(frame->file, packages))
		return CODE_PROGRAM;
	if (matches(frame->file, python_library))
		return CODE_LIBRARY;
	if (is_installed(frame->file, environment))
		return CODE_PROGRAM;
	/* "<string>" is the user's with python -c, but also what dataclasses and the like generate.
	 */
	return frame->file[0] == '<' ? CODE_OWN_WITHOUT_LINE : CODE_OWN;
}

static enum code_rank rank_native(const struct code *frame, struct code_environment environment)
{
	const char *slash = frame->module ? strrchr(frame->module, '/') : NULL;
	const char *name = slash ? slash + 1 : frame->module;

	if (!name || matches(name, runtime_modules) || matches(frame->file, runtime_sources))
		return CODE_RUNTIME;
	/* The modules of CPython itself say less than the Python line that called them. */
	if (strstr(frame->module, "/lib-dynload/"))
		return CODE_RUNTIME;
	/* A user may write a std::hash, or a namespace core. Then the file tells. */
	if (!frame->file && matches(frame->function, runtime_functions))
		return CODE_RUNTIME;
	if (is_installed(frame->module, environment))
		return strstr(name, ".so") ? CODE_LIBRARY : CODE_PROGRAM;
	if (is_installed(frame->file, environment))
		return CODE_LIBRARY;
	return frame->line ? CODE_OWN : CODE_OWN_WITHOUT_LINE;
}

enum code_rank code_rank(const struct code *frame, struct code_environment environment)
{
	return frame->python ? rank_python(frame, environment) : rank_native(frame, environment);
}

bool code_is_allocator(const struct code *frame)
{
	return matches(frame->function, allocator_functions);
}

bool code_is_stepscope(const char *module)
{
	const char *slash = module ? strrchr(module, '/') : NULL;

	return module && fnmatch("libstepscope*.so*", slash ? slash + 1 : module, 0) == 0;
}
