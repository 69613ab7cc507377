/* Which cgroups the argument of --container means. */
#include "target/container_choice.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "target/cgroup_path.h"

#define SHORT_ID_DIGITS 12
#define LISTED_CANDIDATES 8

/* From the weakest to the strongest. */
enum strength {
	NO_MATCH,
	BY_PREFIX,
	BY_NAME_IN_POD,
	EXACT
};
enum scope {
	SCOPE_CONTAINER,
	SCOPE_POD,
	SCOPE_NAMESPACE
};

struct match {
	enum strength strength;
	enum scope scope;
};

/* A container, pod or namespace that the name may mean. */
struct candidate {
	char *label;
	struct cgroup_tree cgroups; /* none unless it is running */
	bool lacks_cgroup;
};

struct candidates {
	struct candidate *items;
	size_t count, capacity;
};

static bool is(const char *text, const char *other)
{
	return other && strcmp(text, other) == 0;
}

/* What follows "PART/" in `text`, or NULL. */
static const char *after(const char *text, const char *part)
{
	size_t length = strlen(part);

	return strncmp(text, part, length) == 0 && text[length] == '/' ? text + length + 1 : NULL;
}

static bool is_in_pod(const struct container *container)
{
	return container->pod && container->pod_namespace;
}

static struct match match_in_pod(const struct container *container, const char *name)
{
	const char *pod = after(name, container->pod_namespace);
	const char *inner = pod ? after(pod, container->pod) : NULL;

	if (pod && !*pod)
		return (struct match){ EXACT, SCOPE_NAMESPACE };
	if (is(name, container->pod) || (pod && is(pod, container->pod)))
		return (struct match){ EXACT, SCOPE_POD };
	if (inner && is(inner, container->name))
		return (struct match){ EXACT, SCOPE_CONTAINER };
	/* Weaker, since `kubectl run` names a pod and its container alike. */
	return (struct match){ is(name, container->name) ? BY_NAME_IN_POD : NO_MATCH,
			       SCOPE_CONTAINER };
}

static struct match match_of(const struct container *container, const char *name)
{
	struct match match = { NO_MATCH, SCOPE_CONTAINER };

	if (is(name, container->id) || (!is_in_pod(container) && is(name, container->name)))
		match.strength = EXACT;
	else if (is_in_pod(container))
		match = match_in_pod(container, name);
	if (!match.strength && *name && strncmp(container->id, name, strlen(name)) == 0)
		match.strength = BY_PREFIX;
	return match;
}

static char *label_of(const struct container *container, enum scope scope)
{
	if (scope == SCOPE_NAMESPACE)
		return alloc_printf("namespace %s", container->pod_namespace);
	if (scope == SCOPE_POD)
		return alloc_printf("pod %s/%s", container->pod_namespace, container->pod);
	if (!cgroup_path_is_container_id(container->id))
		return alloc_printf("container %s (%s)", container->id,
				    container->cgroup ? container->cgroup : "no cgroup");
	if (is_in_pod(container))
		return alloc_printf("container %.*s (%s/%s%s%s)", SHORT_ID_DIGITS, container->id,
				    container->pod_namespace, container->pod,
				    container->name ? "/" : "",
				    container->name ? container->name : "");
	if (container->name)
		return alloc_printf("container %.*s (%s)", SHORT_ID_DIGITS, container->id,
				    container->name);
	return alloc_printf("container %.*s", SHORT_ID_DIGITS, container->id);
}

/* A cgroup that is named after a container is its outermost, whatever the runtime has nested. */
static void learn_from_cgroups(struct containers *containers, const struct cgroup_tree *tree)
{
	for (size_t i = 0; i < tree->count; i++) {
		const char *path = tree->nodes[i].path;
		size_t length = 0;
		char *id = cgroup_path_container(path, &length);

		if (id && !path[length]) {
			struct container *container = containers_get(containers, id);

			if (!container->cgroup || cgroup_path_is_within(container->cgroup, path)) {
				free(container->cgroup);
				container->cgroup = alloc_string(path);
			}
		}
		free(id);
	}
}

