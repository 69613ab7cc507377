/* Both ends of the control socket, and its file. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#define SOCKET_FOLDER "/run/stepscope"
#define SOCKET_DEFAULT SOCKET_FOLDER "/control"

struct listener {
	int fd, folder;
	const char *path;
	char *reached; /* by way of `folder` */
	struct stat file;
};

/*
 * Replaces a socket on which nobody listens, and nothing else. Returns 0 or a negative errno:
 * EADDRINUSE for a live socket, ENOTSOCK for another kind of file.
 */
int listener_open(struct listener *listener, const char *path);

/* Removes the file, unless another has taken its place. */
void listener_close(struct listener *listener);

/* `flags` are socket()'s. Returns a descriptor or a negative errno. */
int socket_connect(const char *path, int flags);

bool socket_peer_is_root(int fd);
