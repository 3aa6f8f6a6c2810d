"""A VRT over the pieces of a class map."""

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ._job import Grid, Window
from ._model import Model

# GDAL's colour tables and category names are indexed by code, from 0.
LARGEST_INDEX = 65_535


def vrt(path: Path, grid: Grid, model: Model, pieces: dict[Path, Window]) -> str:
    """The contents of the VRT at `path`. Each piece has its first row and column in the whole, and its size."""
    root = Element("VRTDataset", rasterXSize=str(grid.width), rasterYSize=str(grid.height))
    if grid.crs:
        SubElement(root, "SRS").text = grid.crs
    if grid.transform:
        SubElement(root, "GeoTransform").text = ", ".join(map(repr, grid.transform))
    kind = model.dtype.name.replace("uint8", "Byte").replace("int", "Int").replace("u", "U")
    band = SubElement(root, "VRTRasterBand", dataType=kind, band="1")
    SubElement(band, "NoDataValue").text = str(model.nodata)
    items = SubElement(band, "Metadata")
    for own in model.classes:
        SubElement(items, "MDI", key=f"CLASS_{own.code}").text = own.name
    by_code = {own.code: own for own in model.classes}
    if min(by_code) >= 0 and max(by_code) <= LARGEST_INDEX:
        SubElement(band, "ColorInterp").text = "Palette"
        names, colours = SubElement(band, "CategoryNames"), SubElement(band, "ColorTable")
        for entry in map(by_code.get, range(max(by_code) + 1)):
            SubElement(names, "Category").text = entry.name if entry else ""
            colour = (*entry.colour, 255) if entry else (0, 0, 0, 0)
            SubElement(colours, "Entry", {f"c{index}": str(value) for index, value in enumerate(colour, 1)})
    for piece, (top, left, height, width) in pieces.items():
        source = SubElement(band, "SimpleSource")
        SubElement(source, "SourceFilename", relativeToVRT="1").text = piece.relative_to(path.parent).as_posix()
        SubElement(source, "SourceBand").text = "1"
        SubElement(source, "SrcRect", xOff="0", yOff="0", xSize=str(width), ySize=str(height))
        SubElement(source, "DstRect", xOff=str(left), yOff=str(top), xSize=str(width), ySize=str(height))
    indent(root)
    return tostring(root, "unicode")
