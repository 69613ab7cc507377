/* Tests the unwinder on this process's own stacks, against libgcc's through backtrace(). */
#include <dwarf.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <ucontext.h>

#include "own_modules.h"
#include "stack/rules.h"
#include "stack/unwinder.h"

#define KEPT __attribute__((noinline))
#define TRAP_FLAG 0x100

static struct unwinder *unwinder;
static struct stack_record record;
static char chunks[STACK_MAX_CHUNKS * STACK_CHUNK_BYTES];
static struct native_stack stack;
static void *expected[2 * STACK_MAX_FRAMES]; /* from the interrupted instruction outwards */
static size_t expected_count, steps, wrong_steps;
static volatile int after, stepping;

static void copy_registers(const mcontext_t *context)
{
#if defined(__x86_64__)
	static const int order[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
				     REG_RBP, REG_RSP, REG_R8,	REG_R9,	 REG_R10, REG_R11,
				     REG_R12, REG_R13, REG_R14, REG_R15 };

	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		record.registers[i] = context->gregs[order[i]];
	record.pc = context->gregs[REG_RIP];
#else
	memcpy(record.registers, context->regs, sizeof(context->regs));
	record.registers[REGISTER_SP] = context->sp;
	record.pc = context->pc;
#endif
	record.sp = record.registers[REGISTER_SP];
}

/* Through the kernel, which stops where the stack does. */
static void copy_stack(void)
{
	int memory = open("/proc/self/mem", O_RDONLY);

	record.chunks =
		pread(memory, chunks, sizeof(chunks), record.sp & ~(STACK_CHUNK_BYTES - 1ULL)) /
		STACK_CHUNK_BYTES;
	record.unreadable = 0;
	close(memory);
}

static void walk(void)
{
	unwinder_walk(unwinder, &layout, &record, chunks, &stack);
}

static uint64_t copied_at(uint64_t address)
{
	uint64_t value;

	memcpy(&value, chunks + (address - (record.sp & ~(STACK_CHUNK_BYTES - 1ULL))),
	       sizeof(value));
	return value;
}

static bool is_as_expected(void)
{
	bool same = stack.end == UNWIND_COMPLETE && stack.count == expected_count;

	for (size_t i = 0; same && i < stack.count; i++) {
		const struct native_frame *frame = &stack.frames[i];

		same = frame->pc == (uint64_t)expected[i];
#if defined(__x86_64__)
		same = same && (i == 0 ? !frame->slot : copied_at(frame->slot) == frame->pc);
#endif
	}
	return same;
}

static void on_signal(int signal, siginfo_t *info __attribute__((unused)), void *context)
{
	size_t count = backtrace(expected, ARRAY_SIZE(expected)), first = 0;

	copy_registers(&((ucontext_t *)context)->uc_mcontext);
	copy_stack();
	while (first < count && (uint64_t)expected[first] != record.pc)
		first++;
	expected_count = count - first;
	memmove(expected, expected + first, expected_count * sizeof(*expected));
	if (signal == SIGTRAP) {
#if defined(__x86_64__)
		greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];

		*flags = stepping ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
#endif
		walk();
		steps++;
		if (!is_as_expected() && wrong_steps++ < 10)
			print_message("at %#llx in %s: %zu frames, not %zu, and end %d\n",
				      record.pc - range_of(record.pc)->start +
					      range_of(record.pc)->offset,
				      range_of(record.pc)->module->file.path, stack.count,
				      expected_count, stack.end);
	}
}

/* The stack is taken just past a system call. */
static KEPT void take(void)
{
	raise(SIGUSR1);
	after = 1;
}

static void expect_whole_stack(size_t at_least)
{
	walk();
	assert_int_equal(stack.end, UNWIND_COMPLETE);
	assert_in_range(stack.count, at_least, STACK_MAX_FRAMES);
	assert_true(is_as_expected());
	assert_null(unwinder_take_warning(unwinder));
}

TEST(frames_of_every_shape_are_followed)
{
	static const char *const builds[] = { "shapes-gcc", "shapes-clang", "frames-cpp-lto",
					      "frames-fortran-lto", "frames-rust-lto" };

	for (size_t i = 0; i < ARRAY_SIZE(builds); i++) {
		load_fixture(builds[i])(take);
		expect_whole_stack(7);
	}
}