static bool is_inhabited(const struct cgroup_tree *tree, const char *path)
{
	struct cgroup_members members = { 0 };

	for (size_t i = 0; i < tree->count; i++)
		if (strcmp(tree->nodes[i].path, path) == 0)
			cgroup_members_add(&members, tree->nodes[i].folder);
	free(members.pids);
	return members.count || members.has_hidden;
}

static struct candidate *candidate_for(struct candidates *candidates, char *label)
{
	for (size_t i = 0; i < candidates->count; i++) {
		if (strcmp(candidates->items[i].label, label) == 0) {
			free(label);
			return &candidates->items[i];
		}
	}

	struct candidate *candidate =
		ARRAY_PUSH(candidates->items, candidates->count, candidates->capacity);

	*candidate = (struct candidate){ .label = label };
	return candidate;
}

static void add(struct candidates *candidates, const struct cgroup_tree *tree,
		const struct container *container, enum scope scope)
{
	struct candidate *candidate = candidate_for(candidates, label_of(container, scope));

	candidate->lacks_cgroup |= container->state_folder && !container->cgroup;
	if (!container->cgroup)
		return;

	size_t pod = scope == SCOPE_CONTAINER ? 0 : cgroup_path_pod(container->cgroup);
	char *path = alloc_string(container->cgroup);

	if (pod)
		path[pod] = '\0';
	if (is_inhabited(tree, path))
		cgroup_tree_pick(&candidate->cgroups, tree, path);
	free(path);
}

static char *explain_ambiguity(const struct candidates *candidates, size_t running,
			       const char *name)
{
	char *list = alloc_string("");
	size_t listed = 0;

	for (size_t i = 0; i < candidates->count && listed < LISTED_CANDIDATES; i++) {
		if (!candidates->items[i].cgroups.count)
			continue;

		char *longer = alloc_printf("%s%s%s", list, listed++ ? ", " : "",
					    candidates->items[i].label);

		free(list);
		list = longer;
	}

	char *text = alloc_printf("'%s' has %zu matches: %s%s; give more of the ID, NAMESPACE/POD, "
				  "or --cgroup",
				  name, running, list, listed < running ? ", ..." : "");

	free(list);
	return text;
}

static char *decide(struct cgroup_tree *chosen, struct candidates *candidates, const char *name)
{
	struct candidate *last = NULL;
	size_t running = 0;

	for (size_t i = 0; i < candidates->count; i++) {
		if (candidates->items[i].cgroups.count) {
			last = &candidates->items[i];
			running++;
		}
	}
	if (running > 1)
		return explain_ambiguity(candidates, running, name);
	if (last) {
		*chosen = last->cgroups;
		last->cgroups = (struct cgroup_tree){ 0 };
		return alloc_string(last->label);
	}
	if (!candidates->count)
		return alloc_printf("no running container or pod here matches '%s'; list them with "
				    "docker ps, podman ps or crictl ps, and try the ID",
				    name);
	if (candidates->items[0].lacks_cgroup)
		return alloc_printf("%s has no cgroup of its own; give -p with its first process",
				    candidates->items[0].label);
	return alloc_printf("%s is not running; start it first", candidates->items[0].label);
}

char *container_choose(struct cgroup_tree *chosen, const struct cgroup_tree *tree,
		       struct containers *containers, const char *name)
{
	/* kubectl prints IDs as RUNTIME://ID. */
	const char *scheme = strstr(name, "://");
	struct candidates candidates = { 0 };
	enum strength best = BY_PREFIX;

	name = scheme ? scheme + strlen("://") : name;
	containers_add_all(containers);
	learn_from_cgroups(containers, tree);
	for (size_t i = 0; i < containers->count; i++) {
		struct match match = match_of(&containers->items[i], name);

		best = match.strength > best ? match.strength : best;
	}
	for (size_t i = 0; i < containers->count; i++) {
		struct match match = match_of(&containers->items[i], name);

		if (match.strength == best)
			add(&candidates, tree, &containers->items[i], match.scope);
	}

	char *text = decide(chosen, &candidates, name);

	for (size_t i = 0; i < candidates.count; i++) {
		free(candidates.items[i].label);
		cgroup_tree_clear(&candidates.items[i].cgroups);
	}
	free(candidates.items);
	return text;
}
