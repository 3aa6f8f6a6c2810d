import dask.array as da
import numpy as np
import pytest
import rasterio
import rioxarray
import texseg
import xarray as xr
from conftest import GRID, scene

NAMES = ["red", "green", "nir"]


def colours(height, width):
    """Three bands, in which each class is brightest in its own, and the classes."""
    classes = scene(height, width, 1)[1]
    noise = np.random.default_rng(1).integers(0, 400, (3, height, width))
    return (1000 + 1500 * (classes == np.arange(1, 4)[:, None, None]) + noise).astype(np.uint16), classes


def write_bands(path, image, offset):
    with rasterio.open(path, "w", "GTiff", *image.shape[:0:-1], 3, dtype=image.dtype, **GRID) as raster:
        raster.write(image)
        raster.descriptions, raster.scales, raster.offsets = NAMES, [1e-4] * 3, [offset] * 3
    return path


def test_named_bands_and_declared_units_are_brought_to_the_training_scenes(tmp_path):
    image, classes = colours(200, 300)
    model = texseg.train(write_bands(tmp_path / "old.tif", image, 0), classes)
    expected = model.segment(image)
    assert (expected == classes).mean() > 0.9
    named = xr.DataArray(image, {"band": NAMES}, ("band", "y", "x")).sel(band=["nir", "red", "green"])
    numbered = rioxarray.open_rasterio(write_bands(tmp_path / "new.tif", image + 1000, -0.1)).isel(band=[2, 0, 1])
    for shuffled in (named, numbered, named.chunk(128), numbered.chunk(128)):
        np.testing.assert_array_equal(model.segment(shuffled), expected)


def test_another_range_is_refused_or_matched_over_the_whole_image():
    model = texseg.train(*colours(200, 300), preset="classic", quantize="training", window=8, set="csf")
    bright = colours(1700, 400)[0] * 8
    lazy = da.from_array(bright, (3, 300, 250))
    for image in (bright, lazy):
        with pytest.raises(ValueError, match=r"match_range=True.*as_is=True"):
            np.asarray(model.segment(image))
    for keywords in ({"match_range": True}, {"as_is": True}):
        np.testing.assert_array_equal(model.segment(lazy, **keywords), model.segment(bright, **keywords))
