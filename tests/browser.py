"""Drives headless Chromium over the DevTools protocol, through two named pipes.

usage: browser.py serve                 becomes a browser, with its pipes in the current folder
       browser.py run PAGE <SCRIPT      runs Python, with `page` open in that browser
       browser.py stop
       browser.py time PAGE             prints the seconds to load it and to open a step by a click
       browser.py shot PAGE PNG [--dark] [--width N] [--height N] [--selector CSS] [--click CSS]

A console error, or a request for anything but the page, is a failure.
"""
import argparse
import base64
import contextlib
import json
import os
import pathlib
import select
import subprocess
import sys
import tempfile
import time

PATIENCE = int(os.environ.get("PATIENCE", 120))
PIPES = ("browser.commands", "browser.answers")
FLAGS = """--remote-debugging-pipe --user-data-dir=browser.profile --disable-gpu --hide-scrollbars
    --no-first-run --disable-background-networking --disable-component-update --disable-sync
    --disable-breakpad --disable-dev-shm-usage --no-proxy-server""".split()
KEYS = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowRight": 39, "Backspace": 8}


def open_pipe(name):
    with contextlib.suppress(FileExistsError):
        os.mkfifo(name, 0o600)
    return os.open(name, os.O_RDWR)


def serve():
    for number, name in enumerate(PIPES, 3):
        os.dup2(open_pipe(name), number)
        os.set_inheritable(number, True)
    # Chromium has no sandbox for root.
    flags = FLAGS + ["--no-sandbox"] * (os.getuid() == 0)
    flags.append("--host-resolver-rules=MAP * ~NOTFOUND")
    os.execvp("chromium-headless-shell", ["chromium-headless-shell", *flags, "about:blank"])


