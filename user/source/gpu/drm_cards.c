/* What the back ends that read /sys/class/drm share: finding the cards, and reading their files. */
#include "source/gpu/drm_cards.h"

#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "target/procfs.h"

#define UEVENT_SIZE 512

struct listed_card {
	char name[32], driver[16], pci_address[32], model[16];
};

struct drm_cards {
	const struct gpu_request *request;
	const char *const *drivers;
	struct drm_holders *holders;
	struct listed_card
		cards[MAX_GPUS]; /* only appended to, so that an index keeps its device */
	unsigned int count;
};

static void copy_variable(char *to, size_t size, const char *uevent, const char *name)
{
	const char *found = strstr(uevent, name);
	const char *value = found ? found + strlen(name) : "";

	snprintf(to, size, "%.*s", (int)strcspn(value, "\n"), value);
}

static struct listed_card describe(const char *folder)
{
	struct listed_card card;
	char uevent[UEVENT_SIZE];

	uevent[procfs_read_start(uevent, sizeof(uevent) - 1, "%s/device/uevent", folder)] = '\0';
	snprintf(card.name, sizeof(card.name), "%s", strrchr(folder, '/') + 1);
	copy_variable(card.driver, sizeof(card.driver), uevent, "DRIVER=");
	copy_variable(card.pci_address, sizeof(card.pci_address), uevent, "PCI_SLOT_NAME=");
	copy_variable(card.model, sizeof(card.model), uevent, "PCI_ID=");
	return card;
}

static int compare_addresses(const void *left, const void *right)
{
	return strcmp(((const struct listed_card *)left)->pci_address,
		      ((const struct listed_card *)right)->pci_address);
}

static glob_t find_paths(const char *folder, const char *pattern)
{
	char *whole = alloc_printf("%s/%s", folder, pattern);
	glob_t found = { 0 };

	glob(whole, 0, NULL, &found);
	free(whole);
	return found;
}

/* In the order of their PCI addresses. Connectors such as card0-DP-1 have no such address. */
static size_t list_cards(const char *root, const char *const *drivers,
			 struct listed_card cards[MAX_GPUS])
{
	glob_t found = find_paths(root, "sys/class/drm/card[0-9]*");
	size_t count = 0;

	for (size_t i = 0; i < found.gl_pathc && count < MAX_GPUS; i++) {
		struct listed_card card = describe(found.gl_pathv[i]);

		for (size_t j = 0; drivers[j] && card.pci_address[0]; j++)
			if (!strcmp(card.driver, drivers[j]))
				cards[count++] = card;
	}
	globfree(&found);
	qsort(cards, count, sizeof(*cards), compare_addresses);
	return count;
}

static const struct listed_card *find_card(const struct listed_card *cards, size_t count,
					   const struct listed_card *like)
{
	for (size_t i = 0; i < count; i++)
		if (!compare_addresses(&cards[i], like))
			return &cards[i];
	return NULL;
}

bool drm_cards_detect(const char *root, const char *const *drivers)
{
	struct listed_card cards[MAX_GPUS];

	return list_cards(root, drivers, cards);
}

void *drm_cards_open(const struct gpu_request *request, const char *const *drivers)
{
	struct drm_cards *all = alloc_zeroed(1, sizeof(*all));

	all->request = request;
	all->drivers = drivers;
	all->holders = drm_holders_new(request->root);
	return all;
}

unsigned int drm_cards_count(void *backend)
{
	struct drm_cards *all = backend;
	struct listed_card cards[MAX_GPUS];
	size_t count = list_cards(all->request->root, all->drivers, cards);

	for (size_t i = 0; i < count && all->count < MAX_GPUS; i++)
		if (!find_card(all->cards, all->count, &cards[i]))
			all->cards[all->count++] = cards[i];
	return all->count;
}

static void say_unbound(char *why, const char *pci_address, const char *driver)
{
	snprintf(why, GPU_WHY_SIZE, "%s is no longer bound to %s; see dmesg", pci_address, driver);
}

/* i915 has further ones, such as i915_gt0, for parts of the card. */
static char *find_hwmon(const struct drm_card *card)
{
	glob_t found = find_paths(card->folder, "device/hwmon/hwmon*");
	char *hwmon = NULL, text[sizeof(card->driver)];

	for (size_t i = 0; i < found.gl_pathc && !hwmon; i++) {
		const char *relative = found.gl_pathv[i] + strlen(card->folder) + 1;
		char *name = alloc_printf("%s/name", relative);

		if (!strcmp(drm_card_text(card, name, text, sizeof(text)), card->driver))
			hwmon = alloc_string(relative);
		free(name);
	}
	globfree(&found);
	return hwmon;
}

