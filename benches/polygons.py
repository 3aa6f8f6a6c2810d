"""Times `texseg polygons` against gdal_sieve and gdal_polygonize, and prints a table.

    python benches/polygons.py FOLDER [--texseg PROGRAM] [--large]

The maps are made in FOLDER, and are used again if they are there. GDAL's two scripts must be on the PATH.
"""

import argparse
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from mosaic import GRID
from numpy.typing import NDArray
from peers.measuring import Cost, run_program
from PIL import Image

SIDE = 8192


def patches(shares: list[float]) -> NDArray[Any]:
    """Rounded patches, from the greatest of some smooth random fields. A larger share makes its class commoner."""
    random = np.random.default_rng(0)
    best, codes = np.full((SIDE, SIDE), -np.inf, np.float32), np.zeros((SIDE, SIDE), np.uint8)
    for code, share in enumerate(shares, 1):
        coarse = Image.fromarray(random.standard_normal((SIDE // 34, SIDE // 34), np.float32) + np.float32(share))
        field = np.asarray(coarse.resize((SIDE, SIDE), Image.Resampling.BICUBIC))
        np.putmask(codes, field > best, code)
        np.maximum(best, field, out=best)
    return codes


def write(path: Path, shares: list[float], repeats: int) -> None:
    """A map of `repeats` copies of the patches each way."""
    codes, side = patches(shares), SIDE * repeats
    profile = {"dtype": "uint8", "nodata": 255, "tiled": True, "compress": "deflate", "zlevel": 1, **GRID}
    with rasterio.open(path, "w", "GTiff", side, side, 1, **profile) as raster:
        for row, column in np.ndindex(repeats, repeats):
            window = ((row * SIDE, (row + 1) * SIDE), (column * SIDE, (column + 1) * SIDE))
            raster.write(codes, 1, window=window)


def report(name: str, program: str, cost: Cost, layer: Path) -> None:
    """Prints a row of the table, and removes the layer."""
    with closing(sqlite3.connect(layer)) as database:
        (table,) = database.execute("SELECT table_name FROM gpkg_geometry_columns").fetchone()
        (count,) = database.execute(f'SELECT count(*) FROM "{table}"').fetchone()
    print(f"| {name} | {program} | {count:,} | {cost.cpu_s:.2f} | {cost.peak_kib / 1024:.0f} |", flush=True)
    layer.unlink()


def main() -> None:
    """Runs the jobs that the command line asks for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--texseg", default="target/release/texseg")
    parser.add_argument("--large", action="store_true", help="also time texseg on maps of 32768 pixels a side")
    arguments = parser.parse_args()
    folder, layer = arguments.folder, arguments.folder / "polygons.gpkg"
    folder.mkdir(exist_ok=True)
    maps: list[tuple[str, list[float], int]] = [("8192²", [0] * 5, 1)]
    if arguments.large:
        maps += [("32768²", [0] * 5, 4), ("32768², one class around all others", [1.5, 0, 0], 4)]
    print("| Map | Program | Polygons | CPU seconds | Peak MiB |\n|---|---|--:|--:|--:|")
    for index, (name, shares, repeats) in enumerate(maps):
        path, sieved = folder / f"map{index}.tif", folder / "sieved.tif"
        if not path.exists():
            write(path, shares, repeats)
        job = [arguments.texseg, "polygons", path, "-o", layer, "--min-area", "50px"]
        report(name, "texseg", run_program(*job), layer)
        if repeats == 1:
            report(name, "texseg, with `--simplify 1`", run_program(*job, "--simplify", 1), layer)
            cost = run_program("gdal_sieve.py", "-q", "-st", 50, path, sieved)
            cost += run_program("gdal_polygonize.py", "-q", sieved, "-f", "GPKG", layer)
            report(name, "`gdal_sieve`, `gdal_polygonize`", cost, layer)
            sieved.unlink()


if __name__ == "__main__":
    main()
