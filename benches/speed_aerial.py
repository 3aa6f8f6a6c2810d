"""The main job beside its peers: aerial RGB, learnt from a few outlines, to a map with confidence."""

import copy
import statistics
import time
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import rasterio
import speed_inputs
from outlines import draw
from peers import colour
from peers.task import Bytes, read_band
from PIL import Image
from speed_runs import Bench, rate

OURS, FOREST, RESNET = "texseg", "scikit-image and a forest", "ResNet-18 and a head"
# Each scene is labelled this many times at random, with this many outlines of each class.
DRAWS, OUTLINES = 2, 8
# The side of the corner of the mosaic that the peers are timed on.
CORNER = 1024


@dataclass
class Standing:
    """How one tool did."""

    tool: str
    mpx_per_second: float
    # Means over all draws: the percentage of wrong pixels, and the CPU seconds of training.
    error: float
    training_seconds: float


def error(classes: Bytes, truth: Bytes, labels: Bytes) -> float:
    """The percentage of wrong pixels, among those of the labelled classes that were not labelled themselves."""
    known = np.isin(truth, np.unique(labels[labels > 0])) & (labels == 0)
    return float(100 * np.mean(classes[known] != truth[known]))


def labelled(scene: Path) -> tuple[Path, Bytes, list[Bytes]]:
    """A scene's image, its truth, and the outlines of each draw."""
    truth = read_band(scene / "truth.png")
    return next(scene.glob("image.*")), truth, [draw(truth, "patch", OUTLINES, seed) for seed in range(DRAWS)]


def train(bench: Bench, image: Path, labels: Bytes) -> float:
    """Trains texseg's default model, and gives the CPU seconds of that."""
    Image.fromarray(labels).save(bench.work / "outlines.png")
    return bench.train(f"{image} --labels {bench.work}/outlines.png --unlabelled 0").cpu_s


def compare(bench: Bench, scenes: list[Path]) -> list[Standing]:
    """Scores each tool on every scene, and then times its first model on a mosaic of the first scene."""
    peers: dict[str, colour.Peer] = {RESNET: colour.ResNet(), FOREST: colour.Forest()}
    scores: dict[str, list[tuple[float, float]]] = {name: [] for name in (OURS, *peers)}
    tasks, work = [labelled(scene) for scene in scenes], bench.work
    first_models: dict[str, tuple[colour.Peer, Bytes]] = {}
    for (name, peer), (image, truth, draws) in product(peers.items(), tasks):
        start = time.process_time()
        with rasterio.open(image) as raster:
            features = peer.measure(raster.read())
        measuring = time.process_time() - start
        for labels in draws:
            start = time.process_time()
            codes = colour.learn(peer, features, labels)
            seconds = measuring + time.process_time() - start
            scores[name].append((error(colour.classify(peer, features, codes, truth.shape)[0], truth, labels), seconds))
            first_models.setdefault(name, (copy.copy(peer), codes))
        print(name, image, scores[name][-DRAWS:], flush=True)
    # The first model is trained last, so that it is the one that is timed.
    for image, truth, draws in reversed(tasks):
        for labels in reversed(draws):
            seconds = train(bench, image, labels)
            bench.segment(image, runs=1)
            scores[OURS].append((error(read_band(work / "map.tif"), truth, labels), seconds))
        print(OURS, image, scores[OURS][-DRAWS:], flush=True)
    ours = bench.segment(work / "rgb.tif", flags=f"--confidence {work}/sure.tif")
    rates = {OURS: rate(speed_inputs.SIDE, ours.cpu_s)}
    speed_inputs.write(work / "corner.tif", speed_inputs.corner(work / "rgb.tif", CORNER), **speed_inputs.DEFLATE)
    for name, (peer, codes) in first_models.items():
        runs = 3 if name == RESNET else 1
        rates[name] = rate(
            CORNER, min(colour.seconds_file_to_file(peer, codes, work / "corner.tif", work) for _ in range(runs))
        )
    return [Standing(name, rates[name], *map(statistics.mean, zip(*own, strict=True))) for name, own in scores.items()]


def chart(standings: list[Standing], path: Path) -> None:
    """Each tool's error beside its speed."""
    plt.rcParams["svg.fonttype"] = "none"
    figure, (speeds, errors) = plt.subplots(1, 2, figsize=(8, 2), layout="constrained", sharey=True)
    tools = [standing.tool for standing in standings]
    colours = ["#2E7D4F" if tool == OURS else "#9AA0A6" for tool in tools]
    for axes, values, form, title in (
        (speeds, [each.mpx_per_second for each in standings], "%.3g", "Megapixels a second, on one core"),
        (errors, [each.error for each in standings], "%.1f%%", "Wrong pixels"),
    ):
        axes.bar_label(axes.barh(tools, values, color=colours), fmt=form, padding=3)
        axes.set(xticks=[], xlim=(0, 1.2 * max(values)))
        axes.set_title(title, loc="left", fontsize=10)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
        axes.tick_params(length=0)
    speeds.invert_yaxis()
    figure.savefig(path, metadata={"Date": None, "Creator": None})
