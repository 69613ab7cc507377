// A plugin for churn_host with operators of its own, which libstdc++ calls on its behalf too.
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string>

static const size_t HEADER = 16;
static int news, deletes;

void *operator new(size_t bytes)
{
	news++;
	return static_cast<char *>(malloc(bytes + HEADER)) + HEADER;
}

void operator delete(void *block) noexcept
{
	deletes++;
	if (block)
		free(static_cast<char *>(block) - HEADER);
}

void operator delete(void *block, size_t) noexcept
{
	operator delete(block);
}

extern "C" int churn()
{
	{
		std::string text;

		// libstdc++ allocates this, and the plugin's inlined destructor frees it.
		text.reserve(70000);
	}
	printf("%d new, %d delete\n", news, deletes);
	return 0;
}
