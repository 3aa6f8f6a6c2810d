import subprocess
import sys

import numpy as np
import pytest
import rasterio
import texseg

GRID = {"crs": "EPSG:32633", "transform": rasterio.Affine(0.5, 0, 500_000, 0, -0.5, 5_000_000)}
QUICK = {"preset": "classic", "quantize": "training", "set": "csf", "window": 12, "classifier": "bayes"}


def scene(height, width, seed):
    """Squares of narrow stripes across, wide stripes down and noise, and their classes 1 to 3."""
    rows, columns = np.indices((height, width))
    classes = (rows // 96 + columns // 96) % 3
    noise = np.random.default_rng(seed).integers(0, 60, (height, width))
    grey = 60 + np.choose(classes, [80 * (rows // 2 % 2) + noise, 80 * (columns // 4 % 2) + noise, noise * 7 // 3])
    return grey.astype(np.uint8), (classes + 1).astype(np.uint8)


def write(path, band, **profile):
    with rasterio.open(path, "w", "GTiff", *band.shape[::-1], 1, dtype=band.dtype, **{**GRID, **profile}) as raster:
        raster.write(band, 1)
    return path


def read(path):
    with rasterio.open(path) as raster:
        return raster.read().squeeze()


def command(*arguments):
    subprocess.run([sys.executable, "-m", "texseg", *map(str, arguments)], check=True, capture_output=True)


@pytest.fixture(scope="session")
def model():
    return texseg.train(*scene(200, 300, 1))


@pytest.fixture(scope="session")
def equalizing_model():
    """Its levels come from the whole image being read."""
    return texseg.train(*scene(200, 300, 1), preset="classic", quantize="image", window=12, smooth="majority:9")


@pytest.fixture(scope="session")
def quick_model():
    return texseg.train(*scene(200, 300, 1), **QUICK)


@pytest.fixture(params=["model", "equalizing_model"])
def job(request, tmp_path):
    """A model, an image file with a collar and uneven light, and the command's map of it."""
    model, image = request.getfixturevalue(request.param), scene(700, 900, 2)[0]
    image = (image * np.linspace(0.6, 1.2, 900)).astype(np.uint8)
    image[:90, :200] = 0
    model.save(tmp_path / "model.json")
    write(tmp_path / "image.tif", image, nodata=0)
    command("segment", tmp_path / "image.tif", "--model", tmp_path / "model.json", "-o", tmp_path / "map.tif")
    return model, tmp_path / "image.tif", read(tmp_path / "map.tif")
