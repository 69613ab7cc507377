/* Allocates and touches 64 MiB on marked lines, through the standard library's templates. */
#include <cstdio>
#include <vector>

static volatile size_t size = 8 << 20;
static double *volatile kept;

static void gate(const char *name)
{
	fprintf(stderr, "waiting: %s\n", name);
	getchar();
}

namespace solver
{
struct grid {
	std::vector<double> cells;

	void obtain()
	{
		cells.reserve(size); /* allocates */
	}

	void fill()
	{
		cells.resize(size_t{ size }, 1.5); /* touches */
	}
};
} // namespace solver

int main()
{
	solver::grid grid;

	gate("ready");
	grid.obtain(); /* calls */
	grid.fill();
	kept = grid.cells.data();
	gate("done");
}
