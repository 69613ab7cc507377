/* Which cgroups the argument of --container means. */
#pragma once

#include "target/cgroup_tree.h"
#include "target/containers.h"

/*
 * Picks them from `tree`, and returns what they are. With none picked, the text is the cause and
 * the remedy instead. It is the caller's to free().
 */
char *container_choose(struct cgroup_tree *chosen, const struct cgroup_tree *tree,
		       struct containers *containers, const char *name);
