"""One peer's copy of the input."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
import rasterio.features
from numpy.typing import NDArray
from rasterio.windows import Window

from .measuring import PeerError

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]

LEVELS = 8
GREYS_PER_LEVEL = 256 // LEVELS
BINS = LEVELS * (LEVELS + 1) // 2
HIDDEN_UNITS = 8
TREES, TREE_DEPTH = 50, 10
SAMPLES_PER_CLASS = 1000
TILE = 256

# OTB matches polygons to pixels by map position, so every copy gets this made-up one.
EPSG = 32633
TRANSFORM = rasterio.Affine(1, 0, 500_000, 0, -1, 5_000_000)


def read_band(path: Path, crop: int | None = None) -> Bytes:
    with rasterio.open(path) as raster:
        return np.asarray(raster.read(1, window=Window(0, 0, crop, crop) if crop else None))


def write_band(path: Path, band: Bytes) -> None:
    height, width = band.shape
    with rasterio.open(
        path, "w", driver="GTiff", width=width, height=height, count=1, dtype="uint8",
        tiled=True, crs=f"EPSG:{EPSG}", transform=TRANSFORM,
    ) as raster:  # fmt: skip
        raster.write(band, 1)


@dataclass(frozen=True)
class Task:
    """One peer's copy of the input, and a folder to work in."""

    folder: Path
    image: Path
    labels: Bytes
    window: int

    @property
    def odd_window(self) -> int:
        return self.window | 1

    def training_mask(self) -> NDArray[np.bool_]:
        """Pick up to SAMPLES_PER_CLASS pixels of each class, the same on every run."""
        random = np.random.default_rng(0)
        mask = np.zeros(self.labels.shape, bool)
        classes = np.unique(self.labels[self.labels > 0])
        if len(classes) < 2:
            raise PeerError("training needs two or more classes inside the crop")
        for label in classes:
            where = np.flatnonzero(self.labels == label)
            mask.flat[random.permutation(where)[:SAMPLES_PER_CLASS]] = True
        return mask


def tiles(shape: tuple[int, ...], size: int, margin: int = 0) -> Iterator[tuple[slice, slice]]:
    """Cover `shape` with tiles, each extended by `margin` to the right and downwards."""
    for top in range(0, shape[0], size):
        for left in range(0, shape[1], size):
            yield np.s_[top : top + size + margin, left : left + size + margin]
