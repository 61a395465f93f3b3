"""Drives headless Chromium through its DevTools pipe."""

import base64
import contextlib
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import harness

# The sandbox cannot start as root or in most containers. No name resolves, so nothing can leave the machine.
FLAGS = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run",
         "--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND",
         "--hide-scrollbars", "--remote-debugging-pipe"]
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27}
SHIFT = 8
Message = dict[str, Any]


class Browser:
    """One tab."""

    def __init__(self, commands: BinaryIO, answers: BinaryIO) -> None:
        self.commands, self.answers = commands, answers
        self.unread = b""
        self.events: list[Message] = []
        self.session: Message = {}
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def receive(self) -> Message:
        while b"\0" not in self.unread:
            piece = self.answers.read(1 << 20)
            assert piece, "Chromium has ended"
            self.unread += piece
        text, self.unread = self.unread.split(b"\0", 1)
        message: Message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method: str, **parameters: Any) -> Message:
        self.commands.write(json.dumps({"id": 1, "method": method, "params": parameters} | self.session).encode())
        self.commands.write(b"\0")
        while "id" not in (message := self.receive()):
            pass
        assert "error" not in message, message
        result: Message = message["result"]
        return result

    def seen(self, method: str) -> list[Message]:
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, page: Path, theme: str = "light", width: int = 1240, height: int = 900) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": theme}])
        self.load("Page.navigate", url=page.as_uri())

    def load(self, method: str, **parameters: Any) -> None:
        self.events.clear()
        self.call(method, **parameters)
        while not self.seen("Page.loadEventFired"):
            self.receive()
        self.settle()

    def settle(self) -> None:
        """Waits until the page has been laid out, and has answered that."""
        self.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def reopen(self) -> None:
        """Opens the present address afresh, as someone would who was sent it."""
        address = self.evaluate("location.href")
        assert self.problems() == []
        self.load("Page.navigate", url="about:blank")
        self.load("Page.navigate", url=address)

    def problems(self) -> list[Message]:
        """Exceptions, breaches of the page's policy, and any request but that for the page itself."""
        self.evaluate("0")
        return [*self.seen("Runtime.exceptionThrown"), *self.seen("Log.entryAdded"),
                *self.seen("Network.requestWillBeSent")[1:]]

    def evaluate(self, expression: str) -> Any:
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def texts(self, selector: str) -> list[str]:
        found: list[str] = self.evaluate(f"[...document.querySelectorAll({selector!r})].map(each => each.textContent)")
        return found

    def act(self, action: str, selector: str) -> None:
        self.evaluate(f"document.querySelector({selector!r}).{action}()")

    def follow(self, link: str) -> None:
        """Clicks a link to another place on the page."""
        self.evaluate(f"""new Promise(done => {{
            addEventListener('hashchange', () => done());
            document.querySelector({link!r}).click();
        }})""")

    def type(self, selector: str, text: str) -> None:
        self.act("focus", selector)
        self.act("select", selector)
        self.call("Input.insertText", text=text)

    def choose(self, selector: str, value: str) -> None:
        self.evaluate(f"Object.assign(document.querySelector({selector!r}), {{ value: {value!r} }})"
                      ".dispatchEvent(new Event('change'))")

    def press(self, *keys: str, shift: bool = False) -> None:
        for key in keys:
            for kind in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=KEY_CODES.get(key, 0),
                          text="\r" if key == "Enter" else key if len(key) == 1 else "", modifiers=SHIFT * shift)

    def box(self, selector: str) -> Message:
        found: Message = self.evaluate(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")
        return found

    def point(self, selector: str, across: float = 0.5, action: str = "mouseMoved", button: str = "none") -> None:
        """Moves the mouse to a fraction of an element's width."""
        self.evaluate(f"document.querySelector({selector!r}).scrollIntoView({{ block: 'center' }})")
        box = self.box(selector)
        self.call("Input.dispatchMouseEvent", type=action, x=box["x"] + across * box["width"],
                  y=box["y"] + box["height"] / 2, button=button, clickCount=1)

    def drag(self, selector: str, start: float, end: float) -> None:
        for across, action in (start, "mousePressed"), (end, "mouseMoved"), (end, "mouseReleased"):
            self.point(selector, across, action, "left")

    def overflowing(self) -> list[str]:
        """The parts of the page that would have to be scrolled sideways."""
        found: list[str] = self.evaluate("[...document.querySelectorAll('html, nav, .panel, .card')]"
                                         ".filter(each => each.scrollWidth > each.clientWidth)"
                                         ".map(each => each.tagName + each.className)")
        return found

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


@contextlib.contextmanager
def chromium(program: str) -> Iterator[Browser]:
    (their_commands, commands), (answers, their_answers) = os.pipe(), os.pipe()
    script = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home, \
            harness.started(["sh", "-c", script, "sh", program, *FLAGS, f"--user-data-dir={home}"], Path(home),
                            {"HOME": home, "TMPDIR": home}, stdin=their_commands, stdout=their_answers), \
            open(commands, "wb", buffering=0) as writer, open(answers, "rb", buffering=0) as reader:
        os.close(their_commands)
        os.close(their_answers)
        yield Browser(writer, reader)
