"""Peers in Python.

skimage: multiscale_basic_features (sigma 1 to 16) and a scikit-learn forest of 50 trees, depth 10.
opencv: a box filter for each of 36 pairs of levels at 4 angles, then a 144-8-classes network, tile by tile.
folded: the same network with its first layer applied before the window sum.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .measuring import Result, run_function
from .task import (
    BINS,
    GREYS_PER_LEVEL,
    HIDDEN_UNITS,
    LEVELS,
    TILE,
    TREE_DEPTH,
    TREES,
    Bytes,
    Floats,
    Task,
    read_band,
    tiles,
    write_band,
)


def multiscale_tiles(grey: Bytes) -> Iterator[tuple[tuple[slice, slice], Floats]]:
    """Yield each tile's place and its (row, column, 20) filter responses."""
    from skimage.feature import multiscale_basic_features

    sigma_max = 16
    halo = 4 * sigma_max  # where the Gaussians are cut off
    size = 4 * TILE  # large, so that the halo costs little
    padded = np.pad(grey, halo, mode="reflect")
    for place, source in zip(tiles(grey.shape, size), tiles(grey.shape, size, 2 * halo), strict=False):
        responses = multiscale_basic_features(padded[source], sigma_min=1, sigma_max=sigma_max, workers=1)
        yield place, responses[halo:-halo, halo:-halo]


def segment_with_forest(image: Path, output: Path, forest: Any) -> None:
    grey = read_band(image)
    classes = np.empty_like(grey)
    for place, responses in multiscale_tiles(grey):
        predicted = forest.predict(responses.reshape(-1, responses.shape[-1]))
        classes[place] = predicted.reshape(responses.shape[:2])
    write_band(output, classes)


def time_skimage(task: Task) -> Result:
    from sklearn.ensemble import RandomForestClassifier

    mask = task.training_mask()
    samples, targets = [], []
    for place, responses in multiscale_tiles(read_band(task.image)):
        samples.append(responses[mask[place]])
        targets.append(task.labels[place][mask[place]])
    forest = RandomForestClassifier(TREES, max_depth=TREE_DEPTH, random_state=0)
    forest.fit(np.concatenate(samples), np.concatenate(targets))

    output = task.folder / "classes.tif"
    imports = ["skimage.feature._basic_features"]  # what skimage would load lazily
    cost = run_function(imports, segment_with_forest, task.image, output, forest)
    return Result(task.labels.size, cost)


# A 2x2 block of pixels (a b / c d) holds one pair in each direction: ab, ac, ad and bc.
# A pixel's co-occurrence counts are those of the window x window blocks around it.