static void nothing(void)
{
}

/* That takes in prologues, epilogues, the PLT, lazy binding and the vDSO. */
TEST(a_walk_may_start_at_any_instruction)
{
#if defined(__x86_64__)
	static const char *const builds[] = { "shapes-gcc", "shapes-clang" };

	for (size_t i = 0; i < ARRAY_SIZE(builds); i++) {
		fixture_run *run = load_fixture(builds[i]);

		take();
		walk();
		steps = wrong_steps = 0;
		stepping = true;
		__asm__ volatile("int3" ::: "memory");
		run(nothing);
		stepping = false;
		assert_true(steps > 500);
		assert_int_equal(wrong_steps, 0);
	}
#else
	print_message("only x86-64 lets a process step through itself\n");
	skip();
#endif
}

static void take_in_handler(int signal __attribute__((unused)))
{
	take();
	after = 2;
}

TEST(a_signal_frame_leads_to_the_interrupted_instruction)
{
	size_t exact = 0;

	list_modules();
	signal(SIGUSR2, take_in_handler);
	raise(SIGUSR2);
	expect_whole_stack(8);
	for (size_t i = 0; i < stack.count; i++)
		exact += !stack.frames[i].is_return;
	assert_int_equal(exact, 3); /* the first, the trampoline, and the one after it */
}

static void *take_in_thread(void *result)
{
	take();
	return result;
}

TEST(the_stacks_of_threads_and_openmp_workers_end)
{
	pthread_t thread;

	load_fixture("frames-c-openmp")(take);
	expect_whole_stack(7);
	pthread_create(&thread, NULL, take_in_thread, NULL);
	pthread_join(thread, NULL);
	expect_whole_stack(5);
}

/* libgcc cannot read these, so the same code with .eh_frame says how many frames there are. */
TEST(debug_frame_serves_in_the_module_and_in_its_debug_file)
{
	static const char *const builds[] = { "shapes-gcc", "shapes-debug-frame", "shapes-split" };
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(builds); i++) {
		load_fixture(builds[i])(take);
		walk();
		count = count ? count : expected_count;
		assert_true(i == 0 || expected_count < count);
		assert_int_equal(stack.end, UNWIND_COMPLETE);
		assert_int_equal(stack.count, count);
	}
}

static KEPT void recurse(int depth, size_t bytes) /* NOLINT(misc-no-recursion) */
{
	volatile uint8_t room[bytes];

	room[0] = 0;
	if (depth > 0)
		recurse(depth - 1, bytes);
	else
		take();
	after = room[0];
}

static void expect_start_of_stack(enum unwind_end end, size_t least, size_t most)
{
	walk();
	assert_int_equal(stack.end, end);
	assert_in_range(stack.count, least, most);
	for (size_t i = 0; i < stack.count; i++)
		assert_int_equal(stack.frames[i].pc, (uint64_t)expected[i]);
}

TEST(a_stack_that_is_cut_off_says_why)
{
	list_modules();
	recurse(STACK_MAX_FRAMES, 1);
	expect_start_of_stack(UNWIND_TOO_DEEP, STACK_MAX_FRAMES, STACK_MAX_FRAMES);
	recurse(2 * STACK_MAX_CHUNKS, STACK_CHUNK_BYTES);
	expect_start_of_stack(UNWIND_TOO_DEEP, STACK_MAX_CHUNKS, STACK_MAX_CHUNKS + 5);
	record.unreadable = 3 << 4;
	expect_start_of_stack(UNWIND_UNREADABLE, 4, 9);
}

#if defined(__x86_64__)
static KEPT void run_generated(const void *code, size_t size)
{
	void *page = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_true(page != MAP_FAILED);
	((fixture_run *)memcpy(page, code, size))(take);
	munmap(page, size);
}

