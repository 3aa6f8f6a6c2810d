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
from importlib.metadata import version
from pathlib import Path

import peers  # noqa: F401 (it limits the thread pools of all that follows)

# isort: split
import matplotlib.pyplot as plt
import numpy as np
import speed_inputs
import texseg
from peers import arrays, programs
from peers.measuring import Cost, run_function
from peers.task import TREE_DEPTH, TREES
from PIL import Image
from speed_runs import BUILT, ROOT, Bench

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


def rate(side: int, seconds: float) -> float:
    return side * side / 1e6 / seconds


def table(head: str, rows: list[list[str]]) -> str:
    print(*rows, sep="\n", file=sys.stderr)
    lines = [head.split(" | "), ["---"] * len(head.split(" | ")), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def headline(bench: Bench, aerial: Path) -> tuple[list[tuple[str, float, str, float]], float]:
    """Each job with its rate, and its peer with its rate. Also the CPU seconds of training on the aerial task."""
    rows, image, forest = [], bench.work / "8192/image.tif", bench.peer(arrays.time_skimage, 1536)
    for job, flags, peer, theirs in (
        ("Default model, smoothing included", "", "scikit-image and a forest", forest),
        ("Folded network", ANCHORED, "OpenCV, folded", bench.peer(arrays.time_folded, 4096)),
        ("Explicit GLCMs and a network", REAL, "OpenCV box filters", bench.peer(arrays.time_opencv, 4096)),
        ("Each window equalized", "--preset classic", "Orfeo ToolBox", bench.peer(programs.time_otb, 256)),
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
        theirs = bench.peer(programs.time_grass, 512, window)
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
    RandomForestClassifier(TREES, max_depth=TREE_DEPTH).fit(np.concatenate(samples), np.concatenate(targets))
    return time.process_time() - start


def interfaces(bench: Bench) -> list[list[str]]:
    """The default model through each interface, in milliseconds of CPU time."""
    bench.train(f"{bench.work}/8192/train")
    rows = []
    for side, image in ((256, bench.work / "small.tif"), (16384, bench.work / "16384/image.tif")):
        command = bench.segment(image)
        seconds = (command.cpu_s, bench.floor(image), bench.in_rust(image, 3), bench.in_python(image, 3))
        times = [f"{1000 * each:.1f}" for each in seconds]
        rows.append([f"{side}²", *times, f"{command.peak_kib / 1024:.0f}"])
    return rows


def commands(bench: Bench) -> list[list[str]]:
    """The other commands, in milliseconds of CPU time, each beside a yardstick where it has one."""
    work, rows = bench.work, []

    def add(job: str, size: str, line: str, yardstick: tuple[str, Cost] | None = None) -> None:
        other = [yardstick[0], f"{1000 * yardstick[1].cpu_s:.0f}"] if yardstick else ["", ""]
        rows.append([job, size, f"{1000 * bench.run(line, runs=1).cpu_s:.0f}", *other])

    bench.train(f"{work}/8192/train")
    for side, image, truth in ((256, "small.tif", "small-truth.tif"), (16384, "16384/image.tif", "16384/truth.tif")):
        bench.segment(work / image, runs=1)
        counted = "rasterio and `bincount`", run_function([], arrays.confusion, work / "map.tif", work / truth)
        add("`evaluate`", f"{side}²", f"evaluate {work}/map.tif --labels {work / truth}", counted)
    for side, image in ((256, "small.tif"), (4096, "grey.tif")):
        add("`features`", f"{side}²", f"features {work / image} -o {work}/features.tif")
    stands = f"stands {work}/grey.tif --polygons {work}/stands.geojson --model {work}/model.json -o {work}/stands.gpkg"
    whole = "`segment`", bench.segment(work / "grey.tif")
    add("`stands`, by pixels", "1,024 polygons", stands, whole)
    add("`inspect`", "The default model", f"inspect {work}/model.json --report {work}/model.html")
    bench.train(f"{work}/8192/train --preset stands")
    add("`stands`, by windows", "1,024 polygons", stands)
    add("`compare`", "5 classes, 80 models", f"compare {work}/8192/train")
    return rows


def untuned(bench: Bench) -> list[list[str]]:
    """Models and images that nothing was tuned to, through each interface and with AVX2 alone."""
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
        rates += [rate(side, bench.in_rust(image, 1)), rate(side, bench.in_python(image, 1))]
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
            "commands": "Command | Input | Its ms | Yardstick | Its ms",
            "untuned": "Flags of `train` | Image | Classes | Training, s | Command | With AVX2 | Rust | Python | "
            "Files alone",
        }
        parts = {
            "machine": f"Measured on {datetime.date.today()}, on {hardware}; {software}.",
            "headline": table("Job | Mpx/s | Peer | Its Mpx/s | Ratio", cells),
            "training": f"texseg takes {training:.1f} CPU-seconds, choosing included. scikit-image's filter bank and "
            f"the forest take {forest_training(arguments.aerial):.1f} on 50,000 of the same labels.",
            "interfaces": table(heads["interfaces"], interfaces(bench)),
            "commands": table(heads["commands"], commands(bench)),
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
