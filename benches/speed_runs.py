"""Timed runs of texseg, through each interface, and of its peers."""

import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import rasterio
import texseg
from peers.measuring import Cost, Result, run_program
from peers.task import Task, read_band, write_band

ROOT = Path(__file__).resolve().parent.parent
BUILT = ROOT / "target/release"


def rate(side: int, seconds: float) -> float:
    """Megapixels a second, for a square image."""
    return side * side / 1e6 / seconds


@dataclass
class Bench:
    """A folder of inputs, and the command."""

    work: Path

    def run(self, line: str, runs: int = 3) -> Cost:
        """The cheapest of a few runs."""
        flags = f"{line} --threads 1 --device cpu --overwrite --quiet".split()
        return min((run_program(BUILT / "texseg", *flags) for _ in range(runs)), key=lambda cost: cost.cpu_s)

    def train(self, inputs: str) -> Cost:
        return self.run(f"train {inputs} -o {self.work}/model.json", runs=1)

    def segment(self, image: Path | str, runs: int = 3, flags: str = "") -> Cost:
        return self.run(f"segment {image} {flags} --model {self.work}/model.json -o {self.work}/map.tif", runs)

    def in_rust(self, image: Path, runs: int) -> float:
        """The least CPU seconds of segmenting an array with the last model."""
        command: list[str | Path] = [BUILT / "examples/segment_array", image, self.work / "model.json", str(runs)]
        return float(subprocess.check_output(command))

    def in_python(self, image: Path, runs: int) -> float:
        """The same through the Python package."""
        model, calls = texseg.Model.load(self.work / "model.json"), []
        with rasterio.open(image) as raster:
            array, nodata = raster.read(), raster.nodata
        for _ in range(runs):
            start = time.process_time()
            model.segment(array, nodata=nodata, threads=1, device="cpu")
            calls.append(time.process_time() - start)
        return min(calls)

    def peer(self, run: Callable[[Task], Result], side: int, window: int = 32) -> float:
        """A peer's Mpx per CPU-second on a corner of the mosaic."""
        folder = Path(tempfile.mkdtemp(dir=self.work))
        write_band(folder / "image.tif", read_band(self.work / "8192/image.tif", side))
        task = Task(folder, folder / "image.tif", read_band(self.work / "8192/truth.tif", side), window)
        result = run(task)
        return result.pixels / 1e6 / result.cost.cpu_s
