"""Checks `texseg polygons` against GEOS, GDAL and PROJ. Usage: polygons.py TEXSEG, in an empty folder."""

import json
import sqlite3
import subprocess
import sys
import warnings
from contextlib import closing

import geopandas
import numpy as np
import pyproj
import rasterio
import rasterio.features
import shapely
from rasterio import Affine

warnings.simplefilter("ignore")
UTM, GRID = "EPSG:32633", Affine(2, 0, 500000, 0, -2, 5000000)
NODATA = 99
random = np.random.default_rng(0)


def polygons(codes, *flags, output="out.gpkg", crs=UTM, grid=GRID):
    with rasterio.open("map.tif", "w", "GTiff", *codes.shape[::-1], 1, crs, grid, codes.dtype, NODATA) as file:
        file.write(codes, 1)
    line = [sys.argv[1], "polygons", "map.tif", "-o", output, "--overwrite", "--json", *map(str, flags)]
    summary = json.loads(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)
    layer = geopandas.read_file(output, layer=0)
    assert len(layer) == summary["polygons"]
    assert layer.is_valid.all(), set(shapely.is_valid_reason(layer.geometry.values))
    assert layer.exterior.is_ccw.all()
    return layer


def blobs(height, width, classes, blur):
    """Patches of about `blur` pixels across. The last class is nodata, if there are more than two."""
    waves = np.fft.fftfreq(height)[:, None] ** 2 + np.fft.fftfreq(width) ** 2
    fields = np.fft.ifft2(np.fft.fft2(random.normal(size=(classes, height, width))) * np.exp(-waves * blur**2 * 4))
    codes = fields.real.argmax(axis=0).astype("u1")
    return np.where((codes == classes - 1) & (classes > 2), NODATA, codes).astype("u1")


def check_exact(codes, crs=UTM, grid=GRID, **keywords):
    """The polygons are GDAL's patches, and rasterize back to the very map."""
    layer = polygons(codes, crs=crs, grid=grid, **keywords)
    assert len(layer) == len(list(rasterio.features.shapes(codes.astype("i4"), codes != NODATA)))
    shapes = zip((layer.to_crs(crs) if crs else layer).geometry, layer.code, strict=True)
    assert (rasterio.features.rasterize(shapes, codes.shape, NODATA, transform=grid, dtype="i4") == codes).all()
    return layer


def check_simplified(codes, metres, grid=GRID):
    """The same patches tile the same ground, and no border has moved further than was allowed."""
    exact, layer = polygons(codes, grid=grid), polygons(codes, "--simplify", metres, grid=grid)
    assert list(exact.code) == list(layer.code)
    assert (exact.count_interior_rings() == layer.count_interior_rings()).all()
    assert shapely.coverage_is_valid(layer.geometry.values)
    assert exact.boundary.hausdorff_distance(layer.boundary).max() <= metres * 1.001
    assert np.allclose(layer.hectares * 1e4 * 0.9996**2, layer.area, rtol=1e-4)
    if NODATA not in codes:
        assert np.isclose(layer.area.sum(), exact.area.sum(), rtol=1e-9)
    return layer.count_coordinates().sum() / exact.count_coordinates().sum()


for blur, classes in [(0, 2), (0, 4), (1, 2), (2, 3), (4, 2), (4, 5)]:
    codes = blobs(70, 90, classes, blur)
    check_exact(codes)
    for metres in (1.5, 4, 100):
        check_simplified(codes, metres)
check_simplified(blobs(70, 90, 2, 2), 5, grid=Affine(1, 0, 500000, 0, -4, 5000000))
assert check_simplified(blobs(200, 200, 4, 12), 3) < 0.25
for shape in [(1, 1), (1, 9), (9, 1)]:
    check_exact(blobs(*shape, 2, 0))
assert polygons(np.full((5, 5), NODATA, "u1")).empty

# A wide map is simplified in bands of 256 rows, and read in several pieces.
wide = np.zeros((300, 17000), "u1")
wide[200:, 2000:2100] = blobs(100, 100, 2, 2)
check_exact(wide), check_simplified(wide, 6)

# Other grids, types and formats.
codes = blobs(60, 300, 4, 6)
codes[:3] = 1
check_exact(codes, output="out.geojson")
assert shapely.coverage_is_valid(polygons(codes, "--simplify", 9, output="out.geojson").geometry.values)
check_exact(codes, grid=GRID * Affine.rotation(30) * Affine.scale(1, -1))
check_exact(codes, crs=None, grid=Affine.identity())
check_exact(np.where(codes == NODATA, NODATA, codes.astype("i4") * 70000 - 5))
check_exact(codes.astype("f4"))

# Hectares are on the ground, where a pixel at the top is a third of one at the bottom.
layer = check_exact(codes.T, crs="EPSG:4326", grid=Affine(0.2, 0, 10, 0, -0.2, 70))
true = [pyproj.Geod(ellps="WGS84").geometry_area_perimeter(own)[0] for own in layer.segmentize(0.05)]
assert np.allclose(layer.hectares * 1e4, true, rtol=1e-3)
whole = np.where(codes.T == NODATA, 0, codes.T)
assert (
    polygons(whole, "--min-area", "9e5ha", crs="EPSG:4326", grid=Affine(0.2, 0, 10, 0, -0.2, 70)).hectares.min() >= 9e5
)

# A polygon with this many holes goes to SQLite in parts.
holed = np.zeros((260, 260), "u1")
holed[1:-1:2, 1:-1:2] = NODATA
assert check_exact(holed).count_interior_rings().sum() == 129**2

# The spatial index finds what a scan finds, and still does after GDAL has added a feature.
layer, box = polygons(codes), (500100, 4999900, 500200, 4999950)
assert len(geopandas.read_file("out.gpkg", layer=0, bbox=box)) == layer.intersects(shapely.box(*box)).sum()
assert list(layer.columns) == ["code", "name", "hectares", "geometry"]
layer[:1].to_file("out.gpkg", layer="out", mode="a")
with closing(sqlite3.connect("out.gpkg")) as database:
    assert database.execute("SELECT count(*) FROM rtree_out_geom").fetchone() == (len(layer) + 1,)
    assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
