"""Gives texseg a file for each QGIS layer, as the user sees that layer."""

from __future__ import annotations

import os
import re
import tempfile
from pathlib import Path
from typing import Any

from osgeo import gdal
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeatureRequest,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSource,
    QgsProcessingFeedback,
    QgsRasterLayer,
    QgsVectorFileWriter,
)

# How texseg refuses an image that GDAL may read. The group holds any options that the conversion needs.
CONVERTIBLE = re.compile(r"convert it with: gdal_translate (.*?)-of COG|: not an image: ")
TILED_TIFF = "-of GTiff -co TILED=YES -co COMPRESS=DEFLATE -co ZLEVEL=1 -co BIGTIFF=IF_SAFER -co NUM_THREADS=ALL_CPUS"


class Inputs:
    """The input files of one run. Those that have to be made go in `folder`."""

    def __init__(self, folder: str, context: QgsProcessingContext, feedback: QgsProcessingFeedback) -> None:
        self.folder, self.context, self.feedback = folder, context, feedback
        self.rasters: list[str] = []
        self.converted: set[str] = set()
        # For each file that was made, what the user calls it.
        self.names: dict[str, str] = {}

    def add_raster(self, layer: QgsRasterLayer) -> None:
        if layer.providerType() != "gdal":
            raise QgsProcessingException(
                f"{layer.name()} is a {layer.providerType()} layer, whose pixels texseg cannot read. "
                "Save the part that you need as a GeoTIFF, with Export > Save As."
            )
        path = layer.source()
        # A source that is no file is a URL, a member of an archive or a table in a database.
        path = os.path.abspath(path) if os.path.isfile(path) else self._convert(path, "")
        if layer.crs().isValid() and layer.crs() != layer.dataProvider().crs():
            # The user assigned this projection in QGIS, so the file does not know of it.
            path = self._translate(path, ".vrt", ["-of", "VRT", "-a_srs", layer.crs().toWkt()])
        self.rasters.append(path)

    def convert_refused(self, message: str) -> bool:
        """Converts the raster that texseg refused with this message. Returns whether that is worth another try."""
        advice = CONVERTIBLE.search(message)
        for index, path in enumerate(self.rasters):
            if advice and message.startswith(f"{path}: ") and path not in self.converted:
                self.rasters[index] = self._convert(path, advice[1] or "")
                return True
        return False

    def export(self, source: QgsProcessingFeatureSource, style: str, image_crs: QgsCoordinateReferenceSystem) -> Path:
        """Writes features to a GeoPackage, so that selections, filters, unsaved edits and every format work alike.

        QGIS reprojects them to the image's system, since it may know a better datum shift than texseg does.
        """
        path = Path(tempfile.mkdtemp(dir=self.folder), "features.gpkg")
        self.names[str(path)] = source.sourceName()
        # texseg takes the classes' colours from the style.
        path.with_suffix(".qml").write_text(style, encoding="utf-8")
        crs, transforms = source.sourceCrs(), self.context.transformContext()
        request = QgsFeatureRequest()
        if crs.isValid() and image_crs.isValid():
            crs = image_crs
            request.setDestinationCrs(crs, transforms)
        options = QgsVectorFileWriter.SaveVectorOptions()
        options.driverName = "GPKG"
        # The layer's own "fid" may repeat, as it does after a merge, so it cannot be the key.
        options.layerOptions = ["FID=texseg_fid", "SPATIAL_INDEX=NO"]
        writer = QgsVectorFileWriter.create(str(path), source.fields(), source.wkbType(), crs, transforms, options)
        # An outline that crosses itself is still a good example, but Processing would stop at it.
        features = source.getFeatures(request, QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks)
        written = not writer.errorMessage() and all(map(writer.addFeature, features))
        problem = writer.errorMessage()
        # Only its destructor closes the file.
        del writer
        if not written:
            raise QgsProcessingException(f"{source.sourceName()} could not be saved for texseg: {problem}")
        return path

    def in_users_terms(self, message: str) -> str:
        """The message with each file that was made replaced by the layer or file that it came from."""
        for path, name in self.names.items():
            message = message.replace(path, name)
        return message

    def _convert(self, source: str, options: str) -> str:
        self.feedback.setProgressText("Converting the image with GDAL")
        path = self._translate(source, ".tif", f"{options} {TILED_TIFF}".split())
        self.converted.add(path)
        return path

    def _translate(self, source: str, suffix: str, options: list[str]) -> str:
        # The copy keeps the file's name, since a model knows the bands of a stack by their files' names.
        stem = re.sub(r"[^\w.-]", "_", Path(source.split("?")[0]).stem)
        path = str(Path(tempfile.mkdtemp(dir=self.folder), stem + suffix))
        self.names[path] = self.in_users_terms(source)

        def report(fraction: float, *_: Any) -> bool:
            self.feedback.setProgress(100 * fraction)
            return not self.feedback.isCanceled()

        # GDAL returns None or raises, depending on a setting that all plug-ins share.
        try:
            problem = None if gdal.Translate(path, source, options=options, callback=report) else gdal.GetLastErrorMsg()
        except (RuntimeError, TypeError, ValueError) as error:
            problem = gdal.GetLastErrorMsg() or str(error)
        if problem is not None and not self.feedback.isCanceled():
            raise QgsProcessingException(f"GDAL could not convert {self.names[path]}: {problem}")
        return path
