/*
 * The containers that the runtimes' and engines' state files describe.
 *
 * Every engine starts its containers through crun or runc, whose state names the cgroup and the
 * bundle. The bundle leads on to the engine's files, wherever those have been moved. The usual
 * places serve for stopped containers and other runtimes.
 */
#include "target/containers.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "target/cgroup_path.h"
#include "target/state_file.h"

#define USER_FOLDERS "/run/user/"
#define DOCKER_ROOT "/var/lib/docker"
#define PODMAN_FOLDER "/var/lib/containers/storage/overlay-containers"
#define MAX_TEXT_BYTES 1024

/* Each has a folder per container. Root's come first, so that a user's cannot rename those. */
static const char *const runtime_folders[] = {
	"/run/crun",
	"/run/runc",
	"/run/docker/runtime-runc/*",
	"/run/containerd/runc/*",
	USER_FOLDERS "*/crun",
	USER_FOLDERS "*/runc",
};

static const struct {
	const char *folder, *below_id;
} bundle_folders[] = {
	{ "/run/containerd/io.containerd.runtime.v2.task/*", "" },
	{ "/run/k3s/containerd/io.containerd.runtime.v2.task/*", "" },
	{ "/run/containers/storage/overlay-containers", "/userdata" },
};

static const char *root_of(const struct containers *containers)
{
	return containers->root ? containers->root : "";
}

/* What is learnt first stands. */
static void learn(char **field, const char *text)
{
	if (!*field && text && strlen(text) <= MAX_TEXT_BYTES)
		*field = alloc_string(text);
}

/* containerd's annotations, then the kubelet's labels as CRI-O and cri-dockerd pass them on. */
static void learn_labels(struct container *container, const json_t *labels)
{
	learn(&container->name, state_file_text(labels, "io.kubernetes.cri.container-name"));
	learn(&container->pod, state_file_text(labels, "io.kubernetes.cri.sandbox-name"));
	learn(&container->pod_namespace,
	      state_file_text(labels, "io.kubernetes.cri.sandbox-namespace"));
	learn(&container->name, state_file_text(labels, "io.kubernetes.container.name"));
	learn(&container->pod, state_file_text(labels, "io.kubernetes.pod.name"));
	learn(&container->pod_namespace, state_file_text(labels, "io.kubernetes.pod.namespace"));
	learn(&container->name, state_file_text(labels, "nerdctl/name"));
}

static void read_docker(const char *root, const char *data_root, struct container *container)
{
	if (container->name || !data_root)
		return;

	json_t *config = state_file_read("%s%s/containers/%s/config.v2.json", root, data_root,
					 container->id);
	const char *name = state_file_text(config, "Name");

	learn_labels(container, json_object_get(json_object_get(config, "Config"), "Labels"));
	learn(&container->name, name ? name + (*name == '/') : NULL);
	json_decref(config);
}

/* Docker mounts DATA_ROOT/containers/ID/hostname, also where only a flag has moved that root. */
static void follow_docker_mounts(const char *root, const json_t *mounts,
				 struct container *container)
{
	char *own = alloc_printf("/containers/%s/", container->id);
	const json_t *mount;
	size_t i;

	json_array_foreach(mounts, i, mount) {
		const char *source = state_file_text(mount, "source");
		const char *end = source ? strstr(source, own) : NULL;

		if (!end)
			continue;

		char *data_root = alloc_printf("%.*s", (int)(end - source), source);

		read_docker(root, data_root, container);
		free(data_root);
		break;
	}
	free(own);
}

static char *docker_data_root(const char *root)
{
	json_t *settings = state_file_read("%s/etc/docker/daemon.json", root);
	const char *moved = state_file_text(settings, "data-root");
	char *data_root = alloc_string(moved ? moved : DOCKER_ROOT);

	json_decref(settings);
	return data_root;
}

/* Podman lists the containers that were started with --rm apart. */
static json_t *read_podman_list(const char *root, const char *folder)
{
	json_t *all = json_array();
	json_t *lasting = state_file_read("%s%s/containers.json", root, folder);
	json_t *passing = state_file_read("%s%s/volatile-containers.json", root, folder);

	json_array_extend(all, lasting);
	json_array_extend(all, passing);
	json_decref(lasting);
	json_decref(passing);
	return all;
}

