"""The algorithms in the toolbox. Each docstring is the help in that algorithm's dialog."""

from __future__ import annotations

from functools import partial
from typing import ClassVar

from qgis.core import (
    QgsProcessing,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterExtent,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterVectorDestination,
)

from .command import Command, Values
from .parameters import (
    MODEL_FILES,
    advanced,
    class_map,
    image,
    labels,
    model,
    number,
    region,
    switch,
    text,
    whole_number,
)
from .styles import Style, offer_classes, show_reasons


class Train(Command):
    """Learns your classes from outlined examples, and saves a model. Five to ten outlines of each class are a good
    start. The log gives the accuracy on outlines that were held out, and the classes that get confused.

    Every pixel will get one of your classes, so outline water, roads and roofs too. To map only one thing, outline all
    of it within a region, give that region, and name the rest.
    """

    title = "Train a model"
    numbers: ClassVar = {"held_out_accuracy": "Held-out accuracy"}

    def definitions(self) -> list[QgsProcessingParameterDefinition]:
        return [
            *image(),
            *labels("Examples"),
            number("RESOLUTION", "Pixel size in metres (--resolution)", most=100_000),
            advanced(text("BACKGROUND", "Name of unlabelled ground (--background)")),
            advanced(region("Fully outlined region (--region)")),
            QgsProcessingParameterFileDestination("OUTPUT", "Model", MODEL_FILES),
        ]


class Segment(Command):
    """Gives every pixel of an image a class. The log gives each class's hectares.

    Try a small extent first: its classes are those that a whole run gives. If you cancel, finished tiles are kept, and
    the same job goes on from them. For a mosaic in pieces, use a virtual raster of them.
    """

    title = "Segment an image"

    def definitions(self) -> list[QgsProcessingParameterDefinition]:
        return [
            *image(),
            model(),
            QgsProcessingParameterExtent("EXTENT", "Only this extent", optional=True),
            advanced(region("Only within these polygons (--region)")),
            advanced(text("SMOOTH", "Smoothing, such as edges:6 (--smooth)")),
            advanced(number("MIN_CONFIDENCE", "Least confidence (--min-confidence)", most=1)),
            advanced(switch("MATCH_RANGE", "Match the training scene's values (--match-range)")),
            QgsProcessingParameterRasterDestination("OUTPUT", "Classes"),
            QgsProcessingParameterRasterDestination("CONFIDENCE", "Confidence", optional=True, createByDefault=False),
        ]


class Suggest(Command):
    """Finds the places where one more example would help a model most. Outline what is really there, and train again.

    Give the examples that you have, so that their places are not suggested.
    """

    title = "Suggest where to label next"

    def definitions(self) -> list[QgsProcessingParameterDefinition]:
        return [
            *image(),
            model(),
            *labels("Examples so far", optional=True),
            whole_number("COUNT", "Number of places (--count)"),
            QgsProcessingParameterVectorDestination("OUTPUT", "Places to label"),
        ]

    def style(self, result: Values) -> Style:
        return show_reasons


class Polygons(Command):
    """Turns each patch of a class map into a polygon with its code, name and hectares. The log gives the totals.

    A patch below the minimum area (0.5ha, 200m2 or 50px) joins the neighbour with which it shares the longest border.
    Borders are simplified with no gaps or overlaps, and a tolerance of one or two pixels' width suits most maps.
    """

    title = "Turn a map into polygons"

    def definitions(self) -> list[QgsProcessingParameterDefinition]:
        return [
            class_map(),
            text("MIN_AREA", "Minimum area, such as 0.5ha (--min-area)"),
            number("SIMPLIFY", "Border tolerance in metres (--simplify)", most=100_000),
            QgsProcessingParameterVectorDestination("OUTPUT", "Polygons", QgsProcessing.SourceType.TypeVectorPolygon),
        ]


class Sample(Command):
    """Draws random check points from each class of a map.

    Save them to a file, and fill in the field "class" of every point without looking at the map. Then evaluate the map
    on them, with areas.
    """

    title = "Draw check points"

    def definitions(self) -> list[QgsProcessingParameterDefinition]:
        return [
            class_map(),
            whole_number("PER_CLASS", "Points in each class (--per-class)"),
            QgsProcessingParameterVectorDestination("OUTPUT", "Check points", QgsProcessing.SourceType.TypeVectorPoint),
        ]

    def style(self, result: Values) -> Style:
        return partial(offer_classes, [item["name"] for item in result["classes"]])


class Evaluate(Command):
    """Scores a class map against labels that training never saw, and writes a report with the confusion matrix.

    With random check points, it can also estimate each class's true area, with a 95% interval.
    """

    title = "Evaluate a map"
    numbers: ClassVar = {
        "accuracy": "Accuracy",
        "kappa": "Kappa",
        "mean_iou": "Mean IoU",
        "adjusted_accuracy": "Accuracy by area",
    }

    def definitions(self) -> list[QgsProcessingParameterDefinition]:
        return [
            class_map(),
            *labels("Check points or polygons"),
            switch("AREAS", "Estimate areas (--areas)"),
            advanced(text("BACKGROUND", "Class of unlabelled ground (--background)")),
            QgsProcessingParameterFileDestination("REPORT", "Report", "HTML files (*.html)", optional=True),
        ]


class Features(Command):
    """Computes texture features from the grey-level co-occurrence matrix (GLCM) of a window round each pixel, and
    writes one named band for each.
    """

    title = "Compute texture features"

    def definitions(self) -> list[QgsProcessingParameterDefinition]:
        return [
            *image(),
            text("SET", "Features, such as haralick (--set)"),
            whole_number("WINDOW", "Window side in pixels (--window)"),
            whole_number("LEVELS", "Grey levels (--levels)"),
            switch("AVERAGE", "Average the four angles (--average)"),
            advanced(whole_number("BAND", "Use this band alone (--band)")),
            advanced(whole_number("STEP", "Only every Nth row and column (--step)")),
            QgsProcessingParameterRasterDestination("OUTPUT", "Features"),
        ]


ALGORITHMS: list[type[Command]] = [Train, Segment, Suggest, Polygons, Sample, Evaluate, Features]
