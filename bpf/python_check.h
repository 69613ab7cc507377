/* Computes the check of a code object, alike in the kernel and in user space. */
#pragma once

#include <stdbool.h>

#include "bpf/cpython.h"
#include "bpf/recipe.h"

#define PYTHON_BLOCK_WORDS 4
#define PYTHON_BLOCK_BYTES (PYTHON_BLOCK_WORDS * sizeof(__u64))
#define PYTHON_FIELD_BYTES 28 /* constant from the first line on, and the version is among them */

#define python_inline static inline __attribute__((always_inline))

/* The includer defines this. It reads `size` bytes, or as many as a block holds. */
python_inline bool python_read(void *memory, __u64 *block, __u64 size, __u64 address);

/* A hash of 0 stands for a failure, and stays so. */
python_inline __u64 python_mix(void *memory, __u64 *block, __u64 hash, __u64 size, __u64 address)
{
	__builtin_memset(block, 0, PYTHON_BLOCK_BYTES);
	if (!hash || !python_read(memory, block, size, address))
		return 0;
	for (int i = 0; i < PYTHON_BLOCK_WORDS; i++)
		hash = text_hash_step(hash, block[i]);
	return hash | 1;
}

/* Generated names and paths differ at their ends. `field` holds the string's address. */
python_inline __u64 python_mix_string(void *memory, __u64 *block, __u64 hash,
				      const struct python_process *python, __u64 field)
{
	if (!python_read(memory, block, sizeof(__u64), field))
		return 0;

	__u64 text = block[0];

	if (!python_read(memory, block, CPYTHON_STRING_STATE + 8 - CPYTHON_STRING_LENGTH,
			 text + CPYTHON_STRING_LENGTH))
		return 0;

	__u64 state = block[(CPYTHON_STRING_STATE - CPYTHON_STRING_LENGTH) / 8];
	__u64 size = block[0] * CPYTHON_STRING_WIDTH(state);

	text += state & CPYTHON_STRING_ASCII ? python->ascii_size : python->compact_size;
	if (size > PYTHON_BLOCK_BYTES)
		text += size - PYTHON_BLOCK_BYTES;
	return python_mix(memory, block, hash * (2 * size + 1), size, text);
}

python_inline __u64 python_hash_texts(void *memory, __u64 *block,
				      const struct python_process *python, __u64 code)
{
	if (!python_read(memory, block, sizeof(__u64), code + python->code_line_table))
		return 0;

	__u64 table = block[0];

	if (!python_read(memory, block, sizeof(__u64), table + CPYTHON_BYTES_SIZE))
		return 0;

	__u64 hash =
		python_mix(memory, block, 2 * block[0] + 1, block[0], table + CPYTHON_BYTES_DATA);

	hash = python_mix_string(memory, block, hash, python, code + python->code_filename);
	return python_mix_string(memory, block, hash, python, code + python->code_name);
}

/* `block` is room to work in. */
python_inline __u64 python_check(void *memory, __u64 *block, const struct python_process *python,
				 __u64 code)
{
	__u64 texts = python_hash_texts(memory, block, python, code);
	__u64 fields =
		python_mix(memory, block, 1, PYTHON_FIELD_BYTES, code + python->code_first_line);

	/* The addresses of its file's name, its own, and its line table. */
	fields = python_mix(memory, block, fields, PYTHON_BLOCK_BYTES,
			    code + python->code_line_table + 8 - PYTHON_BLOCK_BYTES);
	return fields ? texts << 32 | (__u32)fields : 0;
}
