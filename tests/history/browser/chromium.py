"""Headless Chromium, through chromedriver's WebDriver protocol."""

import base64
import contextlib
import http.client
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--hide-scrollbars",
    "--window-size=1400,1500",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]


class Browser:
    def __init__(self, port: int) -> None:
        self.port, self.session = port, ""
        options = {
            "goog:chromeOptions": {"binary": shutil.which("chromium"), "args": FLAGS},
            "goog:loggingPrefs": {"browser": "SEVERE"},
        }
        self.session = "/" + self.call("", capabilities={"alwaysMatch": options})["sessionId"]

    def call(self, path: str, method: str = "POST", **body: object) -> Any:
        link = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        with contextlib.closing(link):
            content = json.dumps(body) if method == "POST" else None
            link.request(method, f"/session{self.session}{path}", content)
            response = link.getresponse()
            value = json.load(response)["value"]
        assert response.status == 200, value
        return value

    def evaluate(self, expression: str, *arguments: object) -> Any:
        return self.call("/execute/sync", script=f"return {expression}", args=arguments)

    def text(self, selector: str) -> str:
        return str(self.evaluate("document.querySelector(arguments[0])?.innerText ?? ''", selector))

    def find(self, selector: str) -> Any:
        return self.call("/element", using="css selector", value=selector)

    def click(self, selector: str) -> None:
        [element] = self.find(selector).values()
        self.call(f"/element/{element}/click")

    def point(self, selector: str, x: int, y: int = 0, drag_to: int | None = None) -> None:
        """From the middle of the element."""
        move = {"type": "pointerMove", "origin": self.find(selector), "x": x, "y": y}
        down, up = ({"type": f"pointer{way}", "button": 0} for way in ("Down", "Up"))
        steps = [move] if drag_to is None else [move, down, {**move, "x": drag_to}, up]
        self.call("/actions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])

    def complaints(self) -> list[str]:
        return [entry["message"] for entry in self.call("/se/log", type="browser")]

    def photograph(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("/screenshot", "GET")))


@contextlib.contextmanager
def browsing() -> Iterator[Browser]:
    with subprocess.Popen(
        ["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True
    ) as driver:
        try:
            assert driver.stdout is not None
            ports = (re.search(r"successfully on port (\d+)", line) for line in driver.stdout)
            browser = Browser(int(next(filter(None, ports))[1]))
            try:
                yield browser
            finally:
                browser.call("", "DELETE")
        finally:
            driver.terminate()
