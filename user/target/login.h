/* A user other than root, whose rights stepscope borrows for a file or gives to a command. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct login {
	uid_t uid;
	gid_t gid, *groups;
	size_t group_count;
	char *name, *home, *shell;
};

/* `text` is a name, a UID or UID:GID. Returns NULL if it is none, or its group is unknown. */
struct login *login_find(const char *text);
void login_free(struct login *login);

/* Who ran sudo to make this process root; or NULL. */
const struct login *login_invoker(void);

/*
 * Until login_give_back(), this thread reaches files as that user does. Returns false, with
 * nothing changed, if it cannot or `login` is NULL. Both keep errno.
 */
bool login_borrow(const struct login *login);
void login_give_back(void);

/* For good, in a child that is about to exec. Returns false, and sets errno, on failure. */
bool login_become(const struct login *login);
