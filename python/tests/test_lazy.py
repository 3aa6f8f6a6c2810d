import dask
import dask.array as da
import numpy as np
import pytest
import rioxarray
import texseg
import xarray as xr
from conftest import GRID, command, read, scene, write
from rasterio.control import GroundControlPoint

UNEVEN = {"y": (301, 5, 17, 250, 127), "x": (9, 400, 3, 488)}


def refuse_to_compute(*_, **__):
    raise AssertionError("it was computed")


def test_a_data_array_keeps_its_place_and_uneven_chunks_change_nothing(job):
    model, path, expected = job
    image = rioxarray.open_rasterio(path)
    eager = model.segment(image)
    np.testing.assert_array_equal(eager, expected)
    assert (eager.rio.crs, eager.rio.transform(), eager.rio.nodata) == (GRID["crs"], GRID["transform"], 255)
    np.testing.assert_array_equal(eager.x, image.x)
    with dask.config.set(scheduler=refuse_to_compute):
        lazy, probabilities = model.segment(image.chunk(UNEVEN)), model.probabilities(image.chunk(UNEVEN))
    assert lazy.chunks == (UNEVEN["y"], UNEVEN["x"])
    xr.testing.assert_identical(lazy.compute(), eager)
    xr.testing.assert_identical(probabilities.compute(), model.probabilities(image))
    bare = model.segment(da.from_array(read(path), (333, 100)), nodata=0)
    np.testing.assert_array_equal(bare.compute(), expected)


@pytest.mark.parametrize("keywords", [{}, {"step": 7}, {"quantize": "window", "window": 9}])
def test_lazy_features_are_the_eager_ones(tmp_path, keywords):
    image = rioxarray.open_rasterio(write(tmp_path / "image.tif", np.sqrt(scene(700, 900, 3)[0], dtype=np.float32)))
    lazy = texseg.features(image.chunk(UNEVEN), set="entropy", **keywords)
    xr.testing.assert_identical(lazy.compute(), texseg.features(image, set="entropy", **keywords))
    np.testing.assert_allclose(lazy.x, image.x[:: keywords.get("step", 1)])


def test_a_finer_image_is_averaged_down_lazily_too(tmp_path):
    image, labels = scene(700, 900, 4)
    coarse = {"transform": GRID["transform"] * GRID["transform"].scale(2.3)}
    model = texseg.train(write(tmp_path / "coarse.tif", image[:200, :300], **coarse), labels[:200, :300])
    model.save(tmp_path / "model.json")
    command(
        "segment", write(tmp_path / "fine.tif", image), "--model", tmp_path / "model.json", "-o", tmp_path / "map.tif"
    )
    lazy, expected = (
        model.segment(rioxarray.open_rasterio(tmp_path / "fine.tif").chunk(UNEVEN)),
        rioxarray.open_rasterio(tmp_path / "map.tif")[0],
    )
    np.testing.assert_array_equal(lazy, expected)
    np.testing.assert_allclose(lazy.y, expected.y)


@pytest.mark.parametrize("chunks", [None, 40])
def test_control_points_are_kept_and_follow_the_grid(model, tmp_path, chunks):
    points = [GroundControlPoint(row, col, 500_000 + col, 5_000_000 - row) for row in (0, 64) for col in (0, 64)]
    path = write(tmp_path / "image.tif", scene(64, 64, 1)[0], transform=None, gcps=points)
    image = rioxarray.open_rasterio(path, chunks=chunks)

    def places(raster):
        return raster.rio.crs, [(point.row, point.col, point.x, point.y) for point in raster.rio.get_gcps()]

    model.segment(image, tmp_path / "map.tif")
    assert places(model.segment(image)) == places(rioxarray.open_rasterio(tmp_path / "map.tif")) == places(image)
    texseg.features(path, tmp_path / "coarse.tif", step=4)
    assert places(texseg.features(image, step=4)) == places(rioxarray.open_rasterio(tmp_path / "coarse.tif"))


def test_a_collar_is_found_lazily_too(model):
    image = np.maximum(scene(200, 300, 2)[0], 1)
    image[:20] = 0
    with pytest.warns(UserWarning, match="collar"):
        np.testing.assert_array_equal(model.segment(da.from_array(image, 100)).compute(), model.segment(image))
