"""The images that the speed benchmarks run on, made from photographs of textures and one aerial task."""

import json
from pathlib import Path
from typing import Any

import mosaic
import numpy as np
import rasterio
from mosaic import GRID, TILED
from numpy.typing import NDArray
from PIL import Image

# The side of the untuned images, and of the corner of each that is labelled.
SIDE, LABELLED = 4096, 512


def write(path: Path, bands: NDArray[Any], **profile: Any) -> None:
    """Writes bands x rows x columns."""
    count, height, width = bands.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype=bands.dtype, **GRID, **profile) as raster:
        raster.write(bands)


def large(photographs: Path, folder: Path, side: int) -> None:
    """What `mosaic.py large --classes 5` makes: train/, image.tif and truth.tif."""
    random = np.random.default_rng(0)
    chosen = random.permutation(np.array(sorted(photographs.iterdir())))[:5]
    mosaic.write_large(mosaic.write_training(list(chosen), folder), random, folder, side, "none")


def corner(path: Path, side: int) -> NDArray[Any]:
    """The first rows and columns of a raster."""
    with rasterio.open(path) as raster:
        return np.asarray(raster.read(window=((0, side), (0, side))))


def write_stands(path: Path) -> None:
    """Squares of 128 pixels that cover the untuned images."""
    corners, ring = range(0, SIDE, 128), [(0, 0), (0, 128), (128, 128), (128, 0), (0, 0)]
    rings = [[GRID["transform"] * (col + x, row + y) for x, y in ring] for row in corners for col in corners]
    features = [{"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [each]}} for each in rings]
    crs = {"type": "name", "properties": {"name": GRID["crs"]}}
    path.write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))


def untuned(mosaic_folder: Path, aerial: Path, folder: Path) -> None:
    """One mosaic in several forms, labels for 2, 5 and 40 classes, and the aerial test images side by side."""
    grey, truth = corner(mosaic_folder / "image.tif", SIDE), corner(mosaic_folder / "truth.tif", LABELLED)
    write(folder / "grey.tif", grey, **TILED)
    write(folder / "small.tif", grey[:, :256, :256])
    write(folder / "small-truth.tif", truth[:, :256, :256])
    write(folder / "medium.tif", grey[:, :1024, :1024], **TILED)
    write(folder / "float.tif", grey / np.float32(255), **TILED)
    write(folder / "deep.tif", np.concatenate([grey * np.uint16(gain) for gain in (150, 170, 130, 250)]))
    rows, columns = np.indices((SIDE, SIDE))
    write(folder / "holes.tif", np.where((rows + columns) % 1000 < 400, 0, np.maximum(grey, 1)), nodata=0, **TILED)
    eighths = (np.indices(truth.shape)[1] // 16 % 8).astype(np.uint8)
    for classes, labels in ((2, truth % 2 + 1), (5, truth), (40, truth + 5 * eighths)):
        write(folder / f"labels{classes}.tif", labels)

    write_stands(folder / "stands.geojson")

    scenes = [np.asarray(Image.open(path)) for path in sorted((aerial / "test").glob("*.jpg"))]
    height = min(len(scene) for scene in scenes)
    strip = np.concatenate([scene[:height] for scene in scenes], axis=1)
    colour = np.moveaxis(np.pad(strip, ((0, SIDE), (0, SIDE), (0, 0)), "wrap")[:SIDE, :SIDE], -1, 0)
    write(folder / "rgb.tif", colour, **TILED)
    write(folder / "jpeg.tif", colour, compress="jpeg", photometric="ycbcr", **TILED)
