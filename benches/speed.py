"""Times texseg beside its peers, and rewrites docs/benchmarks.md and its chart. Linux only; about ten minutes.

    python benches/speed.py PHOTOGRAPHS AERIAL_TASK

It needs the packages in benches/requirements.txt, texseg's own Python package, and otb-bin and grass-core from Debian.
"""

import argparse
import datetime
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import peers  # noqa: F401 (it limits the thread pools of all that follows)

# isort: split
import matplotlib.pyplot as plt
import numpy as np
import speed_inputs
import texseg
from peers import arrays, programs
from peers.measuring import Cost, Result, run_program
from peers.task import Task, read_band, write_band
from PIL import Image

ROOT = Path(__file__).resolve().parent.parent
BUILT = ROOT / "target/release"
EIGHT = "features --average --set asm,contrast,correlation,variance,homogeneity,sum-average,entropy,difference-variance"
ANCHORED, REAL = "--preset classic --quantize training --pairs anchored", "--preset classic --quantize training"
# The image, the number of classes, and the flags of `train`.
UNTUNED = [
    *((image, 5, flags) for flags in ("", "--preset classic") for image in ("grey", "deep", "float", "holes")),
    *(("grey", classes, flags) for flags in ("", REAL) for classes in (2, 40)),
    *(
        ("grey", 5, f"{base} {flag}")
        for base in (ANCHORED, REAL, "--preset classic")
        for flag in ("--window 5", "--window 129", "--levels 32")
    ),
    *(("grey", 5, f"{REAL} {flag}") for flag in ("", "--smooth median:25", "--smooth majority:25", "--smooth field")),
    *(("grey", 5, f"--preset classic --quantize {name}") for name in ("image", "local", "linear", "isodata", "margin")),
    *(("grey", 5, f"{REAL} --set csf --classifier {name}") for name in ("network", "tree", "bayes", "knn")),
    ("grey", 5, "--preset constraints"),
]
IMAGES = {"grey": "8-bit grey", "deep": "16-bit, 4 bands, strips", "float": "float32", "holes": "40% nodata"}


@dataclass
class Bench:
    """A folder of inputs, and the command."""

    work: Path

    def run(self, line: str, runs: int = 3, threads: int = 1) -> Cost:
        """The cheapest of a few runs."""
        flags = f"{line} --threads {threads} --device cpu --overwrite --quiet".split()
        return min((run_program(BUILT / "texseg", *flags) for _ in range(runs)), key=lambda cost: cost.cpu_s)

    def train(self, inputs: str) -> Cost:
        return self.run(f"train {inputs} -o {self.work}/model.json", runs=1)

    def segment(self, image: Path, runs: int = 3, threads: int = 1) -> Cost:
        return self.run(f"segment {image} --model {self.work}/model.json -o {self.work}/map.tif", runs, threads)

    def floor(self, image: Path) -> float:
        """The CPU seconds of only decoding an image and encoding its last map."""
        command: list[str | Path] = [BUILT / "examples/raster_io", image, self.work / "map.tif"]
        read, written = map(json.loads, subprocess.check_output(command, text=True).splitlines())
        return float(read["decode_seconds"] + written["encode_seconds"])

    def peer(self, run: Callable[[Task], Iterator[Result]], job: str, side: int, window: int = 32) -> float:
        """A peer's Mpx per CPU-second on a corner of the mosaic."""
        folder = Path(tempfile.mkdtemp(dir=self.work))
        write_band(folder / "image.tif", read_band(self.work / "8192/image.tif", side))
        task = Task(folder, folder / "image.tif", read_band(self.work / "8192/truth.tif", side), window)
        result = next(result for result in run(task) if result.job.startswith(job))
        return result.pixels / 1e6 / result.cost.cpu_s


def rate(side: int, seconds: float) -> float:
    return side * side / 1e6 / seconds


