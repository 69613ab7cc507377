/* Marks its steps with stepscope.h, and within each calls what a runtime takes for a boundary. */
#include "../devices/stopwatch.h"
#include "stepscope.h"

#define STEPS 4

struct llama_batch {
	int tokens;
	void *arrays[6];
};

extern "C" PROBED int llama_decode(void *, llama_batch batch)
{
	return batch.tokens;
}

int main()
{
	stopwatch one, two;

	gate("ready");
	for (int step = 0; step < STEPS; step++) {
		stepscope_step();
		stepscope_mark("tick");
		expect("mark", "stepscope_mark", text("name", "tick"));
		for (int call = 0; call < 5; call++)
			llama_decode(nullptr, {});
	}

	stepscope::range *scope;

	BEGIN(one, stepscope_push("outer"));
	BEGIN(two, scope = new stepscope::range("scoped"));
	END(two, "scoped", nullptr, delete scope);
	END(one, "outer", nullptr, stepscope_pop());
	gate("done");
}
