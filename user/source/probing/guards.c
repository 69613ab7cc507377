/* Keeps probed files from being rewritten under their probes. */
#include "source/probing/guards.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/number_set.h"
#include "model/table.h"
#include "probe/reopen.h"

struct guard {
	uint64_t inode;
	size_t holds;
	int fd;
	int waker; /* -1 where there is no lease */
	int watch; /* -1 where there is a lease */
	bool leased;
	bool threatened;
	UT_hash_handle hh;
};

struct guards {
	struct guard *table;
	/* The inodes whose lease a writer broke, until they can be leased again. */
	struct number_set *yielded;
	int signal_fd, inotify_fd, epoll_fd;
};

static struct guard *find(const struct guards *guards, uint64_t inode)
{
	struct guard *guard;

	HASH_FIND(hh, guards->table, &inode, sizeof(inode), guard);
	return guard;
}

/*
 * The kernel lets a writer in after 45 s, probes or not, so a tracer that is stopped has to go on.
 * That takes a lease of its own: a later stop would discard a pending SIGCONT, and the news with
 * it.
 */
static int open_waker(int file)
{
	int fd = reopen_to_read(file);

	fcntl(fd, F_SETSIG, SIGCONT);
	fcntl(fd, F_SETLEASE, F_RDLCK);
	return fd;
}

static struct guard *add(struct guards *guards, const struct code_file *file)
{
	struct guard *guard = alloc_zeroed(1, sizeof(*guard));
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file->fd);
	guard->inode = file->identity.inode;
	guard->watch = -1;
	guard->fd = reopen_to_read(file->fd);
	/* Each prober has its own guards, and only one would read a signal to the process. */
	fcntl(guard->fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, gettid() });
	guard->leased = fcntl(guard->fd, F_SETLEASE, F_RDLCK) == 0;
	if (guard->leased || errno != EAGAIN)
		number_set_put(&guards->yielded, guard->inode, false);
	guard->waker = guard->leased ? open_waker(file->fd) : -1;
	if (!guard->leased)
		guard->watch = inotify_add_watch(guards->inotify_fd, path, IN_MODIFY);
	HASH_ADD(hh, guards->table, inode, sizeof(guard->inode), guard);
	return guard;
}

static void drop(struct guards *guards, struct guard *guard)
{
	if (guard->leased && fcntl(guard->fd, F_GETLEASE) != F_RDLCK)
		number_set_put(&guards->yielded, guard->inode, true);
	if (guard->fd >= 0)
		close(guard->fd);
	if (guard->waker >= 0)
		close(guard->waker);
	if (guard->watch >= 0)
		inotify_rm_watch(guards->inotify_fd, guard->watch);
	HASH_REMOVE(guards->table, guard);
	free(guard);
}

int guards_hold(struct guards *guards, const struct code_file *file)
{
	struct guard *guard = find(guards, file->identity.inode);

	if (!guard)
		guard = add(guards, file);
	guard->holds++;

	int error = !code_file_is_unchanged(file)		    ? -ESTALE
		    : number_set_has(guards->yielded, guard->inode) ? -ETXTBSY
								    : 0;

	if (error)
		guards_release(guards, guard->inode);
	return error;
}

void guards_release(struct guards *guards, uint64_t inode)
{
	struct guard *guard = find(guards, inode);

	if (guard && --guard->holds == 0)
		drop(guards, guard);
}

size_t guards_holds(const struct guards *guards, uint64_t inode)
{
	const struct guard *guard = find(guards, inode);

	return guard ? guard->holds : 0;
}

bool guards_file_is_deleted(const struct guards *guards, uint64_t inode)
{
	const struct guard *guard = find(guards, inode);
	struct stat status;

	return guard && fstat(guard->fd, &status) == 0 && !status.st_nlink;
}

static void read_threats(struct guards *guards)
{
	struct signalfd_siginfo signal;
	struct inotify_event event; /* a watch on a file gives no name */

	/* A lease that is being broken reads as the type that it must become. */
	while (read(guards->signal_fd, &signal, sizeof(signal)) == sizeof(signal))
		for (struct guard *guard = guards->table; guard; guard = guard->hh.next)
			guard->threatened |=
				guard->leased && fcntl(guard->fd, F_GETLEASE) != F_RDLCK;
	while (read(guards->inotify_fd, &event, sizeof(event)) == sizeof(event))
		for (struct guard *guard = guards->table; guard; guard = guard->hh.next)
			guard->threatened |= event.mask & IN_MODIFY && guard->watch == event.wd;
}

uint64_t guards_next_threatened(struct guards *guards)
{
	read_threats(guards);
	for (struct guard *guard = guards->table; guard; guard = guard->hh.next)
		if (guard->threatened)
			return guard->inode;
	return 0;
}

int guards_fd(const struct guards *guards)
{
	return guards->epoll_fd;
}

struct guards *guards_new(void)
{
	struct guards *guards = alloc_zeroed(1, sizeof(*guards));
	struct epoll_event readable = { .events = EPOLLIN };
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGIO);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	guards->signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	guards->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	guards->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	epoll_ctl(guards->epoll_fd, EPOLL_CTL_ADD, guards->signal_fd, &readable);
	epoll_ctl(guards->epoll_fd, EPOLL_CTL_ADD, guards->inotify_fd, &readable);
	return guards;
}

void guards_free(struct guards *guards)
{
	while (guards->table)
		drop(guards, guards->table);
	number_set_clear(&guards->yielded);
	close(guards->epoll_fd);
	close(guards->inotify_fd);
	close(guards->signal_fd);
	free(guards);
}
