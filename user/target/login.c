/* A user other than root, whose rights stepscope borrows for a file or gives to a command. */
#include "target/login.h"

#include <ctype.h>
#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "model/alloc.h"

static _Thread_local struct {
	gid_t *groups;
	int group_count, dumpable, death_signal;
} own;

/* Returns what follows it, or NULL. To the kernel, the largest ID means "no change". */
static const char *parse_id(const char *text, id_t *id)
{
	char *rest;
	unsigned long long number = strtoull(text, &rest, 10);

	*id = (id_t)number;
	return isdigit((unsigned char)*text) && number < UINT32_MAX ? rest : NULL;
}

static void list_groups(struct login *login)
{
	int count = 1, room;

	do {
		room = count;
		free(login->groups);
		login->groups = alloc_zeroed((size_t)room, sizeof(gid_t));
	} while (getgrouplist(login->name, login->gid, login->groups, &count) < 0 && count > room);
	login->group_count = (size_t)(count < room ? count : room);
}

struct login *login_find(const char *text)
{
	id_t uid = 0, gid = 0;
	const char *rest = parse_id(text, &uid);
	bool has_group = rest && *rest == ':' && (rest = parse_id(rest + 1, &gid));
	bool is_numeric = rest && !*rest;
	const struct passwd *entry = is_numeric ? getpwuid(uid) : getpwnam(text);

	if (!entry && !(is_numeric && has_group))
		return NULL;

	struct login *login = alloc_zeroed(1, sizeof(*login));

	*login = (struct login){
		.uid = entry ? entry->pw_uid : uid,
		.gid = entry && !has_group ? entry->pw_gid : gid,
		.name = entry ? alloc_string(entry->pw_name) : alloc_printf("%u", uid),
		.home = alloc_string(entry ? entry->pw_dir : "/"),
		.shell = alloc_string(entry && *entry->pw_shell ? entry->pw_shell : "/bin/sh"),
	};
	list_groups(login);
	return login;
}

void login_free(struct login *login)
{
	if (!login)
		return;
	free(login->groups);
	free(login->name);
	free(login->home);
	free(login->shell);
	free(login);
}

const struct login *login_invoker(void)
{
	static struct login *invoker;
	const char *uid = getenv("SUDO_UID"), *gid = getenv("SUDO_GID");
	int error = errno;

	if (!invoker && uid && gid && !geteuid()) {
		char *both = alloc_printf("%s:%s", uid, gid);

		invoker = login_find(both);
		free(both);
	}
	errno = error;
	return invoker;
}

/* libc's setgroups() would change every thread. */
static bool set_thread_groups(size_t count, const gid_t *groups)
{
	return syscall(SYS_setgroups, count, groups) == 0;
}

bool login_borrow(const struct login *login)
{
	if (!login)
		return false;

	int error = errno, count = getgroups(0, NULL);

	own.groups = alloc_zeroed((size_t)count + 1, sizeof(gid_t));
	own.group_count = getgroups(count, own.groups);
	/* A change of user clears both. */
	own.dumpable = prctl(PR_GET_DUMPABLE);
	prctl(PR_GET_PDEATHSIG, &own.death_signal);

	bool borrowed = set_thread_groups(login->group_count, login->groups);

	setfsgid(login->gid);
	setfsuid(login->uid);
	/* They report no failure, but return the ID in force. */
	borrowed &= (gid_t)setfsgid(login->gid) == login->gid &&
		    (uid_t)setfsuid(login->uid) == login->uid;
	errno = error;
	if (!borrowed)
		login_give_back();
	return borrowed;
}

void login_give_back(void)
{
	int error = errno;

	setfsuid(geteuid());
	setfsgid(getegid());
	set_thread_groups((size_t)own.group_count, own.groups);
	free(own.groups);
	prctl(PR_SET_DUMPABLE, own.dumpable);
	prctl(PR_SET_PDEATHSIG, own.death_signal);
	errno = error;
}

static bool set_variables(const struct login *login)
{
	static const char *const of_root[] = { "SUDO_UID",  "SUDO_GID",	    "SUDO_USER",
					       "SUDO_HOME", "SUDO_COMMAND", "MAIL" };

	for (size_t i = 0; i < ARRAY_SIZE(of_root); i++)
		unsetenv(of_root[i]);
	return !setenv("HOME", login->home, true) && !setenv("USER", login->name, true) &&
	       !setenv("LOGNAME", login->name, true) && !setenv("SHELL", login->shell, true);
}

bool login_become(const struct login *login)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	/* Inheritable capabilities survive a change of user, and all do under some secure bits. */
	return set_variables(login) && !setgroups(login->group_count, login->groups) &&
	       !setresgid(login->gid, login->gid, login->gid) &&
	       !setresuid(login->uid, login->uid, login->uid) &&
	       !syscall(SYS_capset, &header, none);
}
