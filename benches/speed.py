"""Times texseg beside its peers, and rewrites docs/benchmarks.md and its chart. Linux only; about ten minutes.

    cargo build --release --bins --examples
    python benches/speed.py PHOTOGRAPHS SCENES...

It needs the packages in benches/requirements.txt, texseg's own Python package, and otb-bin and grass-core from Debian.
"""

import argparse
import datetime
import json
import re
import subprocess
import tempfile
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path

import peers  # noqa: F401 (it limits the thread pools of all that follows)

# isort: split
import speed_aerial
import speed_inputs
from peers import arrays, programs
from peers.measuring import run_function
from speed_inputs import SIDE
from speed_runs import BUILT, ROOT, Bench, rate

EIGHT = "features --average --set asm,contrast,correlation,variance,homogeneity,sum-average,entropy,difference-variance"
ANCHORED, REAL = "--preset classic --quantize training --pairs anchored", "--preset classic --quantize training"
# What is segmented, its file, the number of classes that its mask has, and the flags of `train`.
OTHERS = [
    ("Grey, from a mask", "grey", 5, ""),
    ("Grey, 40 classes", "grey", 40, ""),
    ("Grey, 40% nodata", "holes", 5, ""),
    ("Grey floats", "float", 5, ""),
    ("Four 16-bit bands in strips", "deep", 5, ""),
    *(("Grey", "medium", 0, f"--preset classic {flag}") for flag in ("--window 5", "--window 129", "--levels 32")),
    ("Grey", "grey", 0, f"{ANCHORED} --window 129"),
    ("Grey", "medium", 0, f"{REAL} --window 129"),
    *(("Grey", "medium", 0, f"{REAL} --set csf --classifier {name}") for name in ("tree", "bayes", "knn")),
]


def table(head: str, rows: list[list[str | float]]) -> str:
    """Markdown, with numbers to three figures."""
    cells = [[cell if isinstance(cell, str) else f"{float(f'{cell:.3g}'):g}" for cell in row] for row in rows]
    rule = ["---" if isinstance(cell, str) else "--:" for cell in rows[0]]
    return "\n".join(f"| {' | '.join(line)} |" for line in [head.split(" | "), rule, *cells])


def machine(_: Bench, __: list[Path]) -> str:
    """The hardware and the software."""
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    best = json.loads(subprocess.check_output([BUILT / "texseg", "devices", "--json"]))["cpu"]["instruction_set"]
    names = ("texseg", "torch", "scikit-image", "scikit-learn", "opencv-python-headless")
    query = ["dpkg-query", "-W", "-f=, ${Package} ${Version}", "otb-bin", "grass-core"]
    software = ", ".join(f"{name} {version(name)}" for name in names) + subprocess.check_output(query, text=True)
    return f"Measured on {datetime.date.today()}, on {processor}, where texseg uses {best}; {software}."


def aerial(bench: Bench, scenes: list[Path]) -> str:
    """The main job beside its peers. It also draws the chart."""
    standings = speed_aerial.compare(bench, scenes)
    speed_aerial.chart(standings, ROOT / "docs/benchmarks.svg")
    rows: list[list[str | float]] = [[*vars(standing).values()] for standing in standings]
    return table("Tool | Mpx/s | Wrong pixels, % | Training, s", rows)


def train_on_outlines(bench: Bench, scene: Path) -> None:
    """The model that the main job is timed with."""
    image, _, draws = speed_aerial.labelled(scene)
    speed_aerial.train(bench, image, draws[0])


def grey(bench: Bench, _: list[Path]) -> str:
    """The jobs on grey texture, each beside its peer."""
    rows: list[list[str | float]] = []
    work = bench.work
    for job, flags, folder, side, peer, run, corner in (
        ("Default model, with smoothing", "", "8192/image", 8192, speed_aerial.FOREST, arrays.time_skimage, 1536),
        ("Folded network", ANCHORED, "8192/image", 8192, "OpenCV, folded", arrays.time_folded, 4096),
        ("Explicit GLCMs and a network", REAL, "grey", SIDE, "OpenCV box filters", arrays.time_opencv, 2048),
        ("`classic`", "--preset classic", "medium", 1024, "Orfeo ToolBox", programs.time_otb, 256),
    ):
        bench.train(f"{work}/8192/train {flags}")
        ours, theirs = rate(side, bench.segment(work / f"{folder}.tif").cpu_s), bench.peer(run, corner)
        rows.append([job, ours, peer, theirs, ours / theirs])
    for window in (33, 7):
        ours = rate(SIDE, bench.run(f"{EIGHT} {work}/grey.tif --window {window} -o {work}/features.tif", 2).cpu_s)
        theirs = bench.peer(programs.time_grass, 384, window)
        rows.append([f"Eight features, window {window}", ours, "GRASS r.texture", theirs, ours / theirs])
    return table("Job | Mpx/s | Peer | Its Mpx/s | Ratio", rows)


