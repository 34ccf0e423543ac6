"""Headless Chromium, driven through its DevTools protocol over a pair of pipes.  It can reach no other host."""

import contextlib
import json
import os
import subprocess
import time

from tests.tools.runners.process import Limited

SECONDS = 180
# Chromium wants the pipes as descriptors 3 and 4.
COMMAND = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >&2', "sh", "--headless", "--remote-debugging-pipe",
           "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run", "--disable-background-networking",
           "--disable-component-update", "--no-proxy-server",
           "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
           "--window-size=1200,900", "--no-sandbox"]   # the sandbox needs rights that containers lack


class Page:
    def __init__(self, process):
        self.process, self.unread, self.last_id, self.session, self.complaints = process, b"", 0, {}, []
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", **target, flatten=True)
        self.send("Runtime.enable")

    def receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read1()
            assert more, "Chromium has ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if message.get("method") == "Runtime.exceptionThrown":
            self.complaints.append(message["params"])
        return message

    def send(self, method, **params):
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self.receive()).get("id") != self.last_id:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def evaluate(self, script):
        reply = self.send("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def wait_for(self, condition):
        while not self.evaluate(f"Boolean({condition})"):
            time.sleep(0.02)

    def open(self, address):
        assert "errorText" not in self.send("Page.navigate", url=address)
        self.wait_for("location.href !== 'about:blank' && document.readyState === 'complete'")

    def click(self, x, y):
        self.send("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        for kind in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, key, control=False):
        for kind in ("keyDown", "keyUp"):
            self.send("Input.dispatchKeyEvent", type=kind, key=key, modifiers=2 * control)

    def type(self, text):
        self.send("Input.insertText", text=text)


@contextlib.contextmanager
def open_page(home):
    with Limited([*COMMAND, f"--user-data-dir={home}/chromium"], SECONDS, None, stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE, env={"PATH": os.environ["PATH"], "HOME": str(home)}) as process:
        yield Page(process)
