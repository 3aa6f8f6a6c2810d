"""texseg gets each layer as the user sees it in QGIS."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from desk import LEFT, NAMES, QUICK, TOP, feature, outlines, read, scene, square, write
from osgeo import gdal
from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsCoordinateReferenceSystem,
    QgsFillSymbol,
    QgsGeometry,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsRasterLayer,
    QgsRendererCategory,
    QgsVectorFileWriter,
    QgsVectorLayer,
)


def learnt(desk, image, labels, key="name", flags="", **values):
    values |= {"INPUT": image, "LABELS": labels, "EXTRA": f"{QUICK} {flags}", "OUTPUT": "TEMPORARY_OUTPUT"}
    model = desk.run("train", **values)["OUTPUT"]
    return [item[key] for item in json.loads(Path(model).read_text(encoding="utf-8"))["classes"]]


def saved(layer, path, driver, crs):
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName, options.attributes = driver, [1]
    plain = str(path.with_stem("plain"))
    QgsVectorFileWriter.writeAsVectorFormatV3(layer, plain, QgsProject.instance().transformContext(), options)
    gdal.VectorTranslate(str(path), plain, dstSRS=crs)
    return str(path)


def test_only_selected_features_are_used_if_asked(desk, image):
    layer = QgsProject.instance().addMapLayer(outlines())
    layer.selectByExpression("cover <> 'water'")
    assert learnt(desk, image, QgsProcessingFeatureSourceDefinition(layer.id(), selectedFeaturesOnly=True)) == NAMES[:2]
    assert learnt(desk, image, layer) == NAMES


def test_a_filter_and_an_unsaved_outline_that_crosses_itself_count(desk, image):
    layer = outlines()
    layer.setSubsetString("cover <> 'water'")
    layer.startEditing()
    corners = [(2, 194), (62, 254), (62, 194), (2, 254), (2, 194)]
    bow = QgsGeometry.fromWkt(f"POLYGON(({', '.join(f'{LEFT + x} {TOP - y}' for x, y in corners)}))")
    layer.addFeature(feature(layer, bow, "road"))
    assert not bow.isGeosValid() and learnt(desk, image, layer) == ["crops", "forêt", "road"]


def test_classes_take_the_colours_on_the_screen_or_else_in_the_file(desk, image, tmp_path):
    layer = QgsVectorLayer(saved(outlines(), tmp_path / "examples.gpkg", "GPKG", "EPSG:32633"))

    def paint(colours):
        symbols = [QgsFillSymbol.createSimple({"color": ",".join(map(str, colour))}) for colour in colours]
        categories = [QgsRendererCategory(name, symbol, name) for name, symbol in zip(NAMES, symbols)]
        layer.setRenderer(QgsCategorizedSymbolRenderer("cover", categories))
        return colours

    in_file = paint([[1, 2, 3], [40, 50, 60], [200, 0, 200]])
    layer.saveNamedStyle(str(tmp_path / "examples.qml"))
    on_screen = paint(in_file[::-1])
    assert learnt(desk, image, layer, "colour") == on_screen
    assert learnt(desk, image, layer.source(), "colour") == in_file


def test_labels_may_be_in_any_format_and_projection(desk, classes, tmp_path):
    foreign = saved(outlines(), tmp_path / "checks.fgb", "FlatGeobuf", "EPSG:3857")
    assert desk.run("evaluate", INPUT=classes, LABELS=foreign, FIELD="cover")["ACCURACY"] > 0.99
    assert f"Pixels scored: {12 * 40 * 40}" in desk.text


def plots(*places):
    region = QgsVectorLayer("Polygon?crs=EPSG:32633&field=fid:integer&field=cover:string", "plots", "memory")
    region.dataProvider().addFeatures([feature(region, square(*place), "") for place in places])
    return region


def test_a_region_limits_the_examples(desk, image):
    assert learnt(desk, image, outlines(), REGION=plots((0, 0), (0, 1))) == NAMES[:2]


def test_a_region_limits_the_map(desk, image, model):
    output = desk.run("segment", INPUT=image, MODEL=model, REGION=plots((1, 1)), OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"]
    assert read(output).shape == (40, 40)


def translated(name, options):
    return lambda image, folder: gdal.Translate(str(folder / name), image, options=options) and str(folder / name)


def warped(image, folder):
    return gdal.Warp(str(folder / "warped.vrt"), image, format="VRT") and str(folder / "warped.vrt")


def zipped(image, folder):
    with zipfile.ZipFile(folder / "delivery.zip", "w") as archive:
        archive.write(image, "ortho.tif")
    return QgsRasterLayer(f"/vsizip/{folder}/delivery.zip/ortho.tif")


@pytest.mark.parametrize(
    "make",
    [
        translated("ortho.img", "-of HFA"),
        translated("ortho.unheard-of", "-of ENVI"),
        translated("ortho.tif", "-co COMPRESS=LZMA"),
        warped,
        zipped,
    ],
)
def test_an_image_that_texseg_refuses_is_converted(desk, image, model, classes, tmp_path, make):
    results = desk.run("segment", INPUT=make(image, tmp_path), MODEL=model, OUTPUT=tmp_path / "map.tif")
    assert np.array_equal(read(results["OUTPUT"]), read(classes))
    assert desk.stages.count("Converting the image with GDAL") == 1


def test_a_converted_band_of_a_stack_keeps_its_name(desk, image, tmp_path):
    heights = write(tmp_path / "heights.tif", scene()[1].astype(np.uint8))
    foreign = translated("heights.img", "-of HFA")(heights, tmp_path)
    model = tmp_path / "model.json"
    desk.run("train", INPUT=image, STACK=[foreign], LABELS=outlines(), EXTRA=QUICK, OUTPUT=model)
    maps = [
        read(desk.run("segment", INPUT=first, STACK=[second], MODEL=model, OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"])
        for first, second in [(image, heights), (heights, image)]
    ]
    assert np.array_equal(*maps)


def test_a_projection_that_was_assigned_in_qgis_is_used(desk, model, classes, tmp_path):
    layer = QgsRasterLayer(write(tmp_path / "wrong.tif", scene()[0], "EPSG:32632"), "wrong")
    layer.setCrs(QgsCoordinateReferenceSystem("EPSG:32633"))
    output = desk.run("segment", INPUT=layer, MODEL=model, OUTPUT=tmp_path / "map.tif")["OUTPUT"]
    assert QgsRasterLayer(output).crs().authid() == "EPSG:32633" and np.array_equal(read(output), read(classes))
    assert "Converting the image with GDAL" not in desk.stages


def test_users_text_stays_text(desk, tmp_path):
    odd = "-é $(echo a) & %PATH% 'b';"
    image = write(tmp_path / f"{odd}.tif", scene()[0])
    assert odd in learnt(desk, image, outlines(), BACKGROUND=odd)
    odd = r"C:\data #1 'b' & c"
    assert odd in learnt(desk, image, outlines(), flags=f'--background "{odd}"')


def test_an_output_never_replaces_an_input(desk, image, model, tmp_path):
    examples = saved(outlines(), tmp_path / "examples.gpkg", "GPKG", "EPSG:32633")
    before = Path(examples).read_bytes()
    source = QgsProcessingFeatureSourceDefinition(examples)
    assert "holds the input" in desk.refusal("suggest", INPUT=image, MODEL=model, LABELS=source, OUTPUT=examples)
    assert Path(examples).read_bytes() == before
    lzma = translated("ortho.tif", "-co COMPRESS=LZMA")(image, tmp_path)
    assert "holds the input" in desk.refusal("segment", INPUT=lzma, MODEL=model, OUTPUT=lzma)