def block_bins() -> Bytes:
    """Return the (direction, block code) table of unordered-pair bins."""
    a, b, c, d = np.unravel_index(np.arange(LEVELS**4), (LEVELS,) * 4)
    first, second = np.array([a, a, a, b]), np.array([b, c, d, c])
    low, high = np.minimum(first, second), np.maximum(first, second)
    return np.asarray((high * (high + 1) // 2 + low).astype(np.uint8))


def block_tiles(grey: Bytes, window: int) -> Iterator[tuple[tuple[slice, slice], NDArray[np.uint16]]]:
    """Yield each tile's place and the codes of all the blocks that its windows cover."""
    before = window // 2
    levels = np.pad(grey // GREYS_PER_LEVEL, (before, window - before), mode="reflect")
    for place, source in zip(tiles(grey.shape, TILE), tiles(grey.shape, TILE, window), strict=False):
        tile = levels[source].astype(np.uint16)
        pairs = tile[:, :-1] * LEVELS + tile[:, 1:]
        yield place, pairs[:-1] * LEVELS**2 + pairs[1:]


def count_tiles(grey: Bytes, window: int) -> Iterator[tuple[tuple[slice, slice], Floats]]:
    """Yield each tile's place and its (144, row, column) counts, in a reused buffer."""
    import cv2

    table = block_bins()
    buffer = np.empty(4 * BINS * (TILE + window) ** 2, np.float32)
    for place, blocks in block_tiles(grey, window):
        counts = buffer[: 4 * BINS * blocks.size].reshape(4 * BINS, *blocks.shape)
        for direction, bins in enumerate(table.take(blocks, axis=1)):
            for index in range(BINS):
                cv2.boxFilter(
                    (bins == index).view(np.uint8), cv2.CV_32F, (window, window),
                    dst=counts[direction * BINS + index], anchor=(0, 0), normalize=False,
                )  # fmt: skip
        yield place, counts[:, : 1 - window, : 1 - window]


@dataclass(frozen=True)
class Network:
    """A ReLU network on raw counts. Weights are stored as (outputs, inputs)."""

    hidden_weights: Floats
    hidden_bias: Floats
    output_weights: Floats
    output_bias: Floats
    classes: Bytes

    def decide(self, sums: Floats) -> Bytes:
        """Turn (unit, pixel) first-layer sums into classes. Overwrites `sums`."""
        sums += self.hidden_bias[:, None]
        scores = self.output_weights @ np.maximum(sums, 0, out=sums)
        scores += self.output_bias[:, None]
        # Several times faster than argmax over a short axis; a tie goes to the top label.
        return np.asarray(((scores == scores.max(axis=0)) * self.classes[:, None]).max(axis=0))


def train_network(task: Task) -> Network:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    mask = task.training_mask()
    samples, targets = [], []
    for place, counts in count_tiles(read_band(task.image), task.window):
        samples.append(counts[:, mask[place]].T)
        targets.append(task.labels[place][mask[place]])
    inputs = np.concatenate(samples)
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1
    model = MLPClassifier((HIDDEN_UNITS,), max_iter=100, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit((inputs - mean) / spread, np.concatenate(targets))

    hidden_weights = model.coefs_[0].T / spread
    output_weights, output_bias = model.coefs_[1].T, model.intercepts_[1]
    if len(model.classes_) == 2:  # one logistic output: the first class scores zero
        output_weights = np.pad(output_weights, ((1, 0), (0, 0)))
        output_bias = np.pad(output_bias, (1, 0))
    hidden_bias = model.intercepts_[0] - hidden_weights @ mean
    return Network(hidden_weights, hidden_bias, output_weights, output_bias, model.classes_)


def segment_by_counts(image: Path, output: Path, window: int, network: Network) -> None:
    grey = read_band(image)
    classes = np.empty_like(grey)
    for place, counts in count_tiles(grey, window):
        # One product per image row: the operands stay in cache and nothing is copied.
        sums = np.empty((HIDDEN_UNITS, *counts.shape[1:]), np.float32)
        np.matmul(network.hidden_weights, counts.swapaxes(0, 1), out=sums.swapaxes(0, 1))
        classes[place] = network.decide(sums.reshape(HIDDEN_UNITS, -1)).reshape(sums.shape[1:])
    write_band(output, classes)


def segment_folded(image: Path, output: Path, window: int, network: Network) -> None:
    import cv2

    columns = block_bins() + BINS * np.arange(4)[:, None]
    table = np.ascontiguousarray(network.hidden_weights.T[columns].sum(axis=0))
    grey = read_band(image)
    classes = np.empty_like(grey)
    for place, blocks in block_tiles(grey, window):
        sums = cv2.boxFilter(table.take(blocks, axis=0), -1, (window, window), anchor=(0, 0), normalize=False)[
            : 1 - window, : 1 - window
        ]
        planes = cv2.transpose(sums.reshape(-1, HIDDEN_UNITS))
        classes[place] = network.decide(planes).reshape(sums.shape[:2])
    write_band(output, classes)


def time_opencv(task: Task) -> Result:
    return time_network(task, segment_by_counts)


def time_folded(task: Task) -> Result:
    return time_network(task, segment_folded)


def time_network(task: Task, segment: Callable[..., None]) -> Result:
    output = task.folder / "classes.tif"
    return Result(
        task.labels.size, run_function(["cv2"], segment, task.image, output, task.window, train_network(task))
    )


def confusion(classes: Path, truth: Path) -> None:
    """Counts each pair of codes in two rasters of bytes."""
    given, known, counts = read_band(classes), read_band(truth), np.zeros(1 << 16, np.int64)
    for place in tiles(given.shape, 4 * TILE):
        counts += np.bincount((given[place].astype(np.uint16) << 8 | known[place]).ravel(), minlength=1 << 16)
