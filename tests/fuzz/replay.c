/* Stands in for libFuzzer: gives each file to a harness once, and prints its name before. */
#include <sys/stat.h>

#include "fuzz.h"

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		FILE *file = fopen(argv[i], "re");
		struct stat status;

		puts(argv[i]);
		fflush(stdout);
		REQUIRE(file && fstat(fileno(file), &status) == 0);

		size_t size = (size_t)status.st_size;
		uint8_t *data = alloc_zeroed(size, 1);

		REQUIRE(fread(data, 1, size, file) == size);
		fclose(file);
		LLVMFuzzerTestOneInput(data, size);
		free(data);
	}
	return argc < 2;
}
