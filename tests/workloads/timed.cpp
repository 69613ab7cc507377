/*
 * Calls functions that are hard to time, and keeps accounts of them by its own clock.
 *
 * usage: timed CASE...
 *
 * The clock is read just outside and just inside each call. A true measurement lies between the
 * two, however the thread is preempted. The accounts go to the file accounts.out, so that standard
 * output, a checksum for each case, is the same in every run.
 */
#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <ucontext.h>
#include <vector>

#include "part.h"
#include "workload.h"

using value_t = unsigned long;

namespace
{

struct Times {
	long count = 0;
	uint64_t total_ns = 0, busy_ns = 0, max_ns = 0;
};

struct Account {
	long calls = 0;
	Times inside, outside;
};

std::map<std::string, Account> accounts;
std::mutex accounts_lock;
FILE *accounts_file;

uint64_t now()
{
	return clock_ns(CLOCK_MONOTONIC);
}

void book(const char *name, Times Account::*side, uint64_t start, bool nested = false)
{
	uint64_t duration = now() - start;
	std::lock_guard<std::mutex> guard(accounts_lock);
	Times &times = accounts[name].*side;

	times.count++;
	times.total_ns += duration;
	times.busy_ns += nested ? 0 : duration;
	times.max_ns = std::max(times.max_ns, duration);
}

void count_call(const char *name)
{
	std::lock_guard<std::mutex> guard(accounts_lock);

	accounts[name].calls++;
}

/* Inlined, so that the call of `function` is a direct one. */
__attribute__((always_inline)) inline value_t
outside(const char *name, value_t (*function)(value_t), value_t value, bool nested = false)
{
	count_call(name);

	uint64_t start = now();
	value_t result = function(value);

	book(name, &Account::outside, start, nested);
	return result;
}

#define CALL(function, ...) outside(#function, function, __VA_ARGS__)

/* Long beside the cost of a probe, so that a call timed wrongly falls outside its bracket. */
value_t work(value_t value, uint64_t ns = 200000)
{
	for (uint64_t end = now() + ns; now() < end;)
		;
	return value * 2654435761UL + 1;
}

value_t work_inside(const char *name, value_t value)
{
	uint64_t start = now();

	value = work(value);
	book(name, &Account::inside, start);
	return value;
}

void print_times(const char *side, const Times &times)
{
	fprintf(accounts_file, ",\"%s\":{\"total_ns\":%lu,\"busy_ns\":%lu,\"max_ns\":%lu}", side,
		times.total_ns, times.busy_ns, times.max_ns);
}

void print_accounts()
{
	for (const auto &[name, account] : accounts) {
		fprintf(accounts_file, "{\"name\":\"%s\",\"calls\":%ld,\"returns\":%ld",
			name.c_str(), account.calls, account.outside.count);
		print_times("inside", account.inside);
		print_times("outside", account.outside);
		fprintf(accounts_file, "}\n");
	}
}

constexpr value_t DEPTH = 1000, BRANCHINGS = 7, COROUTINES = 4;

jmp_buf landing;

struct Coroutine {
	ucontext_t own, caller;
	std::vector<char> stack = std::vector<char>(256 * KIB);
	value_t result = 0;
} coroutines[COROUTINES];

} // namespace

/* A constructor has two symbols at one address. */
struct Widget {
	explicit Widget(value_t seed);
	value_t value;
};

PROBED Widget::Widget(value_t seed) : value(work_inside("Widget::Widget", seed))
{
}

