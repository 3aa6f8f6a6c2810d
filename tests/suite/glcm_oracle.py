"""Compare `texseg features` with the oracle: glcm_oracle.py TEXSEG FOLDER DEVICE..."""

from __future__ import annotations

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import oracle
import rasterio
from numpy.typing import NDArray

STATISTICS = "csf,homogeneity,dissimilarity,mean,variance,sum-average"
RANDOM = np.random.default_rng(0)


@dataclass(frozen=True)
class Case:
    image: str
    quantize: str
    pairs: str
    window: int
    levels: int
    distances: str = "1"
    names: str = f"tdf,{STATISTICS}"
    pooled: bool = False


CASES = [
    Case("grey", "window", "inside", 32, 8),
    Case("grey", "image", "inside", 7, 9, "1,3"),
    Case("grey", "image", "anchored", 12, 6, "1,2,4"),
    Case("rgb", "window", "inside", 5, 16, "2", pooled=True),
    Case("rgb", "image", "anchored", 2, 4, pooled=True),
    Case("deep", "window", "inside", 17, 8, "1,5"),
    Case("deep", "image", "inside", 16, 32, names=STATISTICS),
    Case("float", "window", "inside", 9, 5),
    Case("levels", "none", "inside", 4, 6, "1,2"),
    Case("levels", "none", "anchored", 33, 6, "3"),
    Case("long", "image", "inside", 9, 8, names=STATISTICS),
    Case("long", "window", "inside", 8, 4, names=STATISTICS),
]


def scene(bands: int, height: int, width: int) -> NDArray[np.float64]:
    """Noise on stripes, from 0 to 1, with a flat patch."""
    rows, cols = np.indices((height, width))
    values = 0.35 + 0.3 * np.sin(rows / 3 + cols / 7) + 0.3 * RANDOM.random((bands, height, width))
    values[:, -12:, 20:45] = 0.5
    return values


def save(path: Path, values: NDArray[Any], nodata: float) -> None:
    """Write an image with a hole and specks of nodata."""
    values[:, 8:15, 50:70] = nodata
    values[:, RANDOM.random(values.shape[1:]) < 0.02] = nodata
    count, height, width = values.shape
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(0.5, 0, 500_000, 0, -0.5, 4_000_000)}
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype=values.dtype, nodata=nodata, **place) as raster:
        raster.write(values)


def check(texseg: str, folder: Path, case: Case, devices: list[str]) -> None:
    image, output = folder / f"{case.image}.tif", folder / "features.tif"
    grey, valid = oracle.read_grey(str(image))
    height, width = grey.shape
    corners = [(row, col) for row in (0, height - 1) for col in (0, width - 1)]
    hole_and_patch = [(7, 60), (10, 49), (10, 60), (height - 5, 32)]
    pixels = corners + hole_and_patch + [(int(row), int(col)) for row, col in RANDOM.integers(0, grey.shape, (6, 2))]
    settings = {
        "window": case.window,
        "levels": case.levels,
        "scope": case.quantize,
        "names": case.names.split(","),
        "distances": [int(distance) for distance in case.distances.split(",")],
        "pooled": case.pooled,
        "anchored": case.pairs == "anchored",
    }
    expected = [oracle.features(grey, valid, row, col, **settings) for row, col in pixels]
    flags = f"--quantize {case.quantize} --pairs {case.pairs} --window {case.window} --levels {case.levels}"
    flags += f" --distances {case.distances} --set {case.names} --pooled={str(case.pooled).lower()} --overwrite"
    for device in devices:
        subprocess.run([texseg, "features", image, "-o", output, "--device", device, *flags.split()], check=True)
        with rasterio.open(output) as features, rasterio.open(image) as source:
            assert (features.crs, features.transform) == (source.crs, source.transform), case
            found = features.read()
        for (row, col), values in zip(pixels, expected, strict=True):
            context = f"{case} at ({row}, {col}) on the {device}"
            np.testing.assert_allclose(found[:, row, col], values, rtol=1e-5, atol=1e-5, err_msg=context)


def main() -> None:
    texseg, folder, devices = sys.argv[1], Path(sys.argv[2]), sys.argv[3:]
    save(folder / "grey.tif", (scene(1, 50, 140) * 255).astype(np.uint8), 0)
    save(folder / "rgb.tif", (scene(3, 40, 75) * 255).astype(np.uint8), 255)
    save(folder / "deep.tif", (scene(1, 45, 90) * 65_535).astype(np.uint16), 0)
    save(folder / "float.tif", (scene(1, 40, 80) - 0.5).astype(np.float32), np.nan)
    save(folder / "levels.tif", (scene(1, 40, 80) * 6).astype(np.uint8), 200)
    save(folder / "long.tif", (scene(1, 20, 9000) * 255).astype(np.uint8), 0)
    for case in CASES:
        check(texseg, folder, case, devices)


if __name__ == "__main__":
    main()