void *drm_card_attach(void *backend, unsigned int index, struct gpu_identity *identity, char *why)
{
	struct drm_cards *all = backend;
	struct listed_card cards[MAX_GPUS];
	const struct listed_card *first = &all->cards[index];
	/* A card that comes back may have another number. */
	const struct listed_card *now =
		find_card(cards, list_cards(all->request->root, all->drivers, cards), first);

	identity->index = (int)index;
	snprintf(identity->device, sizeof(identity->device), "%s", (now ? now : first)->name);
	snprintf(identity->pci_address, sizeof(identity->pci_address), "%s", first->pci_address);
	if (!now) {
		say_unbound(why, first->pci_address, first->driver);
		return NULL;
	}

	struct drm_card *card = alloc_zeroed(1, sizeof(*card));

	card->request = all->request;
	card->holders = all->holders;
	memcpy(card->driver, now->driver, sizeof(card->driver));
	memcpy(card->pci_address, now->pci_address, sizeof(card->pci_address));
	card->folder = alloc_printf("%s/sys/class/drm/%s", all->request->root, now->name);
	drm_card_text(card, "device/unique_id", identity->uuid, sizeof(identity->uuid));
	if (!*drm_card_text(card, "device/product_name", identity->name, sizeof(identity->name)))
		snprintf(identity->name, sizeof(identity->name), "%s %s", now->driver, now->model);
	card->hwmon = find_hwmon(card);
	return card;
}

void drm_card_detach(void *device)
{
	struct drm_card *card = device;

	drm_clients_clear(&card->clients);
	free(card->folder);
	free(card->hwmon);
	free(card);
}

static bool has(const struct drm_card *card, const char *folder, const char *name)
{
	char *path = alloc_printf("%s/%s/%s", card->folder, folder, name);
	bool exists = !access(path, F_OK);

	free(path);
	return exists;
}

bool drm_card_is_present(struct drm_card *card, char *why)
{
	struct listed_card now = describe(card->folder);

	if (strcmp(now.pci_address, card->pci_address) != 0 ||
	    strcmp(now.driver, card->driver) != 0) {
		say_unbound(why, card->pci_address, card->driver);
		return false;
	}
	/* A driver that was bound anew between two readings has a new folder of sensors. */
	if (!card->hwmon || !has(card, card->hwmon, "name")) {
		free(card->hwmon);
		card->hwmon = find_hwmon(card);
		card->energy_ns = 0;
	}
	return true;
}

bool drm_card_is_asleep(const struct drm_card *card)
{
	char text[16];

	return !strcmp(drm_card_text(card, "device/power/runtime_status", text, sizeof(text)),
		       "suspended");
}

const char *drm_card_text(const struct drm_card *card, const char *name, char *text, size_t size)
{
	size_t length = procfs_read_start(text, size - 1, "%s/%s", card->folder, name);

	text[length - (length && text[length - 1] == '\n')] = '\0';
	return text;
}

double drm_card_number(const struct drm_card *card, const char *name)
{
	char text[32], *end;
	long long number = strtoll(drm_card_text(card, name, text, sizeof(text)), &end, 10);

	return end == text || *end ? NAN : (double)number;
}

double drm_card_sensor(const struct drm_card *card, const char *name, const char *otherwise)
{
	if (!card->hwmon)
		return NAN;

	char *path = alloc_printf("%s/%s", card->hwmon,
				  !otherwise || has(card, card->hwmon, name) ? name : otherwise);
	double number = drm_card_number(card, path);

	free(path);
	return number;
}

void drm_set_level(struct gpu_reading *reading, enum gpu_value value, double level)
{
	if (!isnan(level))
		gpu_set_level(reading, value, level);
}

double drm_card_read_clients(struct drm_card *card, struct gpu_reading *reading)
{
	struct drm_files files = drm_holders_list(card->holders, monotonic_ns());
	size_t kept = 0;

	/* The fdinfo of another card's file could hang with that card. */
	for (size_t i = 0; i < files.count; i++)
		if (has(card, "device/drm", files.items[i].node))
			files.items[kept++] = files.items[i];
	files.count = kept;
	if (files.denied)
		snprintf(reading->remark, sizeof(reading->remark),
			 "the use by other users' processes is not seen; run as root");

	double share = drm_clients_read(&card->clients, card->request->root, card->pci_address,
					&files, monotonic_ns(), reading);

	free(files.items);
	return share;
}
