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

#include "cmd/safe_path.h"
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
static int lock_folder(int folder)
{
	int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	for (int i = 0; i < LOCK_TRIES && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK; i++)
		sleep_ns(10 * NS_PER_MS);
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

static int listen_in_folder(struct listener *listener)
{
	struct sockaddr_un address;
	int fd = open_socket(&address, listener->reached, SOCK_NONBLOCK);

	if (fd < 0)
		return fd;

	int lock = lock_folder(listener->folder), error = remove_stale(listener->reached);

	/* The file takes the socket's mode. Others can then not even fill the backlog. */
	if (!error && (fchmod(fd, 0600) || bind(fd, (struct sockaddr *)&address, sizeof(address)) ||
		       lstat(listener->reached, &listener->file) || listen(fd, BACKLOG)))
		error = -errno;
	if (lock >= 0)
		close(lock);
	if (error)
		close(fd);
	else
		listener->fd = fd;
	return error;
}

int listener_open(struct listener *listener, const char *path)
{
	*listener = (struct listener){ .fd = -1, .folder = -1, .path = path };
	/* ctl reaches it by the whole path. */
	if (!*path || strlen(path) >= sizeof((struct sockaddr_un){ 0 }.sun_path))
		return *path ? -ENAMETOOLONG : -ENOENT;

	const char *slash = strrchr(path, '/');
	char *copy = alloc_string(path);

	listener->folder = safe_path_folder(dirname(copy), 0);
	free(copy);
	if (listener->folder < 0)
		return listener->folder;
	/* There is no bindat(). */
	listener->reached =
		alloc_printf("/proc/self/fd/%d/%s", listener->folder, slash ? slash + 1 : path);
	return listen_in_folder(listener);
}

void listener_close(struct listener *listener)
{
	struct stat file;

	if (listener->fd >= 0) {
		if (lstat(listener->reached, &file) == 0 && file.st_dev == listener->file.st_dev &&
		    file.st_ino == listener->file.st_ino)
			unlink(listener->reached);
		close(listener->fd);
	}
	if (listener->folder >= 0)
		close(listener->folder);
	free(listener->reached);
	listener->reached = NULL;
	listener->fd = listener->folder = -1;
}
