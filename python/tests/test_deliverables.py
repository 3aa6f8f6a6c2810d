"""Colours, saved results, stands, and the report of labels that were left out."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import rioxarray
import shapely
import texseg
from conftest import GRID, QUICK, command, read, scene, write


def squares():
    """A polygon in each of the scene's first three squares."""
    boxes = [shapely.box(500_004 + 48 * index, 4_999_956, 500_044 + 48 * index, 4_999_996) for index in range(3)]
    return geopandas.GeoDataFrame({"class": ["crop", "forest", "water"]}, [7, 3, 5], geometry=boxes, crs=GRID["crs"])


@pytest.fixture
def image(tmp_path):
    grey = scene(600, 700, 2)[0]
    grey[:20, :30] = 0
    return write(tmp_path / "image.tif", grey, nodata=0)


def test_colours_are_set_by_name_or_code(image):
    with pytest.warns(match="on nodata"):
        model = texseg.train(image, squares(), colours={"Crop": "gold", 2: (1, 2, 3)}, **QUICK)
    assert [own.colour for own in model.classes[:2]] == [(255, 215, 0), (1, 2, 3)]
    assert np.argmax(model.classes[2].colour) == 2
    assert model.with_colours({"water": "#00F"}).classes == [*model.classes[:2], (3, "water", (0, 0, 255))]
    for colours, cause in [({"lake": "blue"}, "colours= names"), ({"water": (0.1, 0.2, 0.9)}, "0 to 255")]:
        with pytest.raises(ValueError, match=cause):
            model.with_colours(colours)


def test_train_counts_the_labels_that_it_leaves_out(image):
    with pytest.warns(match=f"on nodata: {12 * 22}"):
        model = texseg.train(image, squares(), region=(500_000, 4_999_976, 500_144, 5_000_000), **QUICK)
    assert model.labelled_pixels == [40 * 80 - 12 * 22, 40 * 80, 40 * 80]
    counted = {cause: count for cause, count in model.left_out.items() if count}
    assert counted == {"nodata_pixels": 12 * 22, "pixels_outside_region": 3 * 40 * 80}
    assert f"outside the region: {3 * 40 * 80}" in str(model)


@pytest.mark.parametrize("chunks", [None, 300])
def test_a_saved_data_array_is_the_file_that_segment_writes(quick_model, image, chunks, tmp_path):
    quick_model.segment(image, tmp_path / "direct.tif")
    array = rioxarray.open_rasterio(image, chunks=chunks)
    classes = quick_model.segment(array)
    texseg.save(classes, tmp_path / "saved.tif")
    with rasterio.open(tmp_path / "saved.tif") as saved, rasterio.open(tmp_path / "direct.tif") as direct:
        assert (saved.profile, saved.colormap(1), saved.tags(1)) == (direct.profile, direct.colormap(1), direct.tags(1))
        np.testing.assert_array_equal(saved.read(), direct.read())
    for suffix in (".tif.aux.xml", ".qml"):
        assert (tmp_path / f"saved{suffix}").read_bytes() == (tmp_path / f"direct{suffix}").read_bytes(), suffix

    texseg.save(classes.where(classes == 2).drop_attrs(deep=False), tmp_path / "masked.tif", model=quick_model)
    np.testing.assert_array_equal(read(tmp_path / "masked.tif"), np.where(classes == 2, 2, quick_model.nodata))
    probabilities = quick_model.probabilities(array)
    texseg.save(probabilities, tmp_path / "probabilities.tif")
    with rasterio.open(tmp_path / "probabilities.tif") as saved:
        assert saved.descriptions == ("1", "2", "3")
        np.testing.assert_array_equal(saved.read(), probabilities)


def test_a_map_that_cannot_be_saved_leaves_nothing(quick_model, tmp_path):
    with pytest.raises(ValueError, match="model="):
        texseg.save(np.ones((9, 9), np.uint8), tmp_path / "map.tif")
    with pytest.raises(ValueError, match="holds 4"):
        texseg.save(np.full((9, 9), 4), tmp_path / "map.tif", model=quick_model)
    with pytest.raises(ValueError, match=r"\.tif"):
        texseg.save(np.ones((9, 9)), tmp_path / "map.png", model=quick_model)
    assert not list(tmp_path.iterdir())


def test_stands_gives_the_commands_columns(quick_model, image, tmp_path):
    polygons = squares()
    polygons.loc[9] = ["far", shapely.box(0, 0, 9, 9)]
    polygons = polygons.set_crs(GRID["crs"], allow_override=True)
    polygons.to_file(tmp_path / "stands.gpkg", index=False)
    quick_model.save(tmp_path / "model.json")
    files = ["--polygons", tmp_path / "stands.gpkg", "--model", tmp_path / "model.json"]
    command("stands", image, *files, "-o", tmp_path / "command.csv")
    with pytest.warns(match="1 of 4 features got no class"):
        typed = quick_model.stands(image, polygons)
    assert (typed.index.tolist(), typed["class_2"].tolist()[:3]) == ([7, 3, 5, 9], ["1", "2", "3"])
    np.testing.assert_allclose(typed["hectares"], pd.read_csv(tmp_path / "command.csv")["hectares"])
    with pytest.warns(match="outside the image"):
        columns = quick_model.stands(image, tmp_path / "stands.gpkg", tmp_path / "python.csv")
    assert columns["code"] == [1, 2, 3, None]
    assert (tmp_path / "python.csv").read_text() == (tmp_path / "command.csv").read_text()
