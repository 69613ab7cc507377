/* A link's width and speed, from the PortInfo of its ends. */
#include "source/fabric/link.h"

#include <stdio.h>

#include "model/alloc.h"
#include "source/fabric/library.h"

#define HAS_EXTENDED_SPEEDS (1U << 14)
#define HAS_CAPABILITIES2 (1U << 15)
#define HAS_EXTENDED_SPEEDS2 (1U << 11) /* in the second mask */

/* libibmad knows XDR's fields only from version 50 on. All three lie in this byte. */
#define EXTENDED2_BYTE 56

#define LINK_SPEED_ENTRY(name, gigabits) [LINK_##name] = { #name, gigabits },
static const struct {
	const char *name;
	double gigabits;
} speeds[LINK_SPEED_COUNT] = { LINK_SPEEDS(LINK_SPEED_ENTRY) };

/* PortInfo says three times over which widths and speeds it means. */
struct aspect {
	enum MAD_FIELDS width, speed, extended, vendor;
	uint8_t extended2;
};

static const struct aspect active = { IB_PORT_LINK_WIDTH_ACTIVE_F, IB_PORT_LINK_SPEED_ACTIVE_F,
				      IB_PORT_LINK_SPEED_EXT_ACTIVE_F,
				      IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F, 0x60 };
static const struct aspect supported = { IB_PORT_LINK_WIDTH_SUPPORTED_F,
					 IB_PORT_LINK_SPEED_SUPPORTED_F,
					 IB_PORT_LINK_SPEED_EXT_SUPPORTED_F,
					 IB_MLNX_EXT_PORT_LINK_SPEED_SUPPORTED_F, 0x18 };
static const struct aspect enabled = { IB_PORT_LINK_WIDTH_ENABLED_F, IB_PORT_LINK_SPEED_ENABLED_F,
				       IB_PORT_LINK_SPEED_EXT_ENABLED_F,
				       IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F, 0x07 };

/* A bit for each number of lanes, and for each enum link_speed. */
struct choices {
	unsigned int widths, speeds;
};

static struct choices choices_of(const struct ib_library *ib, const struct link_end *end,
				 const struct aspect *aspect)
{
	static const uint8_t lanes[] = { 1, 4, 8, 12, 2 };
	unsigned int widths = ib_field(ib, end->info, aspect->width);
	struct choices choices = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(lanes); i++)
		choices.widths |= (widths >> i & 1) << lanes[i];
	choices.speeds = (ib_field(ib, end->info, aspect->speed) & 0x7) << LINK_SDR |
			 (ib_field(ib, end->vendor_info, aspect->vendor) & 0x1) << LINK_FDR10;
	if (end->capabilities & HAS_EXTENDED_SPEEDS)
		choices.speeds |= (ib_field(ib, end->info, aspect->extended) & 0xf) << LINK_FDR;
	if (end->capabilities & HAS_CAPABILITIES2 && end->capabilities2 & HAS_EXTENDED_SPEEDS2 &&
	    end->info[EXTENDED2_BYTE] & aspect->extended2)
		choices.speeds |= 1U << LINK_XDR;
	return choices;
}

static uint8_t highest_bit(unsigned int bits)
{
	return bits ? (uint8_t)(31 - __builtin_clz(bits)) : 0;
}

/* A newer field overrides the older ones, which go on showing a speed of their own. */
struct link_rate link_active(const struct ib_library *ib, const struct link_end *end)
{
	struct choices choices = choices_of(ib, end, &active);

	return (struct link_rate){ highest_bit(choices.widths), highest_bit(choices.speeds) };
}

struct link_rate link_best(const struct ib_library *ib, const struct link_end *one,
			   const struct link_end *other)
{
	struct choices can[] = { choices_of(ib, one, &supported),
				 choices_of(ib, other, &supported) };
	struct choices may[] = { choices_of(ib, one, &enabled), choices_of(ib, other, &enabled) };

	return (struct link_rate){
		highest_bit(can[0].widths & can[1].widths & (may[0].widths | may[1].widths)),
		highest_bit(can[0].speeds & can[1].speeds & (may[0].speeds | may[1].speeds)),
	};
}

const char *link_speed_name(enum link_speed speed)
{
	return speed < LINK_SPEED_COUNT ? speeds[speed].name : NULL;
}

/* Spelt as sysfs has it, so that the rdma source and this one agree on a port. */
struct port_link link_capacity(struct link_rate rate)
{
	char text[48];

	if (!link_speed_name(rate.speed))
		return (struct port_link){ 0 };
	snprintf(text, sizeof(text), "%g Gb/sec (%uX %s)", rate.width * speeds[rate.speed].gigabits,
		 rate.width, speeds[rate.speed].name);
	return port_link_parse(text, true);
}