extern "C" {

PROBED value_t plain(value_t value)
{
	return work_inside("plain", value) + value;
}

PROBED value_t descend(value_t level)
{
	uint64_t start = now();
	value_t result = level > 1 ? CALL(descend, level - 1, true) : work(level);

	book("descend", &Account::inside, start, level < DEPTH);
	return result * 3 + level;
}

PROBED value_t branch(value_t level)
{
	uint64_t start = now();
	value_t result = work(level, 20000);

	for (int i = 0; i < 2 && level > 1; i++)
		result += CALL(branch, level - 1, true);
	book("branch", &Account::inside, start, level < BRANCHINGS);
	return result;
}

/* An odd value marks a call that came through hand_over. */
PROBED value_t take_over(value_t value)
{
	uint64_t start = now();
	value_t result = work(value);

	if (value % 2)
		book("hand_over", &Account::inside, start);
	book("take_over", &Account::inside, start);
	return result;
}

PROBED value_t hand_over(value_t value)
{
	return take_over(value | 1);
}

PROBED value_t after_plt(value_t value)
{
	return work_inside("through_plt", value);
}

PROBED value_t through_plt(value_t value)
{
	return part_apply(after_plt, value);
}

PROBED value_t after_pointer(value_t value)
{
	return work_inside("through_pointer", value);
}

value_t (*volatile pointer)(value_t) = after_pointer;

PROBED value_t through_pointer(value_t value)
{
	return pointer(value + 1);
}

PROBED value_t choose(value_t value)
{
	switch (value % 8) {
	case 0:
		return work_inside("choose", value) + 3;
	case 1:
		return work_inside("choose", value + 1) * 5;
	case 2:
		return work_inside("choose", value * 7) ^ value;
	case 3:
		return work_inside("choose", value);
	case 4:
		return work_inside("choose", ~value) >> 3;
	case 5:
		return work_inside("choose", value << 2) - value;
	case 6:
		return work_inside("choose", value / 3) % 1009;
	default:
		return ~work_inside("choose", value - 9);
	}
}

PROBED value_t may_throw(value_t value)
{
	if (value % 3 == 0)
		throw std::runtime_error(std::to_string(value));
	return work_inside("may_throw", value) + value;
}

PROBED value_t pass_through(value_t value)
{
	std::string cleaned_up(100, 'x');
	uint64_t start = now();
	value_t result = CALL(may_throw, value);

	book("pass_through", &Account::inside, start);
	return result + cleaned_up.size();
}

/* Only the unwinder leads to its handler, which has a return of its own. */
PROBED value_t recover(value_t value)
{
	try {
		value = CALL(pass_through, value);
	} catch (const std::runtime_error &error) {
		return work_inside("recover", number(error.what())) * 3;
	}
	return work_inside("recover", value) + 1;
}

PROBED value_t may_jump(value_t value)
{
	if (value % 3 == 0)
		longjmp(landing, 1); /* NOLINT(cert-err52-cpp) */
	return work_inside("may_jump", value) + value;
}

PROBED value_t suspend(value_t index)
{
	uint64_t start = now();

	REQUIRE(swapcontext(&coroutines[index].own, &coroutines[index].caller) == 0);

	value_t result = work(index);

	book("suspend", &Account::inside, start);
	return result;
}

PROBED value_t wait_inside(value_t value)
{
	return gate("inside") ? value : value + 1;
}

PROBED value_t exit_inside(value_t status)
{
	if (status)
		exit(static_cast<int>(status));
	return work_inside("exit_inside", status) + 1;
}

PROBED value_t advance(value_t step)
{
	return work_inside("advance", step) + step;
}

/* Jumps to an address that it computes from its argument, which must be 0, with a frame open. */
value_t opaque(value_t zero);
asm(".pushsection .text\n"
    ".globl opaque\n"
    ".type opaque, @function\n"
    "opaque:\n"
    "	push %rbx\n"
    "	lea 1f(%rip), %rbx\n"
    "	add %rdi, %rbx\n"
    "	jmp *%rbx\n"
    "1:	mov $42, %eax\n"
    "	pop %rbx\n"
    "	ret\n"
    ".size opaque, . - opaque\n"
    ".popsection");
}

