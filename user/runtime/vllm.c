/*
 * Which of vLLM's many execute_model methods makes a step. An executor's runs in another process or
 * only submits the work, and WorkerBase's is abstract.
 */
#include "runtime/vllm.h"

#include <fnmatch.h>
#include <stddef.h>

#include "model/alloc.h"

static const struct {
	const char *pattern;
	enum vllm_fitness fitness;
} methods[] = {
	{ "Worker" VLLM_METHOD, VLLM_WORKER },
	{ "*Worker" VLLM_METHOD, VLLM_DEVICE_WORKER },
	{ "LocalOrDistributedWorkerBase" VLLM_METHOD, VLLM_OLD_WORKER },
	{ "*ModelRunner" VLLM_METHOD, VLLM_RUNNER },
};

enum vllm_fitness vllm_fitness(const char *module, const char *qualname)
{
	/* Plugins are named vllm_DEVICE. */
	if (fnmatch(VLLM_MODULE "[._]*", module, 0) != 0)
		return VLLM_UNFIT;
	for (size_t i = 0; i < ARRAY_SIZE(methods); i++)
		if (fnmatch(methods[i].pattern, qualname, 0) == 0)
			return methods[i].fitness;
	return VLLM_UNFIT;
}
