/* Intel GPUs, through the files of i915 and xe in sysfs, and their clients' fdinfo. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/gpu/drm_cards.h"
#include "target/procfs.h"

/* The register behind the energy wraps within minutes at full power, unnoticed if not read. */
#define LONGEST_ENERGY_NS (120 * NS_PER_S)
#define SHORTEST_ENERGY_NS (20 * NS_PER_MS)

struct layout {
	const char *clock_mhz, *throttled, *reason_prefix;
};

static const struct layout i915 = { "gt_act_freq_mhz", "gt/gt0/throttle_reason_status",
				    "gt/gt0/throttle_reason_" };
static const struct layout xe = { "device/tile0/gt0/freq0/act_freq",
				  "device/tile0/gt0/freq0/throttle/status",
				  "device/tile0/gt0/freq0/throttle/reason_" };

static const char *const drivers[] = { "i915", "xe", NULL };

static bool detect(const char *root)
{
	return drm_cards_detect(root, drivers);
}

static void *open_cards(const struct gpu_request *request, char *why)
{
	(void)why;
	return drm_cards_open(request, drivers);
}

static void read_throttling(const struct drm_card *card, const struct layout *layout,
			    struct gpu_reading *reading)
{
	static const char *const reasons[] = { "pl1",	  "pl2",  "pl4",	   "thermal",
					       "prochot", "ratl", "vr_thermalert", "vr_tdc" };
	double throttled = drm_card_number(card, layout->throttled);
	char *list = reading->throttle_reasons, name[96];
	size_t used = 0;

	if (isnan(throttled))
		return;
	reading->known |= GPU_BIT(GPU_THROTTLE_REASONS);
	for (size_t i = 0; i < ARRAY_SIZE(reasons) && throttled > 0; i++) {
		snprintf(name, sizeof(name), "%s%s", layout->reason_prefix, reasons[i]);
		if (drm_card_number(card, name) > 0)
			used += snprintf(list + used, sizeof(reading->throttle_reasons) - used,
					 "%s%s", used ? "," : "", reasons[i]);
	}
	if (throttled > 0 && !used)
		snprintf(list, sizeof(reading->throttle_reasons), "other");
}

/* Of the card, or else of its package. */
static void read_power(struct drm_card *card, struct gpu_reading *reading)
{
	double energy_uj = drm_card_sensor(card, "energy1_input", "energy2_input");
	int64_t now_ns = monotonic_ns(), elapsed_ns = now_ns - card->energy_ns;

	if (card->energy_ns && energy_uj > card->energy_uj && elapsed_ns >= SHORTEST_ENERGY_NS &&
	    elapsed_ns <= LONGEST_ENERGY_NS)
		gpu_set_mean(reading, GPU_POWER_W,
			     (energy_uj - card->energy_uj) * 1e3 / (double)elapsed_ns);
	card->energy_uj = energy_uj;
	card->energy_ns = now_ns;
}

static bool read_card(void *device, struct gpu_reading *reading, char *why)
{
	struct drm_card *card = device;
	const struct layout *layout = strcmp(card->driver, "xe") ? &i915 : &xe;

	if (!drm_card_is_present(card, why))
		return false;
	/* xe wakes it even for fdinfo. */
	if (drm_card_is_asleep(card)) {
		drm_clients_clear(&card->clients);
		card->energy_ns = 0;
		gpu_set_level(reading, GPU_UTILIZATION, 0);
		return true;
	}
	drm_set_level(reading, GPU_SM_CLOCK_HZ, drm_card_number(card, layout->clock_mhz) * 1e6);
	drm_set_level(reading, GPU_TEMPERATURE_C,
		      drm_card_sensor(card, "temp1_input", "temp2_input") / 1e3);
	read_power(card, reading);
	read_throttling(card, layout, reading);
	if (card->request->wanted & (GPU_BIT(GPU_PROCESSES) | GPU_BIT(GPU_UTILIZATION))) {
		double share = drm_card_read_clients(card, reading);

		/* sysfs has no such figure, so it is that of all clients, where all can be seen. */
		if (!isnan(share) && !procfs_in_pid_namespace())
			gpu_set_mean(reading, GPU_UTILIZATION, share);
	}
	return true;
}

const struct gpu_vendor intel_vendor = {
	.name = "intel",
	.method = "sysfs",
	.detect = detect,
	.open = open_cards,
	.count = drm_cards_count,
	.attach = drm_card_attach,
	.read = read_card,
	.detach = drm_card_detach,
};
