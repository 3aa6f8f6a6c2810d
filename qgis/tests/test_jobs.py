"""Each algorithm does its job, and its result looks right."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from desk import LEFT, NAMES, PROGRAM, TOP, loaded, outlines, read, scene
from qgis.core import QgsApplication, QgsCoordinateReferenceSystem, QgsProject, QgsRectangle, QgsReferencedRectangle


def test_every_parameter_is_a_flag_of_its_command():
    for algorithm in QgsApplication.processingRegistry().providerById("texseg").algorithms():
        usage = subprocess.run([PROGRAM, algorithm.name(), "--help"], check=True, capture_output=True, text=True).stdout
        names = {definition.name() for definition in algorithm.parameterDefinitions()} - {"INPUT", "EXTENT", "EXTRA"}
        assert names and {"--" + name.lower().replace("_", "-") for name in names} <= set(usage.split())


def test_the_map_is_right_and_is_the_commands_own(image, model, classes, tmp_path):
    assert np.mean(read(classes) == scene()[1]) > 0.9
    subprocess.run([PROGRAM, "segment", image, "--model", model, "-o", tmp_path / "own.tif"], check=True)
    assert np.array_equal(read(classes), read(tmp_path / "own.tif"))


def test_an_extent_in_another_projection_limits_the_map(desk, image, model, classes):
    # This is UTM zone 33 with another false easting.
    shifted = QgsCoordinateReferenceSystem("PROJ:+proj=tmerc +lon_0=15 +k=0.9996 +x_0=0 +datum=WGS84")
    extent = QgsReferencedRectangle(QgsRectangle(0.2, TOP - 49.8, 99.8, TOP - 0.2), shifted)
    results = desk.run("segment", INPUT=image, MODEL=model, EXTENT=extent, OUTPUT="TEMPORARY_OUTPUT")
    assert np.array_equal(read(results["OUTPUT"]), read(classes)[:50, :100])


def test_a_map_comes_with_its_legend_and_confidence(desk, image, model, tmp_path):
    paths = {"OUTPUT": tmp_path / "map.tif", "CONFIDENCE": tmp_path / "confidence.tif"}
    desk.run("segment", INPUT=image, MODEL=model, **{name: loaded(path) for name, path in paths.items()})
    assert [item.label for item in desk.layer(paths["OUTPUT"]).renderer().classes()] == NAMES
    assert 0.8 < read(paths["CONFIDENCE"]).mean() <= 1
    assert "Hectares" in desk.text and "forêt" in desk.text


def test_polygons_cover_the_map_in_its_colours(desk, model, classes, tmp_path):
    desk.run("polygons", INPUT=classes, MIN_AREA="200m2", SIMPLIFY=1.5, OUTPUT=loaded(tmp_path / "cover.gpkg"))
    layer = desk.layer(tmp_path / "cover.gpkg")
    hectares = [feature["hectares"] for feature in layer.getFeatures()]
    assert sum(hectares) == pytest.approx(256**2 / 10_000, rel=0.01) and min(hectares) > 0.015
    shown = {item.label(): list(item.symbol().color().getRgb()[:3]) for item in layer.renderer().categories()}
    assert shown == {item["name"]: item["colour"] for item in json.loads(Path(model).read_text())["classes"]}


def test_check_points_are_filled_in_and_give_areas(desk, classes, tmp_path):
    desk.run("sample", INPUT=classes, PER_CLASS=20, OUTPUT=loaded(tmp_path / "checks.gpkg"))
    layer, truth = desk.layer(tmp_path / "checks.gpkg"), scene()[1]
    field = layer.fields().indexOf("class")
    assert layer.editorWidgetSetup(field).config()["map"] == [{name: name} for name in NAMES]
    layer.startEditing()
    for feature in layer.getFeatures():
        point = feature.geometry().asPoint()
        layer.changeAttributeValue(feature.id(), field, NAMES[truth[int(TOP - point.y()), int(point.x() - LEFT)] - 1])
    results = desk.run("evaluate", INPUT=classes, LABELS=layer, AREAS=True, REPORT=tmp_path / "areas.html")
    layer.rollBack()
    assert layer.featureCount() == 60 and results["ADJUSTED_ACCURACY"] > 0.8
    assert "forêt" in Path(results["REPORT"]).read_text(encoding="utf-8")


def test_suggested_places_show_their_reasons(desk, image, model, tmp_path):
    output = tmp_path / "next.gpkg"
    desk.run("suggest", INPUT=image, MODEL=model, LABELS=outlines(), FIELD="cover", COUNT=2, OUTPUT=loaded(output))
    layer = desk.layer(output)
    reasons = [feature[layer.labeling().settings().fieldName] for feature in layer.getFeatures()]
    assert layer.labelsEnabled() and len(reasons) == 2 and all(reasons)


def test_features_have_named_bands(desk, image, tmp_path):
    output = tmp_path / "texture.tif"
    desk.run("features", INPUT=image, SET="contrast,entropy", WINDOW=7, AVERAGE=True, STEP=4, OUTPUT=loaded(output))
    assert read(output).shape == (2, 64, 64) and "entropy" in desk.layer(output).bandName(2)
    assert len(QgsProject.instance().mapLayers()) == 1
