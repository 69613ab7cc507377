/* The files from which a process runs code. */
#pragma once

#include <bpf/libbpf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* One version of one file, by whatever path or mount it is reached. */
struct file_identity {
	uint64_t inode; /* the kernel's */
	uint64_t size;
	int64_t modified_ns, changed_ns;
};

struct code_file {
	int fd;	    /* the very file that is mapped, also if it has been deleted or replaced */
	char *path; /* as the process knew it */
	struct file_identity identity;
};

struct code_files {
	struct code_file *items;
	size_t count, capacity;
	pid_t *threads; /* some that are alive; only the main one while that is */
	size_t thread_count, thread_capacity;
	int error; /* an errno, if a file could not be opened */
};

/* `lister` is the iterator over executable mappings. A process that has ended has no files. */
void code_files_list(struct code_files *files, struct bpf_program *lister, pid_t pid, uint32_t key);
void code_files_clear(struct code_files *files);
