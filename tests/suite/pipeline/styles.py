"""Exchanges styles between QGIS and texseg, in a folder that holds image.tif and drawn.geojson.

The arguments are the command and the flags of a quick model.
"""

import json
import os
import subprocess
import sys
from typing import Any

from qgis import core

NAMES = ['<a> & "b"', "forêt", "water"]
COLOURS = [[200, 10, 20], [10, 200, 30], [20, 30, 200]]


def texseg(line: str, *more: str) -> list[list[int]]:
    """Runs a command, and gives the colours of its classes."""
    printed = subprocess.check_output([sys.argv[1], *line.split(), *more, "--json", "--overwrite"])
    return [own["colour"] for own in json.loads(printed)["classes"]]


def train(labels: str, field: str) -> list[list[int]]:
    return texseg(f"train image.tif --labels {labels} --field {field} -o model.json", *sys.argv[2:])


def categorize(layer: Any, values: list[Any], **properties: str) -> None:
    """Styles a layer by its field `cover`. Each property may mention the category's colour as `{}`."""
    categories = []
    for value, colour in zip(values, COLOURS, strict=False):
        own = {name: text.format(",".join(map(str, colour))) for name, text in properties.items()}
        categories.append(core.QgsRendererCategory(value, core.QgsFillSymbol.createSimple(own), str(value)))
    layer.setRenderer(core.QgsCategorizedSymbolRenderer("cover", categories))


def rgb(colour: Any) -> list[int]:
    return list(colour.getRgb()[:3])


def check_reading() -> None:
    layer = core.QgsVectorLayer("drawn.geojson")
    categorize(layer, NAMES, style="no", outline_color="{}")
    layer.saveDefaultStyle()
    assert train("drawn.geojson", "cover") == COLOURS
    categorize(layer, [NAMES[:2], NAMES[2]], color="{}")
    layer.saveDefaultStyle()
    first, second, third = train("drawn.geojson", "cover")
    assert [first, third] == COLOURS[:2]
    assert second != first

    options = core.QgsVectorFileWriter.SaveVectorOptions()
    core.QgsVectorFileWriter.writeAsVectorFormatV3(layer, "kept.gpkg", core.QgsCoordinateTransformContext(), options)
    layer = core.QgsVectorLayer("kept.gpkg")
    for name, values in {"default": NAMES, "other": NAMES[::-1]}.items():
        categorize(layer, values, color="{}")
        layer.saveStyleToDatabase(name, "", name == "default", "")
    assert train("kept.gpkg", "code") == train("kept.gpkg", "cover") == COLOURS


def check_writing() -> None:
    legend = list(zip([1, 2, 3], NAMES, COLOURS, strict=True))
    texseg("segment image.tif -m model.json -o map.tif")
    texseg("polygons map.tif -o map.geojson")
    texseg("polygons map.tif -o map.gpkg")
    texseg("segment image.tif -m model.json -o direct.gpkg")
    texseg("stands image.tif -m model.json --polygons kept.gpkg -o stands.gpkg")
    raster = core.QgsRasterLayer("map.tif")
    assert [(own.value, own.label, rgb(own.color)) for own in raster.renderer().classes()] == legend
    assert rgb(raster.renderer().block(1, raster.extent(), 300, 200).image().pixelColor(48, 48)) == COLOURS[0]
    for name in ("map.geojson", "map.gpkg", "direct.gpkg", "stands.gpkg"):
        layer, context = core.QgsVectorLayer(name), core.QgsRenderContext()
        renderer = layer.renderer()
        assert [(int(own.value()), own.label(), rgb(own.symbol().color())) for own in renderer.categories()] == legend
        renderer.startRender(context, layer.fields())
        drawn = {tuple(rgb(renderer.symbolForFeature(own, context).color())) for own in layer.getFeatures()}
        renderer.stopRender(context)
        assert drawn == set(map(tuple, COLOURS)), name


os.environ["QGIS_CUSTOM_CONFIG_PATH"] = os.getcwd()
application = core.QgsApplication([], False)
application.initQgis()
check_reading()
check_writing()
application.exitQgis()
