/* The median of each counter of a rank's steps. */
#include "analysis/time/usual_step.h"

#include "analysis/cluster/arrivals.h"
#include "model/alloc.h"

#define SAMPLE_SIZE 255

/* Reservoir sampling, since every Nth step would beat with a job's own periods. */
static size_t place_in_sample(size_t seen, uint64_t *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return seen < SAMPLE_SIZE ? seen : (*state >> 33) % (seen + 1);
}

static void take_medians(struct usual_step *usual, const struct cluster_step *sample, size_t count)
{
	const struct kind *kind = &kinds[KIND_STEP];
	double values[SAMPLE_SIZE];

	for (size_t field = 0; field < kind->field_count; field++) {
		enum column_id column = kind->fields[field].column;
		size_t known = 0;

		for (size_t i = 0; i < count; i++) {
			int64_t value = cluster_step_counter(&sample[i], column);

			if (value >= 0)
				values[known++] = (double)value / (double)sample[i].steps;
		}
		if (known > count / 2)
			usual->values[column] = reals_median(values, known);
	}
}

void usual_step_of(struct usual_step *usual, const struct cluster_rank *rank, enum usual_rows rows)
{
	size_t room = rank->step_count < SAMPLE_SIZE ? rank->step_count + 1 : SAMPLE_SIZE;
	struct cluster_step step, *sample = alloc_zeroed(room, sizeof(*sample));
	double *durations = alloc_zeroed(rank->step_count + 1, sizeof(*durations));
	uint64_t state = 0;

	*usual = (struct usual_step){ 0 };
	for (size_t i = 0; i < COL_COUNT; i++)
		usual->values[i] = NAN;
	for (size_t i = 0; i < rank->step_count && cluster_step_at(rank, i, &step); i++) {
		if (step.is_partial || step.steps < 1 || step.duration_ns <= 0 ||
		    (rows == USUAL_OF_SINGLE_STEPS && !step_is_single(&step)))
			continue;

		size_t place = place_in_sample(usual->rows, &state);

		if (place < room)
			sample[place] = step;
		durations[usual->rows++] = (double)step.duration_ns / (double)step.steps;
		usual->steps += (double)step.steps;
		usual->total_ns += (double)step.duration_ns;
		usual->is_estimated |= step.is_estimated;
	}
	take_medians(usual, sample, usual->rows < room ? usual->rows : room);
	if (usual->rows && rows == USUAL_OF_SINGLE_STEPS) {
		usual->values[COL_DURATION_NS] = reals_median(durations, usual->rows);
		for (size_t i = 0; i < usual->rows; i++)
			durations[i] = fabs(durations[i] - usual->values[COL_DURATION_NS]);
		usual->spread_ns = reals_median(durations, usual->rows);
	}
	free(durations);
	free(sample);
}
