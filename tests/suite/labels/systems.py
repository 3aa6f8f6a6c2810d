"""Prints PROJ's answers for coordinate systems: for the EPSG codes given, or for every current projected system.

Each line is one JSON object: a place in WGS 84, the same place in the system, and the ways that files spell the system.
"""

import contextlib
import io
import json
import math
import re
import sys
import warnings

import pyproj
import rasterio
from PIL import Image
from pyproj.enums import PJType


def geotiff_keys(text: str) -> list[object]:
    """The three tags in which GDAL states a system."""
    with rasterio.MemoryFile() as file:
        file.open("GTiff", 1, 1, 1, text, rasterio.Affine.scale(2, -2), "uint8").close()
        tags = Image.open(io.BytesIO(file.read())).tag_v2
    doubles = tags.get(34736, ())
    return [tags[34735], doubles if isinstance(doubles, tuple) else [doubles], tags.get(34737, "")]


def spellings(crs: pyproj.CRS) -> dict[str, object]:
    """Those that PROJ can write for it. All but the first three hide its code and its name."""
    found: dict[str, object] = {"code": ":".join(crs.to_authority())}
    with contextlib.suppress(pyproj.exceptions.CRSError):
        found["Esri WKT"] = crs.to_wkt("WKT1_ESRI")
    found["WKT2"] = crs.to_wkt("WKT2_2019")
    with contextlib.suppress(pyproj.exceptions.CRSError):
        found["OGC WKT"] = crs.to_wkt("WKT1_GDAL")
    for dialect in list(found)[1:]:
        text = re.sub(r",(ID|AUTHORITY)\[[^]]*\]", "", str(found[dialect]))
        found[f"unnamed {dialect}"] = re.sub(r'^(\w+)\["[^"]*"', r'\1["site"', text)
    with contextlib.suppress(rasterio.errors.CRSError, KeyError):
        found["GeoTIFF keys by parameters"] = geotiff_keys(str(found["unnamed WKT2"]))
    return found


def describe(code: str) -> dict[str, object]:
    crs = pyproj.CRS(code if ":" in code else f"EPSG:{code}")
    west, south, east, north = crs.area_of_use.bounds
    lon, lat = (west + 0.55 * ((east - west) % 360 or 360) + 180) % 360 - 180, 0.4 * south + 0.6 * north
    described = {"code": code, "degrees": [lon, lat], "spellings": spellings(crs)}
    with contextlib.suppress(pyproj.exceptions.ProjError):
        project = pyproj.Transformer.from_crs(4326, crs, always_xy=True)
        x, y = project.transform(lon, lat, errcheck=True)
        metres = crs.axis_info[0].unit_conversion_factor * (6.37e6 if crs.is_geographic else 1)
        side = 100 / metres
        corners = project.transform([x, x + side, x + side, x], [y, y, y - side, y - side], direction="INVERSE")
        area = abs(pyproj.Geod(ellps="WGS84").polygon_area_perimeter(*corners)[0])
        described["place"] = {
            "point": [x, y],
            "metres": metres,
            "side": side,
            "area": area if math.isfinite(area) else 0,
        }
    return described


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with rasterio.Env():
        for code in sys.argv[1:] or sorted(pyproj.database.get_codes("EPSG", PJType.PROJECTED_CRS), key=int):
            print(json.dumps(describe(code)))
