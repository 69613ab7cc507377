/* What the back ends that read /sys/class/drm share: finding the cards, and reading their files. */
#pragma once

#include "source/gpu/drm_clients.h"

struct drm_card {
	const struct gpu_request *request;
	struct drm_holders *holders;
	char driver[16], pci_address[32];
	char *folder; /* such as /sys/class/drm/card1 */
	char *hwmon;  /* relative to it; may be NULL */
	struct drm_clients clients;
	double energy_uj; /* at `energy_ns`, which is 0 before the first reading */
	int64_t energy_ns;
};

/* These serve a struct gpu_vendor. `drivers` ends with NULL. A device is a struct drm_card. */
bool drm_cards_detect(const char *root, const char *const *drivers);
void *drm_cards_open(const struct gpu_request *request, const char *const *drivers);
unsigned int drm_cards_count(void *backend);
void *drm_card_attach(void *backend, unsigned int index, struct gpu_identity *identity, char *why);
void drm_card_detach(void *device);

/* Whether it is still bound to its driver; else it says why not. */
bool drm_card_is_present(struct drm_card *card, char *why);
/* Its sensors would wake it. */
bool drm_card_is_asleep(const struct drm_card *card);

/* A file of the card's folder, less its last newline. Empty if it cannot be read. */
const char *drm_card_text(const struct drm_card *card, const char *name, char *text, size_t size);
/* A file of the card's folder, or of its hwmon folder. NAN unless it holds a number. */
double drm_card_number(const struct drm_card *card, const char *name);
/* `otherwise`, which may be NULL, is read only where `name` does not exist. */
double drm_card_sensor(const struct drm_card *card, const char *name, const char *otherwise);

/* Sets a level unless it is NAN. */
void drm_set_level(struct gpu_reading *reading, enum gpu_value value, double level);

/* Adds the card's processes, and returns what drm_clients_read() does. */
double drm_card_read_clients(struct drm_card *card, struct gpu_reading *reading);