static const char *podman_name(const json_t *entry)
{
	return json_string_value(json_array_get(json_object_get(entry, "names"), 0));
}

static void read_podman(const char *root, const char *folder, struct container *container)
{
	if (container->name || container->pod)
		return;

	json_t *list = read_podman_list(root, folder);
	const json_t *entry;
	size_t i;

	json_array_foreach(list, i, entry) {
		const char *id = state_file_text(entry, "id");

		if (id && strcmp(id, container->id) == 0)
			learn(&container->name, podman_name(entry));
	}
	json_decref(list);
}

static bool read_bundle(const char *root, const char *bundle, struct container *container)
{
	json_t *config = state_file_read("%s%s/config.json", root, bundle);
	char *ending = alloc_printf("/%s/userdata", container->id);
	const char *end = strstr(bundle, ending);
	bool found = config;

	learn_labels(container, json_object_get(config, "annotations"));
	follow_docker_mounts(root, json_object_get(config, "mounts"), container);
	if (end) {
		char *folder = alloc_printf("%.*s", (int)(end - bundle), bundle);

		read_podman(root, folder, container);
		free(folder);
	}
	free(ending);
	json_decref(config);
	return found;
}

static void search_bundles(const char *root, struct container *container)
{
	bool found = false;

	for (size_t i = 0; i < ARRAY_SIZE(bundle_folders) && !found; i++) {
		struct folder_list folders = { 0 };

		folder_list_expand(&folders, root, bundle_folders[i].folder);
		for (size_t j = 0; j < folders.count && !found; j++) {
			char *bundle = alloc_printf("%s/%s%s", folders.paths[j] + strlen(root),
						    container->id, bundle_folders[i].below_id);

			found = read_bundle(root, bundle, container);
			free(bundle);
		}
		folder_list_clear(&folders);
	}
}

static const char *runc_bundle(const json_t *state)
{
	const json_t *label;
	size_t i;

	json_array_foreach(json_object_get(json_object_get(state, "config"), "labels"), i, label) {
		const char *text = json_string_value(label);

		if (text && strncmp(text, "bundle=", strlen("bundle=")) == 0)
			return text + strlen("bundle=");
	}
	return NULL;
}

/* runc names folders: /sys/fs/cgroup/PATH under v2, and /sys/fs/cgroup/CONTROLLER/PATH under v1. */
static const char *runc_cgroup(const json_t *state)
{
	const json_t *folders = json_object_get(state, "cgroup_paths");
	const char *v1 = state_file_text(folders, "pids");
	const char *path = v1 ? v1 : state_file_text(folders, "");

	for (int levels = v1 ? 4 : 3; path && levels; levels--)
		path = strchr(path + 1, '/');
	return path;
}

/* A user writes their own state, so it may claim only a cgroup within their own slice. */
static bool may_claim(const char *state_folder, const char *cgroup)
{
	if (strncmp(state_folder, USER_FOLDERS, strlen(USER_FOLDERS)) != 0)
		return true;

	char *slice = alloc_printf("/user.slice/user-%lu.slice",
				   strtoul(state_folder + strlen(USER_FOLDERS), NULL, 10));
	bool within = cgroup_path_is_within(cgroup, slice);

	free(slice);
	return within;
}

static bool read_runtime_state(const char *root, const char *folder, struct container *container)
{
	json_t *crun = state_file_read("%s/status", folder);
	json_t *state = crun ? crun : state_file_read("%s/state.json", folder);

	if (!state)
		return false;

	const char *bundle = crun ? state_file_text(state, "bundle") : runc_bundle(state);
	const char *given = crun ? state_file_text(state, "cgroup-path") : runc_cgroup(state);
	char *cgroup = alloc_printf("/%s", given ? given + strspn(given, "/") : "");

	container->state_folder = alloc_string(folder);
	if (cgroup[1] && may_claim(folder + strlen(root), cgroup))
		learn(&container->cgroup, cgroup);
	if (bundle)
		read_bundle(root, bundle, container);
	free(cgroup);
	json_decref(state);
	return true;
}

static struct container *find(const struct containers *containers, const char *id)
{
	for (size_t i = 0; i < containers->count; i++)
		if (strcmp(containers->items[i].id, id) == 0)
			return &containers->items[i];
	return NULL;
}

