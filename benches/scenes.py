"""Scores maps that were learnt from a few outlines, by texseg and by a random forest, and prints the tables.

Each scene is a folder that holds `image.*` and `truth.png`, in which 0 is unknown. It is labelled four times at random:
twice with 8 outlines of each class, once with 8 brush strokes and once with 30 points. A map is scored on all known
pixels that were not labelled. With `--guided` it is instead labelled in rounds, at the places that `texseg suggest`
gives. Flags after `--` go to `texseg train`.
"""

import argparse
import json
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from accuracy import texseg
from numpy.typing import NDArray
from outlines import Codes, draw, guided
from PIL import Image
from scipy import ndimage
from skimage.feature import multiscale_basic_features
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier

Array = NDArray[Any]

DRAWS = [("patch", 8, 0), ("patch", 8, 1), ("stroke", 8, 0), ("point", 30, 0)]
FOREST_BANDS = 8
FOREST_EXAMPLES = 8000


def read(path: Path) -> Array:
    """A raster as bands by rows by columns."""
    with warnings.catch_warnings(action="ignore"), rasterio.open(path) as raster:
        return np.asarray(raster.read())


def filter_bank(image: Path) -> Array:
    """The features of scikit-image's trainable segmentation, which are like ilastik's, as pixels by features."""
    bands = read(image).astype(np.float32)
    if len(bands) > FOREST_BANDS:
        components = PCA(FOREST_BANDS, random_state=0).fit_transform(bands.reshape(len(bands), -1).T)
        bands = components.T.reshape(-1, *bands.shape[1:])
    features = multiscale_basic_features(bands, sigma_min=1, sigma_max=16, channel_axis=0)
    return np.asarray(features.reshape(bands[0].size, -1), np.float32)


def forest_map(features: Array, labels: Codes) -> Array:
    """The classes by a forest of 50 trees, whose probabilities are averaged over 9 x 9 pixels."""
    examples = np.random.default_rng(0).permutation(np.flatnonzero(labels))[:FOREST_EXAMPLES]
    forest = RandomForestClassifier(50, random_state=0).fit(features[examples], labels.ravel()[examples])
    probabilities = forest.predict_proba(features).reshape(*labels.shape, -1)
    return np.asarray(forest.classes_[ndimage.uniform_filter(probabilities, (9, 9, 1)).argmax(-1)])


def train(program: str, image: Path, labels: Codes, flags: list[str], work: str) -> tuple[Path, Path]:
    """Writes the labels and the model that is learnt from them into a folder, and returns their paths."""
    drawn, model = Path(work, "labels.png"), Path(work, "model.json")
    Image.fromarray(labels).save(drawn)
    texseg(program, "train", image, "--labels", drawn, "--unlabelled", "0", "-o", model, *flags)
    return drawn, model


def suggest(program: str, image: Path, flags: list[str], labels: Codes, count: int) -> list[tuple[int, int]]:
    """The rows and columns where texseg asks for more labels."""
    with tempfile.TemporaryDirectory() as work:
        drawn, model = train(program, image, labels, flags, work)
        found = texseg(program, "suggest", image, "--model", model, "--labels", drawn, "--count", str(count))
        return [(place["row"], place["col"]) for place in json.loads(found)["places"]]


def texseg_map(program: str, image: Path, labels: Codes, flags: list[str]) -> tuple[Array, Array]:
    """The classes and the confidence by texseg."""
    with tempfile.TemporaryDirectory() as work:
        _, model = train(program, image, labels, flags, work)
        classes, confidence = Path(work, "map.tif"), Path(work, "confidence.tif")
        texseg(program, "segment", image, "--model", model, "-o", classes, "--confidence", confidence)
        return read(classes)[0], read(confidence)[0]


def score(classes: Array, truth: Array, codes: Array) -> Array:
    """In percent: the wrong pixels, the mean IoU, and the area that the classes' totals put in the wrong class."""
    table = np.bincount(truth.astype(int) * 256 + classes, minlength=256 * 256).reshape(256, 256)
    right, true, mapped = np.diag(table)[codes], table.sum(1)[codes], table.sum(0)[codes]
    mean_iou = np.mean(right / np.maximum(true + mapped - right, 1))
    shares = 1 - right.sum() / true.sum(), mean_iou, abs(true - mapped).sum() / true.sum() / 2
    return np.array([100 * share for share in shares])


def reliability(confidence: Array, is_right: Array) -> Array:
    """For each tenth of confidence: its pixels, their summed confidence and the right ones, as shares of all pixels."""
    tenths = np.minimum((confidence * 10).astype(int), 9)
    return np.array([np.bincount(tenths, weights, 10) for weights in (None, confidence, is_right)]) / len(tenths)


def print_row(name: str, values: Array) -> None:
    """Prints one row of a Markdown table."""
    print(f"| {name} | " + " | ".join(f"{value:.1f}" for value in values) + " |", flush=True)


def main() -> None:
    """Prints each scene's mean over its draws, the mean of all scenes, and how well texseg's confidence holds."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="+", type=Path)
    parser.add_argument("--texseg", default="target/release/texseg")
    parser.add_argument("--no-forest", action="store_true", help="leave out the forest, which takes most of the time")
    parser.add_argument("--guided", nargs="+", type=int, metavar="SEED", help="label where suggested, for each seed")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments, flags = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    for scene in arguments.scenes:
        if not (scene / "truth.png").is_file() or not any(scene.glob("image.*")):
            parser.error(f"{scene} does not hold image.* and truth.png")
    columns = ["Error", "Mean IoU", "Misplaced area"]
    columns += [] if arguments.no_forest else ["Forest's error", "Its mean IoU", "Its misplaced area"]
    print(f"| Scene | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    rows, tenths = [], np.zeros((3, 10))
    for scene in arguments.scenes:
        image, truth, scores = next(scene.glob("image.*")), read(scene / "truth.png")[0], []
        features = None if arguments.no_forest else filter_bank(image)
        ask = partial(suggest, arguments.texseg, image, flags)
        draws = [guided(truth, ask, seed) for seed in arguments.guided or []]
        for labels in draws or [draw(truth, *settings) for settings in DRAWS]:
            codes = np.unique(labels[labels > 0])
            known = np.isin(truth, codes) & (labels == 0)
            classes, confidence = texseg_map(arguments.texseg, image, labels, flags)
            tenths += reliability(confidence[known], (classes == truth)[known])
            maps = [classes] if features is None else [classes, forest_map(features, labels)]
            scores.append(np.concatenate([score(given[known], truth[known], codes) for given in maps]))
        rows.append(np.mean(scores, 0))
        print_row(scene.name, rows[-1])
    print_row("**Mean**", np.mean(rows, 0))
    print("\n| Confidence | Pixels % | Mean confidence % | Right % |\n|---|--:|--:|--:|")
    for tenth, (pixels, summed, right) in enumerate(tenths.T):
        if pixels > 0:
            shares = np.array([pixels / tenths[0].sum(), summed / pixels, right / pixels])
            print_row(f"{tenth / 10:.1f} to {(tenth + 1) / 10:.1f}", 100 * shares)


if __name__ == "__main__":
    main()
