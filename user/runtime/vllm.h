/* Which of vLLM's many execute_model methods makes a step. */
#pragma once

/* Its presence in sys.modules starts the search. */
#define VLLM_MODULE "vllm"
#define VLLM_METHOD ".execute_model"

/* Better ones are higher. */
enum vllm_fitness {
	VLLM_UNFIT,
	VLLM_RUNNER,	    /* a worker calls it; it serves where no worker's own method is known */
	VLLM_OLD_WORKER,    /* the V0 engine's; imported also where it is not used */
	VLLM_WORKER,	    /* the V1 engine's, and that of the earliest releases */
	VLLM_DEVICE_WORKER, /* TPUWorker, a plugin's NPUWorker, ... */
};

enum vllm_fitness vllm_fitness(const char *module, const char *qualname);
