#!/usr/bin/env python3
"""Check the table in docs/features.md by running GRASS's r.texture and Orfeo ToolBox beside `texseg features`.

    python tools/check_features.py target/release/texseg

It needs numpy and rasterio, with `grass` and `otbcli_HaralickTextureExtraction` on the PATH. It fails if a measure that
should follow from ours does not, or if one that is said to differ equals ours.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray

Plane = NDArray[np.float64]
Features = dict[str, Plane]

SIDE, WINDOW, LEVELS = 48, 9, 8
TOLERANCE = 1e-4
BIT = np.log(2)


@dataclass(frozen=True)
class Claim:
    """How one of a peer's measures comes from our statistics, or which of them it is not."""

    measure: str
    formula: Callable[[Features], Plane]
    holds: bool = True


def same(measure: str, statistic: str, unit: float = 1.0) -> Claim:
    return Claim(measure, lambda ours: ours[statistic] / unit)


def differs(measure: str, statistic: str, unit: float = 1.0) -> Claim:
    return Claim(measure, lambda ours: ours[statistic] / unit, holds=False)


GRASS = [
    same("ASM", "energy"),
    same("Contr", "inertia"),
    same("Corr", "correlation"),
    same("Var", "variance"),
    same("IDM", "homogeneity"),
    differs("SA", "sum-average"),
    differs("SV", "sum-variance"),
    same("SE", "sum-entropy", BIT),
    same("Entr", "entropy", BIT),
    differs("DV", "difference-variance"),
    same("DE", "difference-entropy", BIT),
    same("MOC-1", "imc1"),
    Claim("MOC-2", lambda ours: np.sqrt(1 - (1 - ours["imc2"] ** 2) ** (1 / BIT))),
]

# In the order of their bands.
OTB = {
    "simple": [
        same("Energy", "energy"),
        same("Entropy", "entropy", BIT),
        Claim("Correlation", lambda ours: ours["correlation"] / ours["variance"]),
        same("Inverse Difference Moment", "homogeneity"),
        same("Inertia", "inertia"),
        same("Cluster Shade", "cluster-shade"),
        same("Cluster Prominence", "cluster-prominence"),
        differs("Haralick Correlation", "correlation"),
    ],
    "advanced": [
        same("Mean", "mean"),
        same("Variance", "variance"),
        differs("Dissimilarity", "dissimilarity"),
        differs("Sum Average", "sum-average"),
        differs("Sum Variance", "sum-variance"),
        differs("Sum Entropy", "sum-entropy", BIT),
        differs("Difference of Entropies", "difference-entropy", BIT),
        differs("Difference of Variances", "difference-variance"),
        differs("IC1", "imc1"),
        differs("IC2", "imc2"),
    ],
}

# Each angle's offset in columns and rows, and how many rows lower OTB has our pixel's window.
OTB_OFFSETS = {0: (1, 0, 0), 45: (1, -1, 1), 90: (0, 1, 0), 135: (1, 1, 0)}


def run(*command: object) -> None:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")


def write_image(path: Path, greys_per_level: int) -> Path:
    """Stripes and noise, such that every window holds every level."""
    random, (rows, cols) = np.random.default_rng(0), np.indices((SIDE, SIDE))
    levels = (rows + cols // 2 + random.integers(0, 3, rows.shape)) % LEVELS
    greys = levels * greys_per_level + random.integers(0, greys_per_level, rows.shape)
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(1, 0, 500_000, 0, -1, 4_000_000)}
    with rasterio.open(path, "w", "GTiff", SIDE, SIDE, 1, dtype="uint8", **place) as raster:
        raster.write(greys.astype(np.uint8), 1)
    return path


def read_inside(path: Path, lower: int = 0) -> list[Plane]:
    """The bands away from the borders, which each program treats in its own way."""
    with rasterio.open(path) as raster:
        return list(raster.read().astype(np.float64)[:, WINDOW + lower : lower - WINDOW, WINDOW:-WINDOW])


