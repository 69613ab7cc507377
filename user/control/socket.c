/* Both ends of the control socket, and its file. */
#include "control/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"

#define BACKLOG 128
#define LOCK_TRIES 100

static int open_socket(struct sockaddr_un *address, const char *path, int flags)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	/* An empty path would name an abstract socket, which has no permissions. */
	if (!*path || strlen(path) >= sizeof(address->sun_path))
		return *path ? -ENAMETOOLONG : -ENOENT;
	memcpy(address->sun_path, path, strlen(path));

	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);

	return fd < 0 ? -errno : fd;
}

int socket_connect(const char *path, int flags)
{
	struct sockaddr_un address;
	int fd = open_socket(&address, path, flags);

	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return fd;

	int error = errno;

	close(fd);
	return -error;
}

bool socket_peer_is_root(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == 0;
}

/*
 * Between bind() and listen() a socket looks stale, so daemons that start together take turns.
 * Any user can hold this lock, so it is not waited for without end.
 */
static int lock_folder(const char *path)
{
	char *copy = alloc_string(path);
	int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	for (int i = 0; i < LOCK_TRIES && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK; i++)
		sleep_ns(10 * NS_PER_MS);
	free(copy);
	return fd;
}

static int remove_stale(const char *path)
{
	struct stat file;

	if (lstat(path, &file) < 0)
		return 0;
	if (!S_ISSOCK(file.st_mode))
		return -ENOTSOCK;

	int fd = socket_connect(path, SOCK_NONBLOCK);

	if (fd >= 0)
		close(fd);
	if (fd != -ECONNREFUSED)
		return -EADDRINUSE;
	return unlink(path) < 0 ? -errno : 0;
}

int listener_open(struct listener *listener, const char *path)
{
	struct sockaddr_un address;
	int fd = open_socket(&address, path, SOCK_NONBLOCK);

	*listener = (struct listener){ .fd = -1, .path = path };
	if (fd < 0)
		return fd;

	int lock = lock_folder(path), error = remove_stale(path);

	/* The file takes the socket's mode. Others can then not even fill the backlog. */
	if (!error && (fchmod(fd, 0600) || bind(fd, (struct sockaddr *)&address, sizeof(address)) ||
		       lstat(path, &listener->file) || listen(fd, BACKLOG)))
		error = -errno;
	if (lock >= 0)
		close(lock);
	if (error)
		close(fd);
	else
		listener->fd = fd;
	return error;
}

void listener_close(struct listener *listener)
{
	struct stat file;

	if (listener->fd < 0)
		return;
	if (lstat(listener->path, &file) == 0 && file.st_dev == listener->file.st_dev &&
	    file.st_ino == listener->file.st_ino)
		unlink(listener->path);
	close(listener->fd);
	listener->fd = -1;
}
