"""The images that the speed benchmarks run on, made from photographs of textures and one aerial scene."""

import json
from pathlib import Path
from typing import Any

import mosaic
import numpy as np
import rasterio
from mosaic import GRID, TILED
from numpy.typing import NDArray

# The side of the untuned images, and of the corner of each that is labelled.
SIDE, LABELLED = 4096, 512
DEFLATE = {"compress": "deflate", **TILED}


def write(path: Path, bands: NDArray[Any], **profile: Any) -> None:
    """Writes bands x rows x columns."""
    count, height, width = bands.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype=bands.dtype, **GRID | profile) as raster:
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


def write_stands(path: Path, side: int) -> None:
    """Squares of 128 pixels that cover a corner of the untuned images."""
    corners, ring = range(0, side, 128), [(0, 0), (0, 128), (128, 128), (128, 0), (0, 0)]
    rings = [[GRID["transform"] * (col + x, row + y) for x, y in ring] for row in corners for col in corners]
    features = [{"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [each]}} for each in rings]
    crs = {"type": "name", "properties": {"name": GRID["crs"]}}
    path.write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))


def untuned(mosaic_folder: Path, folder: Path) -> None:
    """One grey mosaic in several forms, and labels for 5 and 40 classes."""
    grey, truth = corner(mosaic_folder / "image.tif", SIDE), corner(mosaic_folder / "truth.tif", LABELLED)
    write(folder / "grey.tif", grey, **TILED)
    write(folder / "small.tif", grey[:, :256, :256])
    write(folder / "medium.tif", grey[:, :1024, :1024], **TILED)
    write(folder / "float.tif", grey / np.float32(255), **TILED)
    write(folder / "deep.tif", np.concatenate([grey * np.uint16(gain) for gain in (150, 170, 130, 250)]))
    rows, columns = np.indices((SIDE, SIDE))
    write(folder / "holes.tif", np.where((rows + columns) % 1000 < 400, 0, np.maximum(grey, 1)), nodata=0, **TILED)
    eighths = (np.indices(truth.shape)[1] // 16 % 8).astype(np.uint8)
    for classes, labels in ((5, truth), (40, truth + 5 * eighths)):
        write(folder / f"labels{classes}.tif", labels)


def aerial(image: Path, folder: Path) -> None:
    """An RGB image, mirrored until it fills a mosaic, in Deflate and in JPEG tiles."""
    colour = np.pad(corner(image, SIDE), ((0, 0), (0, SIDE), (0, SIDE)), "symmetric")[:, :SIDE, :SIDE]
    write(folder / "rgb.tif", colour, predictor=2, **DEFLATE)
    write(folder / "jpeg.tif", colour, compress="jpeg", photometric="ycbcr", **TILED)


def small_files(bands: NDArray[Any], folder: Path) -> list[Path]:
    """An image as files of 128 pixels square."""
    folder.mkdir()
    for row in range(0, bands.shape[1], 128):
        for col in range(0, bands.shape[2], 128):
            place = GRID["transform"] * rasterio.Affine.translation(col, row)
            write(folder / f"{row}-{col}.tif", bands[:, row : row + 128, col : col + 128], transform=place)
    return sorted(folder.iterdir())


def hyperspectral(colour: NDArray[Any], count: int) -> NDArray[np.uint16]:
    """Random mixes of an RGB image's bands, with noise."""
    random = np.random.default_rng(0)
    mixes = np.tensordot(random.random((count, 3), np.float32), 40 * colour.astype(np.float32), 1)
    return np.asarray(mixes + 400 * random.random(mixes.shape, np.float32), np.uint16)
