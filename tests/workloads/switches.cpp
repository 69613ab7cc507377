// Control flow of the kinds that compilers turn into tables, cold parts and landing pads.
// It is decoded, never run.
#include <cstdio>
#include <cstdlib>

#define CASES(action)                         \
	case 0:                               \
		action(puts("a"));            \
	case 1:                               \
		action(rand());               \
	case 2:                               \
		action(getchar() + 2);        \
	case 3:                               \
		action(putchar('b') * 3);     \
	case 4:                               \
		action(printf("%d", rand())); \
	case 5:                               \
		action(remove("c") - 1);      \
	case 7:                               \
		action(fflush(stdout) ^ 7)
#define RETURN(value) return value
#define ADD(value)      \
	sum += (value); \
	break

struct command {
	long argument;
	unsigned char code;
	int (*run)(long);
};

extern "C" {
int flow_by_int(int code)
{
	switch (code - 100) {
		CASES(RETURN);
	}
	return -1;
}

int flow_by_field(const command *next)
{
	switch (next->code) {
		CASES(RETURN);
	}
	return next->run(next->argument);
}

int flow_in_loop(const char *codes)
{
	int sum = 0;

	for (; *codes; codes++) {
		switch (*codes - 'a') {
			CASES(ADD);
		default:
			abort();
		}
	}
	return sum;
}

int flow_nested(long outer, unsigned short inner)
{
	int sum = 0;

	switch (outer) {
		CASES(ADD);
	case 6:
		switch (inner) {
			CASES(RETURN);
		}
	}
	return sum;
}

int flow_by_mask(unsigned int code)
{
	switch (code & 7) {
		CASES(RETURN);
	case 6:
		throw 6;
	}
	return 0;
}

int flow_in_catch(void (*run)())
{
	try {
		for (;;)
			run();
	} catch (int code) {
		switch (code) {
			CASES(RETURN);
		}
	}
	return 0;
}
}

int main()
{
}
