"""Drives `texseg label` and its page in Chromium, for the page's tests and its benchmark."""

import json
import os
import shutil
import subprocess
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from playwright.sync_api import Browser, Page, sync_playwright

PROGRAM = str(Path(os.environ.get("TEXSEG", Path(__file__).parents[1] / "target/release/texseg")).resolve())
CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
# Waits are long because they only guard against a hang.
PATIENCE_SECONDS = 120

Point = tuple[float, float]


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


class Server:
    """A running `texseg label`, and its HTTP interface."""

    def __init__(self, folder: Path, *arguments: object) -> None:
        command = [PROGRAM, "label", *map(str, arguments), "--json", "--no-open"]
        self.process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        self.url: str = json.loads(self.process.stdout.readline())["url"]
        self.edits = 0
        self.revision = 0

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()

    def fetch(self, name: str, body: object = None, method: str | None = None, **query: object) -> bytes:
        data = None if body is None else json.dumps(body).encode()
        address = f"{self.url}api/{name}?{urlencode(query)}"
        request = urllib.request.Request(address, data, {"Content-Type": "application/json"}, method=method)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=PATIENCE_SECONDS) as response:
            return bytes(response.read())

    def state(self, **query: object) -> Any:
        state = json.loads(self.fetch("state", None, None, **{"image": 0, "revision": 0, **query}))
        self.revision = state["revision"]
        return state

    def wait(self, **wanted: object) -> Any:
        """The first state that has these values."""
        state = self.state()
        while any(state[key] != value for key, value in wanted.items()):
            state = self.state(sequence=state["sequence"], revision=state["revision"])
        return state

    def edit(self, kind: str, **action: object) -> int:
        """Saves an edit, and returns its id."""
        self.edits += 1
        body = {"id": self.edits, "seen": self.revision, "action": {"type": kind, **action}}
        self.revision = json.loads(self.fetch("edit", body, image=0, revision=self.revision))["revision"]
        return self.edits

    def paint(self, key: str, points: Sequence[Point], radius: float | None = 8, image: int = 0) -> int:
        return self.edit("paint", stroke={"image": image, "points": points, "radius": radius}, **{"class": key})


class Tab:
    """The page, used through its mouse and keys. Its view is `centre`, with a screen pixel for each of the image's."""

    def __init__(self, page: Page, server: Server, centre: Point) -> None:
        self.page = page
        self.page.set_default_timeout(1000 * PATIENCE_SECONDS)
        self.errors: list[str] = []
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.centre = centre
        self.address = f"{server.url}#0/{centre[0]}/{centre[1]}/1"

    def open(self) -> "Tab":
        self.page.goto(self.address)
        self.page.wait_for_selector("body[data-image-shown=true]")
        return self

    def on_screen(self, point: Point) -> Point:
        box = self.page.locator("#view").bounding_box()
        assert box
        return (
            box["x"] + box["width"] / 2 + point[0] - self.centre[0],
            box["y"] + box["height"] / 2 + point[1] - self.centre[1],
        )

    def add_classes(self, *names: str) -> None:
        for name in names:
            self.page.get_by_label("Name of a new class").fill(name)
            self.page.keyboard.press("Enter")
        self.page.keyboard.press("Escape")
        self.wait_until_saved()

    def drag(self, keys: str, *points: Point) -> None:
        """Presses `keys`, and drags through `points` of the image."""
        self.page.keyboard.type(keys)
        self.page.mouse.move(*self.on_screen(points[0]))
        self.page.mouse.down()
        for point in points[1:]:
            self.page.mouse.move(*self.on_screen(point), steps=4)
        self.page.mouse.up()

    def wait_until_saved(self) -> None:
        self.page.locator("#saving", has_text="Saved in").wait_for()

    def wait_until_settled(self) -> None:
        self.wait_until_saved()
        self.page.locator("#progress", has_text="The map is up to date").wait_for()