def run_texseg(texseg: Path, image: Path, *flags: str) -> Callable[[str], Features]:
    """Gives the statistics whose bands' names end in a suffix."""
    output = image.with_name("ours.tif")
    texture = ["--levels", LEVELS, "--window", WINDOW, "--set", "haralick,mean"]
    run(texseg, "features", image, "-o", output, "--overwrite", *texture, *flags)
    with rasterio.open(output) as raster:
        bands = dict(zip(raster.descriptions, read_inside(output), strict=True))
    return lambda suffix: {name.removesuffix(suffix): band for name, band in bands.items() if name.endswith(suffix)}


def against_grass(texseg: Path, image: Path) -> Iterator[tuple[str, Claim, Features, Plane]]:
    project, output = image.with_name("project"), image.with_name("grass.tif")
    session = ("grass", project / "PERMANENT", "--exec")
    run("grass", "-c", image, "-e", project)
    run(*session, "r.in.gdal", f"input={image}", "output=levels")
    run(*session, "r.texture", "-a", "input=levels", "output=mean", f"size={WINDOW}")
    run(*session, "r.texture", "-as", "input=levels", "output=each", f"size={WINDOW}", "distance=2")
    angles = run_texseg(texseg, image, "--quantize=none", "--distances=2")
    ours = {f"each_{{}}_{angle}": angles(f"_d2_a{angle}") for angle in OTB_OFFSETS}
    ours["mean_{}"] = run_texseg(texseg, image, "--quantize=none", "--average")("_d1")
    # The mean of a function is not the function of the mean.
    maps = [(name, claim) for name in ours for claim in GRASS if (name, claim.measure) != ("mean_{}", "MOC-2")]
    run(*session, "i.group", "group=all", "input=" + ",".join(name.format(claim.measure) for name, claim in maps))
    run(*session, "r.out.gdal", "-cf", "input=all", f"output={output}", "type=Float32")
    for (name, claim), theirs in zip(maps, read_inside(output), strict=True):
        yield "GRASS", claim, ours[name], theirs


def against_otb(texseg: Path, image: Path) -> Iterator[tuple[str, Claim, Features, Plane]]:
    ours = run_texseg(texseg, image, "--pairs=anchored", "--quantize=linear", "--range=0,256")
    output = image.with_name("otb.tif")
    for texture, claims in OTB.items():
        for angle, (right, down, lower) in OTB_OFFSETS.items():
            radius = WINDOW // 2
            settings = {"xrad": radius, "yrad": radius, "xoff": right, "yoff": down, "max": 255, "nbbin": LEVELS}
            flags = [word for key, value in settings.items() for word in (f"-parameters.{key}", value)]
            run("otbcli_HaralickTextureExtraction", "-in", image, "-out", output, "-texture", texture, *flags)
            for claim, theirs in zip(claims, read_inside(output, lower), strict=True):
                yield "OTB", claim, ours(f"_d1_a{angle}"), theirs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("texseg", type=Path)
    texseg = parser.parse_args().texseg
    gaps: dict[tuple[str, Claim], float] = {}
    with tempfile.TemporaryDirectory() as folder:
        levels = write_image(Path(folder, "levels.tif"), 1)
        greys = write_image(Path(folder, "greys.tif"), 256 // LEVELS)
        for peer, claim, ours, theirs in [*against_grass(texseg, levels), *against_otb(texseg, greys)]:
            gap = np.abs(claim.formula(ours) - theirs) / np.maximum(np.abs(theirs), 1)
            gaps[peer, claim] = max(gaps.get((peer, claim), 0.0), float(np.nan_to_num(gap, nan=np.inf).max()))
    wrong = [key for key, gap in gaps.items() if (gap < TOLERANCE) != key[1].holds]
    for (peer, claim), gap in gaps.items():
        verdict = "WRONG" if (peer, claim) in wrong else "agrees" if claim.holds else "differs, as documented"
        print(f"{peer:6}{claim.measure:28}{gap:9.1e}  {verdict}")
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
