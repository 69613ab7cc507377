/* Tests which frame labels a stack. In each case a * marks the one that a user would look for. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "stack/own_frame.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define LIBC "/usr/lib/x86_64-linux-gnu/libc.so.6"
#define OWN "/home/ada/solver"
#define CONDA "/scratch/ada/ml"
#define NATIVE(name, source, in)                                     \
	{                                                            \
		.function = (name), .file = (source), .module = (in) \
	}
#define PYTHON(name, source)                                         \
	{                                                            \
		.function = (name), .file = (source), .python = true \
	}
#define START NATIVE("__libc_start_main", NULL, LIBC), NATIVE("_start", NULL, OWN)
#define EXPECT(...) expect((struct frame[]){ __VA_ARGS__, { .offset = 1 } })

static void expect(struct frame *items)
{
	struct frames frames = { .items = items };
	size_t marked = SIZE_MAX;

	for (struct frame *frame = items; !frame->offset; frame++, frames.count++) {
		frame->line = frame->file ? 7 : 0;
		if (frame->function && frame->function[0] == '*') {
			frame->function++;
			marked = frames.count;
		}
	}
	assert_int_equal(own_frame(&frames), marked);
}

TEST(runtimes_and_inlined_headers_are_passed_over)
{
	EXPECT(NATIVE("__memset_evex", "../sysdeps/x86_64/memset.S", LIBC),
	       NATIVE("memset", "/usr/include/x86_64-linux-gnu/bits/string_fortified.h", OWN),
	       NATIVE("std::fill", "/opt/gcc-13/include/c++/13/bits/stl_algobase.h", OWN),
	       NATIVE("Eigen::resize", "/usr/include/eigen3/Eigen/Core", OWN),
	       NATIVE("*setup", "/home/ada/grid.h", OWN), NATIVE("main", "/home/ada/main.cpp", OWN),
	       START);
	EXPECT(NATIVE("_gfortran_internal_pack", NULL, "/sw/gcc/lib64/libgfortran.so.5"),
	       NATIVE("*physics::flux", "/home/ada/flux.f90", OWN), START);
	EXPECT(NATIVE("alloc::vec::from_elem", "/rustc/1a2b/library/alloc/src/vec/mod.rs", OWN),
	       NATIVE("ndarray::zeros", "/home/ada/.cargo/registry/src/ndarray/lib.rs", OWN),
	       NATIVE("*core::setup", "/home/ada/core/src/lib.rs", OWN), START);
}

TEST(a_static_allocator_and_its_insides_are_passed_over)
{
	EXPECT(NATIVE("arena_grow", "/home/ada/jemalloc/arena.c", OWN),
	       NATIVE("malloc", "/home/ada/jemalloc/jemalloc.c", OWN),
	       NATIVE("operator new[]", NULL, OWN), NATIVE("*setup", "/home/ada/main.cpp", OWN),
	       START);
}

TEST(a_line_is_preferred_but_not_required)
{
	EXPECT(NATIVE("dgemm_", NULL, OWN), NATIVE("*main", "/home/ada/main.c", OWN), START);
	EXPECT(NATIVE("std::vector<int>::resize", NULL, OWN), NATIVE("*setup", NULL, OWN),
	       NATIVE("main", NULL, OWN), START);
}

TEST(python_packages_and_the_interpreter_are_passed_over)
{
	EXPECT(NATIVE("posix_memalign", NULL, LIBC),
	       NATIVE("c10::alloc_cpu", "/pytorch/c10/alloc.cpp",
		      CONDA "/lib/python3.12/site-packages/torch/lib/libc10.so"),
	       NATIVE("mkl_alloc", NULL, CONDA "/lib/libmkl_core.so.2"),
	       PYTHON("forward", CONDA "/lib/python3.12/site-packages/torch/nn/linear.py"),
	       PYTHON("wrapper", CONDA "/lib/python3.12/contextlib.py"),
	       NATIVE("_PyEval_Vector", "/build/Python/ceval.c", CONDA "/bin/python3.12"),
	       PYTHON("__init__", "<string>"), PYTHON("*train", "train.py"));
	EXPECT(PYTHON(NULL, NULL), PYTHON("*addpackage", "<frozen site>"));
	EXPECT(NATIVE(NULL, NULL, "/usr/lib/python3.11/lib-dynload/_queue.cpython-311.so"),
	       PYTHON("*_worker", "/usr/lib/python3.11/concurrent/futures/thread.py"));
	EXPECT(NATIVE("*kernel", "/home/ada/ext.c", "/home/ada/ext.cpython-312.so"),
	       PYTHON("train", "/home/ada/train.py"));
}

TEST(installed_software_is_labelled_by_its_program)
{
	EXPECT(NATIVE("malloc", NULL, LIBC), NATIVE("lzma_alloc", NULL, "/usr/lib/liblzma.so.5"),
	       NATIVE("*coder_run", NULL, "/usr/bin/xz"), NATIVE("main", NULL, "/usr/bin/xz"),
	       START);
	EXPECT(NATIVE("malloc", NULL, LIBC), NATIVE("*worker", NULL, "/usr/lib/liblzma.so.5"),
	       NATIVE("start_thread", NULL, LIBC));
	EXPECT(NATIVE("mkl_alloc", NULL, CONDA "/lib/libmkl_core.so.2"),
	       PYTHON("copy", CONDA "/lib/python3.12/copy.py"),
	       PYTHON("*load", CONDA "/lib/python3.12/site-packages/vllm/loader.py"),
	       PYTHON("<module>", CONDA "/bin/vllm"));
	EXPECT(NATIVE("*mmap", NULL, LIBC), NATIVE("dl_main", NULL, "/lib64/ld-linux-x86-64.so.2"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(runtimes_and_inlined_headers_are_passed_over),
		cmocka_unit_test(a_static_allocator_and_its_insides_are_passed_over),
		cmocka_unit_test(a_line_is_preferred_but_not_required),
		cmocka_unit_test(python_packages_and_the_interpreter_are_passed_over),
		cmocka_unit_test(installed_software_is_labelled_by_its_program),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
