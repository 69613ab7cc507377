"""Plays the scene that is named on the command line."""
import functools
import gc
import io
import logging
import os
import sys
import threading
import traceback

from harness import gate, timed, work

CALLS = 40
logging.basicConfig(stream=io.StringIO(), format="%(funcName)s:%(lineno)d %(message)s")


def decorated(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return function(*arguments)
    return wrapper


class Model:
    @decorated
    def forward(self, times):
        work(times)

    @decorated
    def evaluate(self):
        return None

    def serve(self, times, depth=2):
        """Changes its code's reference count in every way but a plain call."""
        if depth < 2:
            return self.serve(times, depth - 1) if depth else sys._getframe().f_code.co_code
        work(times)
        logging.warning("serving", stack_info=True)
        self.serve(times, 1)
        try:
            raise KeyError
        except KeyError as error:
            logging.exception("handled")
            if times["number"] % 5 == 1:
                times["cycle"] = bool([cycle := error, cycle])
        if times["number"] % 3 == 0:
            raise ValueError

    def tokens(self):
        yield 1

    async def respond(self):
        return None


def étape_步(times):
    work(times)


def loop(model):
    """Is calling the function at the attach."""
    gate("ready", lambda: model.forward({}))
    for _ in range(CALLS):
        timed(model.forward)
        model.evaluate()


def stuck(model):
    """Waits within the function, so that every sample of its stack is the same."""
    global work

    def work(times):
        gate("ready")

    model.forward({})


def server(model):
    kept = []

    def handle(times):
        try:
            model.serve(times)
        except ValueError as error:
            traceback.format_exc()
            kept[:] = [error] if times["number"] % 2 else []
            raise

    gc.freeze()
    gate("ready")
    for number in range(CALLS):
        timed(handle, number=number)


def profiled(model):
    def tracer(frame, event, argument):
        return frame.f_code and tracer

    gate("ready")
    sys.settrace(tracer)
    for _ in range(CALLS):
        timed(model.forward)
    sys.settrace(None)


def threads(model):
    go = threading.Event()
    old = threading.Thread(target=lambda: go.wait() and timed(étape_步))
    old.start()
    gate("ready")
    go.set()
    old.join()
    for _ in range(CALLS - 1):
        new = threading.Thread(target=timed, args=[étape_步])
        new.start()
        new.join()


def forks(model):
    gate("ready")
    if os.fork() == 0:
        gate("forked")
        for _ in range(CALLS):
            timed(model.forward)
        os._exit(0)
    os.wait()


def late(model):
    """Defines the function twice. Other functions are made where the first one's code was."""
    source = "def {}(times):\n    work(times)"
    gate("ready")
    for name in "first", "second":
        scope = {"work": work}
        exec(source.format("later"), scope)
        gate(name)
        for _ in range(CALLS // 2):
            timed(scope["later"])
        del scope["later"]
        for _ in range(20):
            exec(source.format("other"), scope)
            scope["other"]({})


def namesakes(model):
    scopes = [{"work": work, "__name__": name} for name in ("one", "two", "three")]
    for scope in scopes:
        exec("def step(times):\n    work(times)", scope)
    gate("ready")
    for _ in range(CALLS):
        scopes[0]["step"]({})
        timed(scopes[1]["step"])


def inference(model):
    import torch

    class Network(torch.nn.Sequential):
        @torch.no_grad()
        def forward(self, times):
            work(times)
            return super().forward(torch.randn(64, 256))

    torch.set_num_threads(1)
    network = Network(torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Linear(512, 10))
    gate("ready", lambda: network({}))
    for _ in range(CALLS):
        timed(network)


globals()[sys.argv[1]](Model())
gate("done")
