/* Brackets a marked range with the workload's own clock, and prints what its row must say. */
#pragma once

#include "expect.h"

struct stopwatch {
	uint64_t outside_ns, inside_ns;

	template <class F> void begin(F call)
	{
		outside_ns = clock_ns(CLOCK_MONOTONIC);
		call();
		inside_ns = clock_ns(CLOCK_MONOTONIC);
		sleep_us(1000);
	}

	template <class F> void end(const char *name, const char *domain, F call)
	{
		inside_ns = clock_ns(CLOCK_MONOTONIC) - inside_ns;
		call();
		outside_ns = clock_ns(CLOCK_MONOTONIC) - outside_ns;
		expect("range", nullptr,
		       text("name", name) + text("domain", domain) + "\"within_ns\":[" +
			       std::to_string(inside_ns) + "," + std::to_string(outside_ns) + "],");
		sleep_us(1000);
	}
};

#define BEGIN(watch, call) watch.begin([&] { call; })
#define END(watch, name, domain, call) watch.end(name, domain, [&] { call; })
#define MARK(name, domain, ...) \
	CALL("mark", text("name", name) + text("domain", domain), __VA_ARGS__)