class Browser:
    def __init__(self):
        self.commands, self.answers = map(open_pipe, PIPES)
        self.unread = b""
        self.events = []
        # An earlier client may have left answers in the pipe.
        self.serial = os.getpid() % 20000 * 100000

    def receive(self):
        while b"\0" not in self.unread:
            if not select.select([self.answers], [], [], PATIENCE)[0]:
                sys.exit("the browser does not answer")
            self.unread += os.read(self.answers, 1 << 20)
        text, self.unread = self.unread.split(b"\0", 1)
        try:
            message = json.loads(text)
        except ValueError:
            return {}
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, session=None, **parameters):
        self.serial += 1
        message = {"id": self.serial, "method": method, "params": parameters}
        if session:
            message["sessionId"] = session
        os.write(self.commands, json.dumps(message).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.serial:
            pass
        assert "error" not in answer, f"{method}: {answer['error']}"
        return answer["result"]


class Page:
    def __init__(self, browser, path, width=1280, height=900):
        self.browser = browser
        self.url = pathlib.Path(path).resolve(strict=True).as_uri()
        self.target = browser.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = browser.call(
            "Target.attachToTarget", targetId=self.target, flatten=True)["sessionId"]
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(domain + ".enable")
        self.resize(width, height)
        self.load()

    def call(self, method, **parameters):
        return self.browser.call(method, self.session, **parameters)

    def events(self, method):
        return [event["params"] for event in self.browser.events
                if event["method"] == method and event.get("sessionId") == self.session]

    def load(self):
        self.call("Page.setLifecycleEventsEnabled", enabled=True)
        loader = self.call("Page.navigate", url=self.url)["loaderId"]
        while not any(event["name"] == "load" and event["loaderId"] == loader
                      for event in self.events("Page.lifecycleEvent")):
            self.browser.receive()

    def follow(self, fragment):
        fragment = json.dumps(fragment)
        self.eval(f"""new Promise((done) => {{
            addEventListener("hashchange", () => location.hash === {fragment} && done());
            location.hash = {fragment} }})""")

    def resize(self, width, height=900):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def emulate(self, dark=False, media="screen"):
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", media=media, features=[scheme])

    def eval(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in answer, f"{script}: {answer['result']}"
        return answer["result"].get("value")

    def texts(self, selector):
        return self.eval(f"[...document.querySelectorAll({json.dumps(selector)})]"
                         ".map((element) => element.textContent)")

    def text(self, selector):
        texts = self.texts(selector)
        assert texts, f"there is no {selector}"
        return texts[0]

    def count(self, selector):
        return self.eval(f"document.querySelectorAll({json.dumps(selector)}).length")

    def box(self, selector, scroll=True):
        assert self.count(selector), f"there is no {selector}"
        return self.eval(f"""{{
            const element = document.querySelector({json.dumps(selector)});
            if ({json.dumps(scroll)})
                element.scrollIntoView({{block: "center", inline: "center"}});
            element.getBoundingClientRect().toJSON() }}""")

    def click(self, selector, across=0.5, down=0.5):
        """With the mouse, so it hits whatever is on top there."""
        box = self.box(selector)
        assert box["width"] and box["height"], f"{selector} is not shown"
        place = {"x": box["x"] + box["width"] * across, "y": box["y"] + box["height"] * down}
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def type(self, selector, text):
        """Replaces the text of an input."""
        self.click(selector)
        self.eval("document.activeElement.select()")
        self.call("Input.insertText", text=text)

    def key(self, name):
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=name,
                      windowsVirtualKeyCode=KEYS[name], text="\r" * (name == "Enter"))

    def screenshot(self, path, dark=False, selector=None):
        """Of the window, or of all of one element."""
        self.emulate(dark)
        area = {}
        if selector:
            self.eval("scrollTo(0, 0)")
            box = self.box(selector, scroll=False)
            clip = {name: box[name] for name in ("x", "y", "width", "height")}
            area = {"clip": {**clip, "scale": 1}, "captureBeyondViewport": True}
        image = self.call("Page.captureScreenshot", **area)["data"]
        pathlib.Path(path).write_bytes(base64.b64decode(image))

    def problems(self):
        self.eval("0")
        requests = [event["request"]["url"] for event in self.events("Network.requestWillBeSent")]
        return [
            *(f"request: {url}" for url in requests if url not in (self.url, "data:,")),
            *(f"log: {event['entry']['text']}" for event in self.events("Log.entryAdded")),
            *(f"console: {event['args']}" for event in self.events("Runtime.consoleAPICalled")),
            *(f"thrown: {event}" for event in self.events("Runtime.exceptionThrown")),
        ]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        problems = self.problems()
        self.browser.call("Target.closeTarget", targetId=self.target)
        assert not problems, "\n".join(problems)


def same(actual, expected):
    assert actual == expected, f"expected: {expected!r}\n     got: {actual!r}"


@contextlib.contextmanager
def own_browser():
    program, before = os.path.abspath(__file__), os.getcwd()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.chdir(folder)
        browser = Browser()
        os.chdir(before)
        with subprocess.Popen([sys.executable, program, "serve"], cwd=folder,
                              stderr=subprocess.DEVNULL):
            try:
                yield browser
            finally:
                browser.call("Browser.close")


def shoot(arguments):
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("page")
    parser.add_argument("png")
    parser.add_argument("--dark", action="store_true")
    parser.add_argument("--width", type=int, default=1280)
    parser.add_argument("--height", type=int, default=900)
    parser.add_argument("--selector")
    parser.add_argument("--click", action="append", default=[])
    options = parser.parse_args(arguments)
    with own_browser() as browser, Page(browser, options.page, options.width,
                                        options.height) as page:
        for selector in options.click:
            page.click(selector)
        page.screenshot(options.png, options.dark, options.selector)


def time_use(path):
    with own_browser() as browser:
        browser.call("Browser.getVersion")
        start = time.monotonic()
        with Page(browser, path) as page:
            page.click("#rank-steps figure:not([hidden]) [data-key]")
            page.eval("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
            print(time.monotonic() - start)
            key = page.eval("document.querySelector('#rank-steps [data-key]').dataset.key")
            same(page.text("#step h3"), f"Step {key}")
            same(page.eval("document.activeElement.id"), "step")


def main(verb=None, *arguments):
    if verb == "serve":
        serve()
    elif verb == "run":
        with Page(Browser(), *arguments) as page:
            exec(sys.stdin.read(), {"page": page, "same": same})
    elif verb == "stop":
        Browser().call("Browser.close")
    elif verb == "time":
        time_use(*arguments)
    elif verb == "shot":
        shoot(arguments)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(*sys.argv[1:])