namespace
{

template <typename Function> value_t repeat(value_t times, Function function)
{
	value_t checksum = 0;

	for (value_t i = 0; i < times; i++) {
		checksum = checksum * 31 + function(i);
		/* Time that belongs to no call. */
		work(i);
	}
	return checksum;
}

value_t play_threads()
{
	auto calls = [] { return repeat(50, [](value_t i) { return CALL(plain, i); }); };
	value_t theirs = 0;
	std::thread other([&] { theirs = calls(); });
	value_t ours = calls();

	other.join();
	return ours + theirs;
}

value_t play_aliases()
{
	return repeat(20, [](value_t i) {
		return outside(
			"Widget::Widget", [](value_t seed) { return Widget(seed).value; }, i);
	});
}

value_t play_recursion()
{
	return repeat(3, [](value_t) { return CALL(descend, DEPTH) + CALL(branch, BRANCHINGS); });
}

value_t play_tail()
{
	return repeat(20, [](value_t i) {
		count_call("take_over");

		uint64_t start = now();
		value_t result = CALL(hand_over, i);

		book("take_over", &Account::outside, start);
		return result + CALL(take_over, 2 * i);
	});
}

value_t play_leaving()
{
	return repeat(20,
		      [](value_t i) { return CALL(through_plt, i) + CALL(through_pointer, i); });
}

/* No reading of the file can tell where these calls return to. */
value_t play_unforeseen()
{
	value_t (*volatile function)(value_t) = through_plt;

	announce("calling");
	while (!gate_is_open()) {
		outside("through_plt", function, 1);
		sleep_us(1000);
	}
	return gate("called");
}

value_t play_switch()
{
	return repeat(32, [](value_t i) { return CALL(choose, i); });
}

value_t play_exceptions()
{
	/* The last call throws, so no later one at the same depth gives it away. */
	return repeat(31, [](value_t i) { return CALL(recover, i); });
}

PROBED value_t jump_or_return(value_t value)
{
	if (setjmp(landing)) /* NOLINT(cert-err52-cpp) */
		return 17;
	return CALL(may_jump, value);
}

value_t play_longjmp()
{
	return repeat(31, jump_or_return);
}

void run_coroutine(int index)
{
	coroutines[index].result = CALL(suspend, index);
}

void resume(Coroutine *coroutine)
{
	REQUIRE(swapcontext(&coroutine->caller, &coroutine->own) == 0);
}

void begin(value_t index)
{
	Coroutine &coroutine = coroutines[index];

	REQUIRE(getcontext(&coroutine.own) == 0);
	coroutine.own.uc_stack = { coroutine.stack.data(), 0, coroutine.stack.size() };
	coroutine.own.uc_link = &coroutine.caller;
	makecontext(&coroutine.own, reinterpret_cast<void (*)()>(run_coroutine), 1, index);
	resume(&coroutine);
}

value_t end_in_another_thread(value_t index)
{
	std::thread(resume, &coroutines[index]).join();
	return coroutines[index].result;
}

value_t play_migration()
{
	return repeat(12, [](value_t i) {
		begin(i % COROUTINES);
		return end_in_another_thread(i % COROUTINES);
	});
}

/* Calls overlap on one thread without being nested, and return in the order of their entries. */
value_t play_interleaving()
{
	for (value_t i = 0; i < COROUTINES; i++)
		begin(i);
	return repeat(COROUTINES, [](value_t i) {
		resume(&coroutines[i]);
		return coroutines[i].result;
	});
}

value_t play_waiting()
{
	return CALL(wait_inside, 1);
}

value_t play_exit()
{
	return CALL(exit_inside, 0) + CALL(exit_inside, 7);
}

value_t play_steps()
{
	return repeat(20, [](value_t step) {
		value_t result = CALL(advance, step);

		print_accounts();
		accounts.clear();
		return result;
	});
}

value_t play_opaque()
{
	return repeat(10, [](value_t) { return CALL(opaque, 0); });
}

} // namespace

int main(int argc, char **argv)
{
	const std::map<std::string, value_t (*)()> cases = {
		{ "threads", play_threads },
		{ "aliases", play_aliases },
		{ "recursion", play_recursion },
		{ "tail", play_tail },
		{ "leaving", play_leaving },
		{ "unforeseen", play_unforeseen },
		{ "switch", play_switch },
		{ "exceptions", play_exceptions },
		{ "longjmp", play_longjmp },
		{ "migration", play_migration },
		{ "interleaving", play_interleaving },
		{ "waiting", play_waiting },
		{ "exit", play_exit },
		{ "steps", play_steps },
		{ "opaque", play_opaque },
	};

	accounts_file = fopen("accounts.out", "w");
	REQUIRE(accounts_file && atexit(print_accounts) == 0);
	gate("ready");
	for (int i = 1; i < argc; i++)
		printf("%s %lx\n", argv[i], cases.at(argv[i])());
	gate("done");
}
