"""Orfeo ToolBox and GRASS.

OTB: HaralickTextureExtraction ("simple": 8 features) once for each direction, then a random forest.
GRASS: r.texture, 8 features averaged over the directions. Import, export and its empty border are not counted.
"""

from __future__ import annotations

import json
from pathlib import Path

import rasterio
import rasterio.features

from .measuring import Cost, Result, run_program
from .task import (
    EPSG,
    GREYS_PER_LEVEL,
    LEVELS,
    SAMPLES_PER_CLASS,
    TRANSFORM,
    TREE_DEPTH,
    TREES,
    Bytes,
    Task,
    read_band,
    write_band,
)


def otb(application: str, options: dict[str, object]) -> Cost:
    arguments: list[object] = []
    for key, value in options.items():
        arguments += [f"-{key}", *(value if isinstance(value, list) else [value])]
    return run_program(f"otbcli_{application}", *arguments, "-progress", "false")


def write_polygons(path: Path, labels: Bytes) -> None:
    shapes = rasterio.features.shapes(labels, mask=labels > 0, transform=TRANSFORM)
    collection = {
        "type": "FeatureCollection",
        "crs": {"type": "name", "properties": {"name": f"EPSG:{EPSG}"}},
        "features": [
            {"type": "Feature", "geometry": shape, "properties": {"label": int(label)}} for shape, label in shapes
        ],
    }
    path.write_text(json.dumps(collection))


def time_otb(task: Task) -> Result:
    radius = task.window // 2
    features, parts = Cost(), []
    for dx, dy in ((1, 0), (0, 1), (1, 1), (1, -1)):
        parts.append(task.folder / f"haralick_{dx}_{dy}.tif")
        features += otb("HaralickTextureExtraction", {
            "in": task.image, "out": parts[-1], "texture": "simple",
            "parameters.xrad": radius, "parameters.yrad": radius,
            "parameters.xoff": dx, "parameters.yoff": dy, "parameters.nbbin": LEVELS,
        })  # fmt: skip

    stack, statistics = task.folder / "stack.tif", task.folder / "statistics.xml"
    polygons = task.folder / "labels.geojson"
    features += otb("ConcatenateImages", {"il": parts, "out": stack})
    otb("ComputeImagesStatistics", {"il": stack, "out.xml": statistics})
    write_polygons(polygons, task.labels)

    model, output = task.folder / "forest.model", task.folder / "classes.tif"
    otb("TrainImagesClassifier", {
        "io.il": stack, "io.vd": polygons, "io.imstat": statistics, "io.out": model,
        "sample.vfn": "label", "sample.mt": SAMPLES_PER_CLASS, "rand": 0, "classifier": "rf",
        "classifier.rf.nbtrees": TREES, "classifier.rf.max": TREE_DEPTH, "classifier.rf.acc": 0,
    })  # fmt: skip
    classify = otb("ImageClassifier", {"in": stack, "imstat": statistics, "model": model, "out": [output, "uint8"]})
    return Result(task.labels.size, features + classify)


def time_grass(task: Task) -> Result:
    quantised, project = task.folder / "quantised.tif", task.folder / "project"
    write_band(quantised, read_band(task.image) // GREYS_PER_LEVEL)
    run_program("grass", "-c", quantised, "-e", project)
    session = ("grass", project / "PERMANENT", "--exec")
    run_program(*session, "r.in.gdal", f"input={quantised}", "output=grey")
    cost = run_program(
        *session, "r.texture", "input=grey", "output=texture", f"size={task.odd_window}",
        "distance=1", "method=asm,contrast,corr,var,idm,sa,entr,dv",
    )  # fmt: skip
    height, width = (side - task.odd_window + 1 for side in task.labels.shape)
    return Result(height * width, cost)
