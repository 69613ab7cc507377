/* A library with a global array. */
char library_array[1 << 20] __attribute__((aligned(4096)));
