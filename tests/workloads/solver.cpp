/*
 * A C++ job whose steps and launches are methods, overloads, templates and library functions, and
 * which throws through its step function. Prints its counts and a checksum of its results.
 *
 * usage: solver [fork | PLUGIN]
 *
 * With fork, a child does the same work. With PLUGIN, it then loads that library and calls it
 * until the last gate opens.
 */
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <stdexcept>
#include <unistd.h>

#include "libraries.h"
#include "workload.h"

namespace sim
{
struct Counts {
	int steps, overloads, templates, library, checksum;
};

static Counts counts;

PROBED int enqueue(int value)
{
	counts.overloads++;
	return value + 2;
}

PROBED int enqueue(double value)
{
	counts.overloads++;
	return static_cast<int>(value * 1.5);
}

template <typename T> PROBED T reduce(T value)
{
	counts.templates++;
	return value / 2;
}

struct Solver {
	PROBED void advance(int step);
	int state = 1;
};

void Solver::advance(int step)
{
	counts.steps++;
	state = enqueue(state) + enqueue(step * 1.0) + reduce(step);
	for (int i = 0; i < step % 4; i++) {
		state = runtime_launch(state) % 1009;
		counts.library++;
	}
	if (step % 5 == 0)
		throw std::runtime_error("diverged");
}

static void solve()
{
	Solver solver;

	for (int step = 0; step < 25; step++) {
		try {
			solver.advance(step);
		} catch (const std::runtime_error &) {
			solver.state++;
		}
		counts.checksum += solver.state;
	}
	std::printf("{\"pid\":%d,\"steps\":%d,\"overloads\":%d,\"templates\":%d,\"library\":%d,"
		    "\"checksum\":%d}\n",
		    getpid(), counts.steps, counts.overloads, counts.templates, counts.library,
		    counts.checksum);
}
} // namespace sim

static void call_plugin(const char *path)
{
	void *plugin = dlopen(path, RTLD_NOW);

	REQUIRE(plugin);

	auto launch = reinterpret_cast<decltype(&plugin_launch)>(dlsym(plugin, "plugin_launch"));
	int calls = 0;

	REQUIRE(launch);
	announce("done");
	while (!gate_is_open()) {
		calls = launch(calls);
		sleep_us(1000);
	}
	std::printf("{\"plugin\":%d}\n", calls);
}

int main(int argc, char **argv)
{
	bool forks = argc > 1 && std::strcmp(argv[1], "fork") == 0;

	gate("ready");
	if (forks) {
		pid_t child = fork_child();

		if (!child) {
			gate("forked");
			sim::solve();
			_exit(0);
		}
		reap_child(child);
	}
	sim::solve();
	if (argc > 1 && !forks)
		call_plugin(argv[1]);
	else
		gate("done");
	return 0;
}