def table(head: str, rows: list[list[str]]) -> str:
    print(*rows, sep="\n", file=sys.stderr)
    lines = [head.split(" | "), ["---"] * len(head.split(" | ")), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def headline(bench: Bench, aerial: Path) -> tuple[list[tuple[str, float, str, float]], float]:
    """Each job with its rate, and its peer with its rate. Also the CPU seconds of training on the aerial task."""
    rows, image, forest = [], bench.work / "8192/image.tif", bench.peer(arrays.time_skimage, "S", 1536)
    for job, flags, peer, theirs in (
        ("Default model, smoothing included", "", "scikit-image and a forest", forest),
        ("Folded network", ANCHORED, "OpenCV, folded", bench.peer(arrays.time_folded, "S", 4096)),
        ("Real matrices and a network", REAL, "OpenCV box filters", bench.peer(arrays.time_opencv, "S", 4096)),
        ("Each window equalized", "--preset classic", "Orfeo ToolBox", bench.peer(programs.time_otb, "S", 256)),
    ):
        bench.train(f"{bench.work}/8192/train {flags}")
        rows.append((job, rate(8192, bench.segment(image).cpu_s), peer, theirs))
    examples = sorted((aerial / "train").glob("*.jpg"))
    training = bench.train(
        " ".join(map(str, [*examples, "--labels", *(path.with_suffix(".png") for path in examples)]))
    )
    for job, name in (("Default model on aerial RGB", "rgb"), ("The same from JPEG tiles", "jpeg")):
        rows.append(
            (job, rate(4096, bench.segment(bench.work / f"{name}.tif").cpu_s), "scikit-image and a forest", forest)
        )
    for window in (33, 7):
        cost = bench.run(f"{EIGHT} {bench.work}/grey.tif --window {window} -o {bench.work}/features.tif")
        theirs = bench.peer(programs.time_grass, "F", 512, window)
        rows.append((f"Eight features, window {window}", rate(4096, cost.cpu_s), "GRASS r.texture", theirs))
    return rows, training.cpu_s


def forest_training(aerial: Path) -> float:
    """The CPU seconds of scikit-image's filter bank and a forest on 50,000 of the task's labels."""
    from skimage.feature import multiscale_basic_features
    from sklearn.ensemble import RandomForestClassifier

    start, random, samples, targets = time.process_time(), np.random.default_rng(0), [], []
    examples = sorted((aerial / "train").glob("*.jpg"))
    for path in examples:
        labels = np.asarray(Image.open(path.with_suffix(".png"))).ravel()
        responses = multiscale_basic_features(np.asarray(Image.open(path)), sigma_min=1, channel_axis=-1, workers=1)
        chosen = random.choice(np.flatnonzero(labels), 50_000 // len(examples), replace=False)
        samples.append(responses[np.unravel_index(chosen, responses.shape[:2])])
        targets.append(labels[chosen])
    RandomForestClassifier(50, max_depth=10).fit(np.concatenate(samples), np.concatenate(targets))
    return time.process_time() - start


def interfaces(bench: Bench) -> list[list[str]]:
    """The default model through each interface, in milliseconds of CPU time."""
    bench.train(f"{bench.work}/8192/train")
    model, rows = texseg.Model.load(bench.work / "model.json"), []
    for side, image in ((256, bench.work / "small.tif"), (16384, bench.work / "16384/image.tif")):
        array, calls = read_band(image), []
        for _ in range(5):
            start = time.process_time()
            model.segment(array, threads=1, device="cpu")
            calls.append(time.process_time() - start)
        rust = float(subprocess.check_output([BUILT / "examples/segment_array", image, bench.work / "model.json"]))
        command = bench.segment(image)
        times = [f"{1000 * seconds:.1f}" for seconds in (command.cpu_s, bench.floor(image), rust, min(calls))]
        rows.append([f"{side}²", *times, f"{command.peak_kib / 1024:.0f}"])
    return rows


def untuned(bench: Bench) -> list[list[str]]:
    """Models and images that nothing was tuned to, with the best instruction set and with AVX2."""
    rows = []
    for name, classes, flags in UNTUNED:
        image, side = bench.work / f"{name}.tif", speed_inputs.SIDE
        # Wide windows do not fit in the mosaic's cells, nor any in the stripes of 40 classes.
        whole = f"{bench.work}/8192/train" if name == "grey" and classes == 5 else None
        window = "--window 16" if classes == 40 and flags else ""
        training = bench.train(f"{whole or f'{image} --labels {bench.work}/labels{classes}.tif'} {flags} {window}")
        if name == "grey" and bench.segment(bench.work / "small.tif", runs=1).cpu_s > 0.03:
            image, side = bench.work / "medium.tif", 1024
        rates = [rate(side, bench.segment(image, runs=1).cpu_s)]
        os.environ["TEXSEG_SIMD"] = "avx2"
        rates.append(rate(side, bench.segment(image, runs=1).cpu_s))
        del os.environ["TEXSEG_SIMD"]
        figures = [f"{figure:.3g}" for figure in (training.cpu_s, *rates, rate(side, bench.floor(image)))]
        rows.append([f"`{f'{flags} {window}'.strip()}`" if flags else "default", IMAGES[name], str(classes), *figures])
    return rows


def draw(rows: list[tuple[str, float, str, float]]) -> None:
    """Each job's rate beside its peer's."""
    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(9, 4.8), layout="constrained")
    for place, (_, ours, peer, theirs) in enumerate(rows):
        for shift, value, name, colour in ((-0.2, ours, "texseg", "#2E7D4F"), (0.2, theirs, peer, "#9AA0A6")):
            bars = axes.barh(place + shift, value, 0.38, color=colour)
            axes.bar_label(bars, [f"{value:.3g}  {name}"], padding=3, fontsize=8)
    axes.set(xscale="log", xlabel="Megapixels per CPU-second, file to file on one thread", xlim=(1e-3, 3e3))
    axes.set_yticks(range(len(rows)), [row[0] for row in rows])
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(ROOT / "docs/benchmarks.svg", metadata={"Date": None, "Creator": None})


def main() -> None:
    """Fills in each marked part of the page."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path, help="a folder of grey photographs of textures, 640 pixels wide")
    parser.add_argument("aerial", type=Path, help="a task with RGB images and labels, as benches/accuracy.py takes")
    arguments = parser.parse_args()
    subprocess.run(["cargo", "build", "--release", "--workspace", "--bins", "--examples"], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        for side in (8192, 16384):
            speed_inputs.large(arguments.photographs, bench.work / str(side), side)
        speed_inputs.untuned(bench.work / "8192", arguments.aerial, bench.work)
        rows, training = headline(bench, arguments.aerial)
        cells = [
            [job, f"{ours:.3g}", peer, f"{theirs:.3g}", f"{ours / theirs:.3g}"] for job, ours, peer, theirs in rows
        ]
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
        libraries = ", ".join(
            f"{name} {version(name)}" for name in ("scikit-image", "scikit-learn", "opencv-python-headless")
        )
        packages = subprocess.check_output(
            ["dpkg-query", "-W", "-f=, ${Package} ${Version}", "otb-bin", "grass-core"], text=True
        )
        best = json.loads(subprocess.check_output([BUILT / "texseg", "devices", "--json"]))["cpu"]
        hardware = f"{processor} with {best['instruction_set']}"
        software = f"texseg {texseg.__version__}, {libraries}{packages}"
        heads = {
            "interfaces": "Image | Command | Its files alone | Rust | Python | Command's peak MiB",
            "untuned": "Flags of `train` | Image | Classes | Training, s | Mpx/s | With AVX2 | Files alone",
        }
        parts = {
            "machine": f"Measured on {datetime.date.today()}, on {hardware}; {software}.",
            "headline": table("Job | Mpx/s | Peer | Its Mpx/s | Ratio", cells),
            "training": f"texseg takes {training:.1f} CPU-seconds, choosing included. scikit-image's filter bank and "
            f"the forest take {forest_training(arguments.aerial):.1f} on 50,000 of the same labels.",
            "interfaces": table(heads["interfaces"], interfaces(bench)),
            "untuned": table(heads["untuned"], untuned(bench)),
        }
    draw(rows)
    page = (ROOT / "docs/benchmarks.md").read_text()
    for name, text in parts.items():
        before, start, rest = page.partition(f"<!-- {name} -->")
        page = f"{before}{start}\n{text}\n{rest[rest.index('<!-- end -->') :]}"
    (ROOT / "docs/benchmarks.md").write_text(page)


if __name__ == "__main__":
    main()