static struct container *append(struct containers *containers, const char *id)
{
	struct container *container =
		ARRAY_PUSH(containers->items, containers->count, containers->capacity);

	*container = (struct container){ .id = alloc_string(id) };
	return container;
}

static struct folder_list list_runtime_folders(const char *root)
{
	struct folder_list folders = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(runtime_folders); i++)
		folder_list_expand(&folders, root, runtime_folders[i]);
	return folders;
}

struct container *containers_get(struct containers *containers, const char *id)
{
	struct container *container = find(containers, id);

	if (container)
		return container;
	container = append(containers, id);

	const char *root = root_of(containers);
	struct folder_list folders = list_runtime_folders(root);

	for (size_t i = 0; i < folders.count && !container->state_folder; i++) {
		char *folder = alloc_printf("%s/%s", folders.paths[i], id);

		read_runtime_state(root, folder, container);
		free(folder);
	}
	folder_list_clear(&folders);
	if (!container->name && !container->pod) {
		char *data_root = docker_data_root(root);

		search_bundles(root, container);
		read_docker(root, data_root, container);
		read_podman(root, PODMAN_FOLDER, container);
		free(data_root);
	}
	return container;
}

/* Two runtimes, or two users, may each have a container of one name. */
static void add_named(struct containers *containers, const char *folder)
{
	struct container found = { .id = basename(folder) };

	for (size_t i = 0; i < containers->count; i++)
		if (containers->items[i].state_folder &&
		    strcmp(containers->items[i].state_folder, folder) == 0)
			return;
	if (!read_runtime_state(root_of(containers), folder, &found))
		return;
	found.id = alloc_string(found.id);
	*ARRAY_PUSH(containers->items, containers->count, containers->capacity) = found;
}

static void add_started(struct containers *containers, bool only_named)
{
	struct folder_list runtimes = list_runtime_folders(root_of(containers)), states = { 0 };

	for (size_t i = 0; i < runtimes.count; i++)
		folder_list_add(&states, runtimes.paths[i]);
	for (size_t i = 0; i < states.count; i++) {
		const char *id = basename(states.paths[i]);

		if (!cgroup_path_is_container_id(id))
			add_named(containers, states.paths[i]);
		else if (!only_named)
			containers_get(containers, id);
	}
	folder_list_clear(&states);
	folder_list_clear(&runtimes);
}

void containers_add_named(struct containers *containers)
{
	add_started(containers, true);
}

static void add_dockers(struct containers *containers)
{
	char *data_root = docker_data_root(root_of(containers));
	char *folder = alloc_printf("%s%s/containers", root_of(containers), data_root);
	struct folder_list folders = { 0 };

	folder_list_add(&folders, folder);
	for (size_t i = 0; i < folders.count; i++)
		if (cgroup_path_is_container_id(basename(folders.paths[i])))
			containers_get(containers, basename(folders.paths[i]));
	folder_list_clear(&folders);
	free(folder);
	free(data_root);
}

static void add_podmans(struct containers *containers)
{
	json_t *list = read_podman_list(root_of(containers), PODMAN_FOLDER);
	const json_t *entry;
	size_t i;

	json_array_foreach(list, i, entry) {
		const char *id = state_file_text(entry, "id");

		if (!id || !cgroup_path_is_container_id(id) || find(containers, id))
			continue;

		struct container *container = append(containers, id);

		/* CRI-O shares the list. */
		search_bundles(root_of(containers), container);
		learn(&container->name, podman_name(entry));
	}
	json_decref(list);
}

void containers_add_all(struct containers *containers)
{
	add_started(containers, false);
	add_dockers(containers);
	add_podmans(containers);
}

void containers_forget(struct containers *containers, const struct container *container)
{
	free(container->id);
	free(container->name);
	free(container->pod);
	free(container->pod_namespace);
	free(container->cgroup);
	free(container->state_folder);
	containers->items[container - containers->items] = containers->items[--containers->count];
}

void containers_clear(struct containers *containers)
{
	while (containers->count)
		containers_forget(containers, &containers->items[containers->count - 1]);
	free(containers->items);
	*containers = (struct containers){ .root = containers->root };
}
