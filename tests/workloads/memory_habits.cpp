// Steps with one habit of allocation, good or bad: memory_habits HABIT STEPS [RECORDING].
// With a recording, each step lasts until that has grown. It prints its own page faults.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

namespace
{
constexpr size_t MIB = 1 << 20;
std::vector<char *> kept;
int steps;

void keep(const void *block)
{
	asm volatile("" : : "r"(block) : "memory");
}

char *filled(size_t size)
{
	char *block = static_cast<char *>(malloc(size)); // the allocation

	keep(block);
	memset(block, 1, size); // the touch
	keep(block);
	return block;
}

void free_kept()
{
	for (char *block : kept)
		free(block);
	kept.clear();
}

// glibc maps every block above 32 MiB anew.
void unmaps(int)
{
	free(filled(33 * MIB));
}

void trims(int)
{
	for (int i = 0; i < 256; i++)
		kept.push_back(filled(MIB / 16));
	free_kept();
}

void drops(int)
{
	static void *buffer =
		mmap(nullptr, 16 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memset(buffer, 1, 16 * MIB);
	madvise(buffer, 16 * MIB, MADV_DONTNEED);
}

void reuses(int step)
{
	static char *buffer = filled(33 * MIB);

	memset(buffer, step, 33 * MIB);
}

void leaks(int)
{
	kept.push_back(filled(MIB));
}

void leaks_small(int)
{
	for (int i = 0; i < 64; i++)
		kept.push_back(filled(MIB / 64));
}

void levels_off(int step)
{
	if (step < steps / 2)
		kept.push_back(filled(2 * MIB));
}

void saws(int step)
{
	if (step % (steps / 3) == 0)
		free_kept();
	kept.push_back(filled(2 * MIB));
}

void jumps(int step)
{
	if (step == steps / 2)
		kept.push_back(filled(48 * MIB));
}

void fills(int step)
{
	static char *array = static_cast<char *>(malloc(steps * MIB));

	memset(array + step * MIB, 1, MIB);
}

void churns(int)
{
	for (int i = 0; i < 3000; i++) {
		std::vector<double> point(3, i); // the tiny vector

		keep(point.data());
	}
}

void hoists(int)
{
	std::vector<double> point;

	for (int i = 0; i < 3000; i++) {
		point.assign(3, i);
		keep(point.data());
	}
}

void await_interval(const char *recording)
{
	struct stat before, now;

	if (stat(recording, &before))
		abort();
	do
		usleep(10000);
	while (!stat(recording, &now) && now.st_size == before.st_size);
}
} // namespace

extern "C" __attribute__((noipa)) void habit_step(void (*habit)(int), int step)
{
	habit(step);
	keep(nullptr);
}

int main(int count, char **arguments)
{
	const std::map<std::string, void (*)(int)> habits = {
		{ "unmaps", unmaps },	      { "trims", trims },   { "drops", drops },
		{ "reuses", reuses },	      { "leaks", leaks },   { "leaks_small", leaks_small },
		{ "levels_off", levels_off }, { "saws", saws },	    { "jumps", jumps },
		{ "fills", fills },	      { "churns", churns }, { "hoists", hoists },
	};
	struct rusage usage;

	if (count < 3 || !habits.count(arguments[1]) || (steps = atoi(arguments[2])) < 3) {
		fputs("usage: memory_habits HABIT STEPS [RECORDING]\n", stderr);
		return 2;
	}

	kept.reserve(1 << 14);
	for (int step = 0; step < steps; step++) {
		habit_step(habits.at(arguments[1]), step);
		if (count > 3)
			await_interval(arguments[3]);
	}
	free_kept();
	getrusage(RUSAGE_SELF, &usage);
	printf("{\"faults\": %ld}\n", usage.ru_minflt);
}
