/* Lists the machine's BPF programs, maps and links. Unlike bpftool, it loads none of its own. */
#include <errno.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

static void list(const char *kind, enum bpf_cmd next)
{
	union bpf_attr attributes;

	memset(&attributes, 0, sizeof(attributes));
	while (syscall(SYS_bpf, next, &attributes, sizeof(attributes)) == 0) {
		printf("%s %u\n", kind, attributes.next_id);
		attributes.start_id = attributes.next_id;
	}
	REQUIRE(errno == ENOENT);
}

int main(void)
{
	list("program", BPF_PROG_GET_NEXT_ID);
	list("map", BPF_MAP_GET_NEXT_ID);
	list("link", BPF_LINK_GET_NEXT_ID);
	return 0;
}
