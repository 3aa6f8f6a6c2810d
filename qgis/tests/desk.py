"""A small scene, and a way to run algorithms on it as their dialogs do."""

import os
from pathlib import Path

import numpy as np
from osgeo import gdal
from qgis.core import (
    QgsApplication,
    QgsFeature,
    QgsFeatureRequest,
    QgsGeometry,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
    QgsRectangle,
    QgsVectorLayer,
)

PROGRAM = Path(os.environ.get("TEXSEG", Path(__file__).parents[2] / "target/release/texseg")).absolute()
LEFT, TOP, SQUARE = 500_000, 5_000_000, 64
NAMES = ["crops", "forêt", "water"]
# Flags for a model that trains at once, for tests that are not about the map.
QUICK = "--preset classic --window 8 --quantize training --set energy,contrast --classifier bayes"


def scene(side=4 * SQUARE):
    """Squares of three textures, and their classes from 1 to 3."""
    rows, columns = np.indices((side, side))
    classes = (rows // SQUARE + columns // SQUARE) % 3
    noise = np.random.default_rng(1).integers(0, 60, (side, side))
    grey = np.choose(classes, [100 + 80 * (rows // 2 % 2) + noise, 60 + 2 * noise, 30 + noise // 6])
    return grey.astype(np.uint8), classes + 1


def write(path, band, crs="EPSG:32633"):
    """Writes a GeoTIFF with pixels of 1 m."""
    raster = gdal.GetDriverByName("GTiff").Create(str(path), *band.shape[::-1])
    raster.SetGeoTransform([LEFT, 1, 0, TOP, 0, -1])
    raster.SetProjection(crs)
    raster.GetRasterBand(1).WriteArray(band)
    return str(path)


def read(path):
    return gdal.Open(str(path)).ReadAsArray()


def square(row, column):
    """The middle of one of the scene's squares."""
    left, top = LEFT + column * SQUARE, TOP - row * SQUARE
    return QgsGeometry.fromRect(QgsRectangle(left + 12, top - SQUARE + 12, left + SQUARE - 12, top - 12))


def feature(layer, geometry, name):
    feature = QgsFeature(layer.fields())
    feature.setGeometry(geometry)
    feature["cover"], feature["fid"] = name, 1
    return feature


def outlines():
    """A scratch layer of examples in the top three rows of squares. Their "fid" repeats, as after a merge."""
    layer = QgsVectorLayer("Polygon?crs=EPSG:32633&field=fid:integer&field=cover:string", "my examples", "memory")
    places = [(row, column) for row in range(3) for column in range(4)]
    layer.dataProvider().addFeatures([feature(layer, square(*place), NAMES[sum(place) % 3]) for place in places])
    return layer


def loaded(path):
    """An output that is to be added to the project."""
    return QgsProcessingOutputLayerDefinition(str(path), QgsProject.instance())


class Desk(QgsProcessingFeedback):
    """Runs algorithms, and keeps what they show in their logs."""

    def __init__(self):
        super().__init__()
        self.stages, self.warnings, self.errors, self.text = [], [], [], ""

    def setProgressText(self, text):
        self.stages.append(text)

    def pushWarning(self, text):
        self.warnings.append(text)

    def reportError(self, text, fatalError=False):
        self.errors.append(text.strip())

    def pushConsoleInfo(self, text):
        self.text = text

    def attempt(self, name, **values):
        from processing.gui.Postprocessing import handleAlgorithmResults

        algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"texseg:{name}")
        context = QgsProcessingContext()
        context.setProject(QgsProject.instance())
        context.setInvalidGeometryCheck(QgsFeatureRequest.InvalidGeometryCheck.GeometryAbortOnInvalid)
        values = {key: str(value) if isinstance(value, Path) else value for key, value in values.items()}
        assert algorithm.checkParameterValues(values, context) == (True, "")
        results, succeeded = algorithm.run(values, context, self)
        if succeeded and context.layersToLoadOnCompletion():
            handleAlgorithmResults(algorithm, context, self)
        return results

    def run(self, name, **values):
        results = self.attempt(name, **values)
        assert not self.errors, self.errors
        return results

    def refusal(self, name, **values):
        """The one message of a run that fails."""
        self.attempt(name, **values)
        (message,) = self.errors
        self.errors.clear()
        assert "Traceback" not in message
        return message

    def layer(self, path):
        (layer,) = [it for it in QgsProject.instance().mapLayers().values() if it.source().split("|")[0] == str(path)]
        return layer
