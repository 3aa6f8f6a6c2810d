"""The kinds of parameter that the algorithms share.

Enumerations are spelled with their old class and their scope, as in `QgsProcessing.SourceType.TypeRaster`. That is the
one form that every QGIS from 3.22 to 4 knows.
"""

from __future__ import annotations

from qgis.core import (
    QgsProcessing,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
)

MODEL_FILES = "texseg models (*.json)"


def advanced(definition: QgsProcessingParameterDefinition) -> QgsProcessingParameterDefinition:
    definition.setFlags(definition.flags() | QgsProcessingParameterDefinition.Flag.FlagAdvanced)
    return definition


def text(name: str, label: str) -> QgsProcessingParameterDefinition:
    return QgsProcessingParameterString(name, label, optional=True)


def switch(name: str, label: str) -> QgsProcessingParameterDefinition:
    return QgsProcessingParameterBoolean(name, label, defaultValue=False)


def whole_number(name: str, label: str) -> QgsProcessingParameterDefinition:
    kind = QgsProcessingParameterNumber.Type.Integer
    return QgsProcessingParameterNumber(name, label, kind, optional=True, minValue=1)


def number(name: str, label: str, most: float) -> QgsProcessingParameterDefinition:
    kind = QgsProcessingParameterNumber.Type.Double
    return QgsProcessingParameterNumber(name, label, kind, optional=True, minValue=0, maxValue=most)


def image() -> list[QgsProcessingParameterDefinition]:
    label, raster = "More bands, such as heights (--stack)", QgsProcessing.SourceType.TypeRaster
    return [
        QgsProcessingParameterRasterLayer("INPUT", "Image"),
        QgsProcessingParameterMultipleLayers("STACK", label, raster, optional=True),
    ]


def class_map() -> QgsProcessingParameterDefinition:
    return QgsProcessingParameterRasterLayer("INPUT", "Class map")


def model() -> QgsProcessingParameterDefinition:
    return QgsProcessingParameterFile("MODEL", "Model", fileFilter=MODEL_FILES)


def labels(label: str, optional: bool = False) -> list[QgsProcessingParameterDefinition]:
    kinds = [QgsProcessing.SourceType.TypeVectorAnyGeometry]
    return [
        QgsProcessingParameterFeatureSource("LABELS", label, kinds, optional=optional),
        QgsProcessingParameterField("FIELD", "Class field (--field)", parentLayerParameterName="LABELS", optional=True),
    ]


def region(label: str) -> QgsProcessingParameterDefinition:
    kinds = [QgsProcessing.SourceType.TypeVectorPolygon]
    return QgsProcessingParameterFeatureSource("REGION", label, kinds, optional=True)
