import geopandas
import numpy as np
import pytest
import texseg
from conftest import command, scene, write


def test_places_keep_off_masked_and_labelled_ground(model):
    image, classes = scene(300, 300, 2)
    rows, columns = np.indices(image.shape)
    places = model.suggest(np.ma.masked_array(image, rows < 100), classes * (columns < 200), count=6)
    assert len(places) == 6
    assert all(place["row"] >= 100 and place["col"] >= 200 and place["reason"] for place in places)


def test_the_layer_is_the_commands_and_replaces_no_input(model, tmp_path):
    image, saved = write(tmp_path / "image.tif", scene(300, 300, 2)[0]), tmp_path / "model.json"
    model.save(saved)
    places = model.suggest(image, output=tmp_path / "own.gpkg")
    command("suggest", image, "--model", saved, "-o", tmp_path / "command.gpkg")
    for name in ("own.gpkg", "command.gpkg"):
        layer = geopandas.read_file(tmp_path / name)
        found = list(zip(layer.geometry.x, layer.geometry.y, layer["reason"], strict=True))
        assert found == [(place["x"], place["y"], place["reason"]) for place in places]
    with pytest.raises((OSError, ValueError), match="never replaced"):
        texseg.Model.load(saved).suggest(image, output=saved, overwrite=True)
    with pytest.raises(ValueError, match="count"):
        model.suggest(image, count=0)
