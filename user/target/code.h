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

/* Addresses at which a part of a file is mapped. */
struct code_range {
	uint64_t start, end, offset;
	size_t file;
};

struct code_files {
	struct code_file *items;
	size_t count, capacity;
	struct code_range *ranges;
	size_t range_count, range_capacity;
	int root_fd;  /* the process's root folder, or -1 */
	pid_t thread; /* its oldest that is alive; 0 once it has ended */
	int error;    /* an errno, if a file could not be opened */
};

/* `lister` is the iterator over executable mappings. A process that has ended has no files. */
void code_files_list(struct code_files *files, struct bpf_program *lister, pid_t pid, uint32_t key);
/* Whether the file is still as it was when it was listed. */
bool code_file_is_unchanged(const struct code_file *file);
void code_files_clear(struct code_files *files);

/* The file that is mapped at an address, and the offset in it; or NULL. */
const struct code_file *code_files_at(const struct code_files *files, uint64_t address,
				      uint64_t *offset);
