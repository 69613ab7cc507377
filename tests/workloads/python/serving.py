"""A stand-in with the modules, classes and nesting of vLLM's engine v0 or v1, or a plugin's."""
import functools
import gc
import sys
import types

from harness import gate, timed, work


def inference_mode(function):
    @functools.wraps(function)
    def decorate_context(*arguments):
        return function(*arguments)
    return decorate_context


def define(module_name, class_name, body, inner=None):
    """Returns an instance of a new class, whose execute_model has that body."""
    module = sys.modules.setdefault(module_name, types.ModuleType(module_name))
    vars(module).update(inference_mode=inference_mode, work=work)
    exec(f"class {class_name}:\n"
         f"    @inference_mode\n"
         f"    def execute_model(self, times):\n"
         f"        {body}", vars(module))
    instance = getattr(module, class_name)()
    instance.inner = inner
    return instance


def build(engine):
    passes_on = "self.inner.execute_model(times)"
    sys.modules["vllm"] = types.ModuleType("vllm")
    define("vllm.worker.worker_base", "WorkerBase", "raise NotImplementedError")
    define("elsewhere", "OtherWorker", "raise NotImplementedError")
    old_runner = define("vllm.worker.model_runner", "ModelRunner", "work(times)")
    worker = define("vllm.worker.worker_base", "LocalOrDistributedWorkerBase", passes_on,
                    old_runner)
    if engine != "v0":
        runner = define("vllm.v1.worker.gpu_model_runner", "GPUModelRunner", "work(times)")
        worker = define("vllm.v1.worker.gpu_worker", "Worker", passes_on, runner)
        if engine == "plugin":
            worker = define("vllm_ascend.worker.worker", "NPUWorker", passes_on, runner)
    wrapper = define("vllm.v1.worker.worker_base", "WorkerWrapperBase", passes_on, worker)
    return define("vllm.v1.executor.abstract", "Executor", passes_on, wrapper)


if sys.argv[2:] == ["late"]:
    gate("ready")
executor = build(sys.argv[1])
gc.freeze()
gate("built" if sys.argv[2:] else "ready")
for _ in range(40):
    timed(executor.execute_model)
gate("done")
