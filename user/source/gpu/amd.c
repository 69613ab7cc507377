/* AMD GPUs, through amdgpu's files in sysfs. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "source/gpu/drm_cards.h"

static const char *const drivers[] = { "amdgpu", NULL };

static bool detect(const char *root)
{
	return drm_cards_detect(root, drivers);
}

static void *open_cards(const struct gpu_request *request, char *why)
{
	(void)why;
	return drm_cards_open(request, drivers);
}

/* Firmware without a value answers with all ones. */
static double share(const struct drm_card *card, const char *name)
{
	double percent = drm_card_number(card, name);

	return percent >= 0 && percent <= 100 ? percent / 100 : NAN;
}

static void set_errors(struct gpu_reading *reading, enum gpu_value value, const char *text,
		       const char *label)
{
	const char *found = strstr(text, label);

	if (found)
		gpu_set_count(reading, value, strtoull(found + strlen(label), NULL, 10));
}

static void read_errors(const struct drm_card *card, struct gpu_reading *reading)
{
	char text[128];

	drm_card_text(card, "device/ras/umc_err_count", text, sizeof(text));
	set_errors(reading, GPU_ECC_CORRECTED, text, "ce: ");
	set_errors(reading, GPU_ECC_UNCORRECTED, text, "ue: ");
}

static bool read_card(void *device, struct gpu_reading *reading, char *why)
{
	struct drm_card *card = device;
	uint64_t wanted = card->request->wanted;

	if (!drm_card_is_present(card, why))
		return false;

	double total = drm_card_number(card, "device/mem_info_vram_total");
	double used = drm_card_number(card, "device/mem_info_vram_used");

	drm_set_level(reading, GPU_MEMORY_TOTAL_BYTES, total);
	drm_set_level(reading, GPU_MEMORY_USED_BYTES, used);
	if (used <= total)
		gpu_set_level(reading, GPU_MEMORY_FREE_BYTES, total - used);
	if (wanted & GPU_BIT(GPU_PROCESSES))
		drm_card_read_clients(card, reading);
	if (drm_card_is_asleep(card)) {
		gpu_set_level(reading, GPU_UTILIZATION, 0);
		return true;
	}
	drm_set_level(reading, GPU_UTILIZATION, share(card, "device/gpu_busy_percent"));
	drm_set_level(reading, GPU_MEMORY_UTILIZATION, share(card, "device/mem_busy_percent"));
	reading->sampled |= GPU_BIT(GPU_UTILIZATION) | GPU_BIT(GPU_MEMORY_UTILIZATION);
	/* The edge, or else the junction. */
	drm_set_level(reading, GPU_TEMPERATURE_C,
		      drm_card_sensor(card, "temp1_input", "temp2_input") / 1e3);
	drm_set_level(reading, GPU_POWER_W,
		      drm_card_sensor(card, "power1_average", "power1_input") / 1e6);
	drm_set_level(reading, GPU_SM_CLOCK_HZ, drm_card_sensor(card, "freq1_input", NULL));
	drm_set_level(reading, GPU_MEMORY_CLOCK_HZ, drm_card_sensor(card, "freq2_input", NULL));
	if (wanted & (GPU_BIT(GPU_ECC_CORRECTED) | GPU_BIT(GPU_ECC_UNCORRECTED)))
		read_errors(card, reading);
	return true;
}

const struct gpu_vendor amd_vendor = {
	.name = "amd",
	.method = "sysfs",
	.detect = detect,
	.open = open_cards,
	.count = drm_cards_count,
	.attach = drm_card_attach,
	.read = read_card,
	.detach = drm_card_detach,
};