/* libgcc stops at the generated code. */
TEST(generated_code_is_crossed_only_by_a_true_frame_pointer)
{
	/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
	static const uint8_t framed[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
	/* The same with push %rdi twice and mov %rsp,%rbp: what rbp leads to is no return address.
	 */
	static const uint8_t unframed[] = { 0x55, 0x57, 0x57, 0x48, 0x89, 0xe5,
					    0xff, 0xd7, 0x5f, 0x5f, 0x5d, 0xc3 };
	void *outer[STACK_MAX_FRAMES];
	size_t count = backtrace(outer, ARRAY_SIZE(outer));

	list_modules();
	run_generated(framed, sizeof(framed));
	walk();
	assert_int_equal(stack.end, UNWIND_COMPLETE);
	assert_true(stack.count > expected_count + count - 1);
	for (size_t i = 1; i < count - 1; i++)
		assert_int_equal(stack.frames[stack.count - i].pc, (uint64_t)outer[count - i]);
	run_generated(unframed, sizeof(unframed));
	expect_start_of_stack(UNWIND_NO_MODULE, expected_count, expected_count);
}
#endif

TEST(a_corrupt_module_ends_stacks_and_costs_one_warning)
{
	fixture_run *run = load_fixture("shapes-gcc");
	struct module_range *range = range_of((uint64_t)run);
	const struct module *sound = range->module;
	struct module damaged = damage(sound, 0, 0);
	char *warning;

	run(take);
	range->module = &damaged;
	assert_int_equal(ftruncate(damaged.file.fd, 2000), 0);
	expect_start_of_stack(UNWIND_FAILED, 3, 6);
	walk();
	warning = unwinder_take_warning(unwinder);
	assert_string_equal(warning, "cannot read /job/damaged.so: it is corrupt, so stacks end "
				     "where they reach it");
	assert_null(unwinder_take_warning(unwinder));
	free(warning);
	/* More modules than the child keeps. */
	for (unsigned int seed = 0; seed < 100; seed++) {
		close(damaged.file.fd);
		damaged = damage(sound, seed, 100);
		walk();
		assert_in_range(stack.count, 3, STACK_MAX_FRAMES);
		free(unwinder_take_warning(unwinder));
		assert_null(unwinder_take_warning(unwinder));
	}
	range->module = sound;
	expect_whole_stack(9);
}

TEST(rules_that_loop_or_overflow_are_refused)
{
	struct rule_step programs[][4] = {
		{ { DW_OP_skip, 0, 0 } },
		{ { DW_OP_constu, 0, 1 }, { DW_OP_skip, 0, 0 } },
		{ { DW_OP_rot, 0, 0 }, { DW_OP_constu, 0, 1 }, { DW_OP_nop, 0, 0 } },
		{ { DW_OP_constu, 0, 1 }, { DW_OP_pick, 0, UINT64_MAX }, { DW_OP_nop, 0, 0 } },
		{ { DW_OP_constu, 0, UINT64_MAX }, { DW_OP_deref, 0, 1 }, { DW_OP_nop, 0, 0 } },
	};
	struct registers callee = { 0 }, caller;

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		programs[i][3].operation = STEP_SET_CFA;
		assert_int_not_equal(
			rules_apply(&(struct rules){ .count = 4, .steps = programs[i] },
				    &(struct stack_copy){ &record, chunks }, &callee, &caller),
			VALUE_KNOWN);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_walk_may_start_at_any_instruction), /* before anything is bound */
		cmocka_unit_test(frames_of_every_shape_are_followed),
		cmocka_unit_test(a_signal_frame_leads_to_the_interrupted_instruction),
		cmocka_unit_test(the_stacks_of_threads_and_openmp_workers_end),
		cmocka_unit_test(debug_frame_serves_in_the_module_and_in_its_debug_file),
		cmocka_unit_test(a_stack_that_is_cut_off_says_why),
#if defined(__x86_64__)
		cmocka_unit_test(generated_code_is_crossed_only_by_a_true_frame_pointer),
#endif
		cmocka_unit_test(a_corrupt_module_ends_stacks_and_costs_one_warning),
		cmocka_unit_test(rules_that_loop_or_overflow_are_refused),
	};
	struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO };
	int failures;

	if (argc > 1 && strcmp(argv[1], INSPECTOR_VERB) == 0)
		return inspector_main(argc - 1, argv + 1);
	backtrace(expected, 1); /* loads libgcc */
	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGTRAP, &action, NULL);
	unwinder = unwinder_new();
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	unwinder_free(unwinder);
	return failures;
}
