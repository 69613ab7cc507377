/* Asks the parent for one candidate after another, until one is the debug file. */
#include "probe/debug_fetch.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "probe/inspector_protocol.h"
#include "probe/packet.h"

struct wish {
	enum reply kind;
	char *build_id;
	const char *link;
	struct elf_file *file; /* for REPLY_WANT_DEBUG */
	Elf *shared;	       /* the result of REPLY_WANT_SHARED */
};

/* Sends the packet and replaces it by the parent's next one. Returns that one's descriptor. */
static int ask_parent(struct packet *packet)
{
	int fd;

	if (packet_send(STDIN_FILENO, packet, -1, PACKET_NO_DEADLINE) != 0 ||
	    packet_receive(STDIN_FILENO, packet, &fd, PACKET_NO_DEADLINE) != 0)
		_exit(EXIT_FAILURE);
	return fd;
}

/* Frees the build ID. */
static bool fetch(struct wish *wish)
{
	struct packet packet = { 0 };
	int fd, error = -ENOENT;

	packet_put(&packet, wish->kind);
	packet_put_string(&packet, wish->build_id);
	packet_put_string(&packet, wish->link);
	while (error && (fd = ask_parent(&packet)) >= 0) {
		error = wish->file ? debug_file_adopt(wish->file, fd)
				   : debug_file_open_shared(fd, wish->build_id, &wish->shared);
		close(fd);
		packet_put(&packet, error == -ESTALE	? REPLY_DEBUG_MISMATCH
				    : error == -EBADMSG ? REPLY_DEBUG_CORRUPT
							: REPLY_DEBUG_EMPTY);
	}
	packet_clear(&packet);
	free(wish->build_id);
	return !error;
}

bool debug_fetch(struct elf_file *file)
{
	return fetch(&(struct wish){ .kind = REPLY_WANT_DEBUG,
				     .build_id = debug_file_build_id(file),
				     .link = debug_file_link(file),
				     .file = file });
}

Elf *debug_fetch_shared(Dwarf *dwarf)
{
	struct wish wish = { .kind = REPLY_WANT_SHARED };

	wish.build_id = debug_file_shared_id(dwarf, &wish.link);
	if (wish.build_id)
		fetch(&wish);
	return wish.shared;
}
