/* The limits at which rules fire. */
#include "analysis/thresholds.h"

const struct threshold threshold_list[THRESHOLD_COUNT] = {
#define THRESHOLD(identifier, name, unit, value, help) { name, THRESHOLD_IS_##unit, value, help },
	THRESHOLDS(THRESHOLD)
#undef THRESHOLD
};

struct thresholds thresholds_usual(void)
{
	struct thresholds thresholds;

	for (enum threshold_id id = 0; id < THRESHOLD_COUNT; id++)
		thresholds.values[id] = threshold_list[id].usual;
	return thresholds;
}