def interfaces(bench: Bench, scenes: list[Path]) -> str:
    """The main job's model with each output, and through each interface."""
    train_on_outlines(bench, scenes[0])
    work, image = bench.work, bench.work / "rgb.tif"
    rows: list[list[str | float]] = []
    for job, source, flags in (
        ("The command, classes alone", image, ""),
        ("The same from JPEG tiles", work / "jpeg.tif", ""),
        ("With `--confidence`", image, f"--confidence {work}/sure.tif"),
        ("With `--probabilities`", image, f"--probabilities {work}/sure.tif"),
    ):
        cost = bench.segment(source, flags=flags)
        rows.append([job, rate(SIDE, cost.cpu_s), f"{cost.peak_kib / 1024:.0f}"])
    rows.append(["Rust, array to classes, with the system's allocator", rate(SIDE, bench.in_rust(image, 3)), ""])
    rows.append(["Python, array to classes", rate(SIDE, bench.in_python(image, 3)), ""])
    return table("Job | Mpx/s | Peak MiB", rows)


def growth(bench: Bench, scenes: list[Path]) -> str:
    """The CPU seconds of each job, and of one that is ten times as large."""
    work, seconds = bench.work, defaultdict(list)
    train_on_outlines(bench, scenes[0])
    for side in (1280, SIDE):
        colour = speed_inputs.corner(work / "rgb.tif", side)
        speed_inputs.write(work / "part.tif", colour, predictor=2, **speed_inputs.DEFLATE)
        seconds["1.6 to 16.8 megapixels"].append(bench.segment(work / "part.tif").cpu_s)
        speed_inputs.write(work / "part.tif", 37 * colour.astype("uint16"))
        seconds["The same, by `--match-range`"].append(bench.segment(work / "part.tif", 2, "--match-range").cpu_s)
        files = " ".join(map(str, speed_inputs.small_files(colour, work / f"files{side}")))
        seconds["The same, in 100 to 1,024 files"].append(bench.segment(files, 2).cpu_s)
    bench.train(f"{work}/8192/train --preset stands")
    for side in (1280, SIDE):
        speed_inputs.write_stands(work / "stands.geojson", side)
        line = f"stands {work}/grey.tif --polygons {work}/stands.geojson --model {work}/model.json -o {work}/out.gpkg"
        seconds["`stands` by votes, 100 to 1,024 polygons"].append(bench.run(line).cpu_s)
    for count in (20, 200):
        bands = speed_inputs.hyperspectral(speed_inputs.corner(work / "rgb.tif", 768), count)
        speed_inputs.write(work / "part.tif", bands, compress="deflate", zlevel=1, tiled=True)
        speed_inputs.write(work / "labelled.tif", bands[:, :256, :256])
        speed_inputs.write(work / "mask.tif", speed_inputs.corner(work / "labels5.tif", 256))
        bench.train(f"{work}/labelled.tif --labels {work}/mask.tif --smooth edges")
        seconds["20 to 200 bands, in Deflate tiles"].append(bench.segment(work / "part.tif", 2).cpu_s)
        for index, band in enumerate(bands):
            speed_inputs.write(work / f"band{index}.tif", band[None])
        files = " ".join(f"{work}/band{index}.tif" for index in range(count))
        seconds["The same, as a `--stack` of files"].append(bench.segment(files, 2, "--stack").cpu_s)
    rows: list[list[str | float]] = [[job, small, large, large / small] for job, (small, large) in seconds.items()]
    return table("Job | Small, s | Large, s | Ratio", rows)


def others(bench: Bench, _: list[Path]) -> str:
    """Other models and images, and the other commands."""
    rows: list[list[str | float]] = []
    work = bench.work
    for job, name, classes, flags in OTHERS:
        image, side = work / f"{name}.tif", 1024 if name == "medium" else SIDE
        # Wide windows do not fit in the mosaic's cells, so some models learn from whole images.
        bench.train(f"{image} --labels {work}/labels{classes}.tif" if classes else f"{work}/8192/train {flags}")
        rows.append([job, f"`{flags}`" if flags else "None", rate(side, bench.segment(image, runs=1).cpu_s)])
    truth = work / "8192/truth.tif"
    ours = bench.run(f"evaluate {truth} --labels {truth}").cpu_s
    theirs = run_function([], arrays.confusion, truth, truth).cpu_s
    scoring = f"`evaluate` scores {rate(8192, ours):.0f} Mpx/s, and rasterio with `bincount` {rate(8192, theirs):.0f}."
    return table("Image | Flags of `train` | Mpx/s", rows) + f"\n\n{scoring}"


def main() -> None:
    """Fills in each marked part of the page."""
    parts = {part.__name__: part for part in (machine, aerial, grey, interfaces, growth, others)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path, help="a folder of grey photographs of textures, 640 pixels wide")
    parser.add_argument("scenes", nargs="+", type=Path, help="folders that hold an RGB image.* and its truth.png")
    parser.add_argument("--only", nargs="+", choices=parts, default=[*parts], help="the parts to measure again")
    arguments, page = parser.parse_args(), ROOT / "docs/benchmarks.md"
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        speed_inputs.large(arguments.photographs, bench.work / "8192", 8192)
        speed_inputs.untuned(bench.work / "8192", bench.work)
        speed_inputs.aerial(next(arguments.scenes[0].glob("image.*")), bench.work)
        for name in arguments.only:
            text = parts[name](bench, arguments.scenes)
            print(text, flush=True)
            before, start, rest = page.read_text().partition(f"<!-- {name} -->")
            page.write_text(f"{before}{start}\n{text}\n{rest[rest.index('<!-- end -->') :]}")


if __name__ == "__main__":
    main()
