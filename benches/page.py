"""Times the labelling page in Chromium: opening a gigapixel mosaic, and redrawing the view after a stroke.

    python benches/page.py AERIAL.jpg TRUTH.png [--side 32768] [--shapes 60 1000]

The mosaic is tiles of the photograph, turned at random and stored as JPEG with no overviews. The shapes are scattered
all over it, and take their classes from the truth. It runs on Linux, where it also reads the server's peak memory.
"""

import argparse
import json
import re
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio
from browser import Point, Server, Tab, chromium
from mosaic import GRID
from numpy.typing import NDArray
from PIL import Image
from playwright.sync_api import Browser

TILE = 512
STROKES = 11
# The window that leaves 1920 x 1080 for the view, beside the page's panels.
WINDOW = (1920 + 264, 1080 + 77)
# A new window keeps Chromium busy for a while, whatever it shows, so the server is started only after this long.
WINDOW_SECONDS = 3
# Measured in the page, from the start of navigation until every tile of the image is on the canvas.
OPENING_STOPWATCH = """new MutationObserver(() => {
  if (document.body.dataset.imageShown === "true") window.shown ??= performance.now() / 1000;
}).observe(document, { attributes: true, subtree: true });"""
# Measured in the page, from the release of the button until every tile of the next model is on the canvas.
STROKE_STOPWATCH = """() => {
  const before = Number(document.body.dataset.revision);
  let start;
  addEventListener("pointerup", () => (start = performance.now()), { once: true, capture: true });
  window.redrawn = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (Number(document.body.dataset.mappedRevision) <= before) return;
      observer.disconnect();
      resolve((performance.now() - start) / 1000);
    });
    observer.observe(document.body, { attributes: true });
  });
}"""


class Mosaic:
    """Which turned crop of the photograph lies in each tile."""

    def __init__(self, photograph: Path, truth: Path, side: int) -> None:
        pixels, classes = np.array(Image.open(photograph).convert("RGB")), np.array(Image.open(truth))
        corners = [(top, left) for top in (0, len(pixels) - TILE) for left in (0, pixels.shape[1] - TILE)]
        crops = [(np.s_[top : top + TILE, left : left + TILE], turns) for top, left in corners for turns in range(4)]
        self.pixels: list[NDArray[np.uint8]] = [np.rot90(pixels[crop], turns) for crop, turns in crops]
        self.classes: list[NDArray[np.uint8]] = [np.rot90(classes[crop], turns) for crop, turns in crops]
        self.side = side
        self.choices = np.random.default_rng(0).integers(len(crops), size=(side // TILE, side // TILE))

    def write(self, path: Path) -> None:
        layout = {"tiled": True, "blockxsize": TILE, "blockysize": TILE, "compress": "jpeg", "photometric": "ycbcr"}
        with rasterio.open(path, "w", "GTiff", self.side, self.side, 3, dtype="uint8", **GRID, **layout) as raster:
            for row, choices in enumerate(self.choices):
                strip = np.concatenate([self.pixels[choice] for choice in choices], axis=1).transpose(2, 0, 1)
                raster.write(strip, window=((row * TILE, (row + 1) * TILE), (0, self.side)))

    def class_at(self, point: Point) -> int:
        (row, down), (col, across) = divmod(int(point[1]), TILE), divmod(int(point[0]), TILE)
        return int(self.classes[self.choices[row, col]][down, across])

    def write_shapes(self, path: Path, count: int) -> None:
        """Discs with the area and the vertices of a short stroke."""
        angles = np.linspace(0, 2 * np.pi, 40)
        features = []
        for x, y in np.random.default_rng(1).uniform(50, self.side - 50, (count, 2)):
            ring = [GRID["transform"] @ (x + 30 * np.cos(angle), y + 30 * np.sin(angle)) for angle in angles]
            geometry = {"type": "Polygon", "coordinates": [ring]}
            features.append({"type": "Feature", "geometry": geometry, "properties": {"class": self.class_at((x, y))}})
        crs = {"type": "name", "properties": {"name": GRID["crs"]}}
        path.write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))


def measure(browser: Browser, mosaic: Mosaic, folder: Path, shapes: int) -> dict[str, float]:
    mosaic.write_shapes(folder / f"{shapes}.geojson", shapes)
    page = browser.new_page(viewport={"width": WINDOW[0], "height": WINDOW[1]})
    time.sleep(WINDOW_SECONDS)
    start = time.perf_counter()
    server = Server(folder, "mosaic.tif", "--labels", f"{shapes}.geojson", "--device", "cpu", "--threads", 2)
    try:
        listening = time.perf_counter() - start
        tab = Tab(page, server, (mosaic.side / 2, mosaic.side / 2))
        page.add_init_script(OPENING_STOPWATCH)
        opening = tab.open().page.evaluate("window.shown")
        tab.wait_until_settled()
        keys = [known["key"] for known in server.state()["classes"]]
        redraws, settles = [], []
        for offset in np.random.default_rng(2).uniform(-450, 450, (STROKES, 2)):
            x, y = np.add(tab.centre, offset)
            key = str(mosaic.class_at((x, y)))
            tab.page.evaluate(STROKE_STOPWATCH)
            tab.drag(str(keys.index(key) + 1 if key in keys else 1), (x - 40, y - 10), (x, y), (x + 40, y - 10))
            start = time.perf_counter()
            redraws.append(tab.page.evaluate("window.redrawn"))
            tab.wait_until_settled()
            settles.append(time.perf_counter() - start)
        start = time.perf_counter()
        server.fetch("suggest", method="POST")
        suggesting = time.perf_counter() - start
        tab.page.get_by_role("button", name="Export").click()
        start = time.perf_counter()
        tab.page.get_by_text("The model is").wait_for()
        exporting = time.perf_counter() - start
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())
        assert peak
        tab.page.close()
    finally:
        server.kill()
    (folder / "mosaic-map.tif").unlink()
    (folder / "mosaic-model.json").unlink()
    return {
        "listening": listening,
        "image shown": opening,
        "view redrawn (median)": statistics.median(redraws),
        "view redrawn (slowest)": max(redraws),
        "settled (median)": statistics.median(settles),
        "next place": suggesting,
        "export": exporting,
        "peak MiB": int(peak[1]) / 1024,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photograph", type=Path)
    parser.add_argument("truth", type=Path, help="one band of class codes")
    parser.add_argument("--side", type=int, default=32768)
    parser.add_argument("--shapes", type=int, nargs="+", default=[60, 1000])
    arguments = parser.parse_args()
    mosaic = Mosaic(arguments.photograph, arguments.truth, arguments.side)
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        mosaic.write(Path(folder, "mosaic.tif"))
        for shapes in arguments.shapes:
            figures = measure(browser, mosaic, Path(folder), shapes)
            print(f"{shapes} shapes:", ", ".join(f"{name} {value:.2f}" for name, value in figures.items()), flush=True)


if __name__ == "__main__":
    main()
