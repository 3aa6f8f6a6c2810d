"""Reads the styles of inputs, and styles results as QGIS adds them to the project."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar

from qgis.core import (
    QgsEditorWidgetSetup,
    QgsMapLayer,
    QgsMapLayerStyle,
    QgsMarkerSymbol,
    QgsPalLayerSettings,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsSingleSymbolRenderer,
    QgsTextBufferSettings,
    QgsTextFormat,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
)

Style = Callable[[QgsMapLayer], None]


class _Styler(QgsProcessingLayerPostProcessorInterface):
    # QGIS keeps only the C++ half of a post-processor alive.
    alive: ClassVar[list[_Styler]] = []

    def __init__(self, style: Style) -> None:
        super().__init__()
        self.style = style
        self.alive.append(self)

    def postProcessLayer(self, layer: QgsMapLayer, _: QgsProcessingContext, __: QgsProcessingFeedback) -> None:
        self.style(layer)
        layer.triggerRepaint()


def current_style(layer: QgsMapLayer, context: QgsProcessingContext) -> str:
    """The layer's style as QML: what is on the screen or, for a file that is not open, what was saved with it."""
    if context.temporaryLayerStore().mapLayer(layer.id()) is not None:
        load_own_style(layer)
    style = QgsMapLayerStyle()
    style.readFromLayer(layer)
    return str(style.xmlData())


def style_on_loading(path: str, style: Style, context: QgsProcessingContext) -> None:
    if context.willLoadLayerOnCompletion(path):
        context.layerToLoadOnCompletionDetails(path).setPostProcessor(_Styler(style))


def load_own_style(layer: QgsMapLayer) -> None:
    """Loads the style that was saved with the layer. Processing does not look for one."""
    layer.loadDefaultStyle()


def show_reasons(layer: QgsVectorLayer) -> None:
    """Rings each suggested place in a colour that the ground rarely has, and labels it with the reason for it."""
    ring = {"size": "6", "color": "0,0,0,0", "outline_color": "255,0,255", "outline_width": "0.8"}
    layer.setRenderer(QgsSingleSymbolRenderer(QgsMarkerSymbol.createSimple(ring)))
    halo, lettering, labels = QgsTextBufferSettings(), QgsTextFormat(), QgsPalLayerSettings()
    halo.setEnabled(True)
    lettering.setBuffer(halo)
    labels.setFormat(lettering)
    labels.fieldName, labels.dist = "reason", 3.5
    layer.setLabeling(QgsVectorLayerSimpleLabeling(labels))
    layer.setLabelsEnabled(True)


def offer_classes(names: list[str], layer: QgsVectorLayer) -> None:
    """Makes the field that the user fills in a drop-down list of the map's classes."""
    choices = QgsEditorWidgetSetup("ValueMap", {"map": [{name: name} for name in names]})
    layer.setEditorWidgetSetup(layer.fields().indexOf("class"), choices)
