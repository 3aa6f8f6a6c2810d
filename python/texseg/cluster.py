"""Segments one image, file to file, on dask.distributed. All workers must see the same paths.

Each worker reads its own windows and writes its own pieces, in OUT.pieces. They end as a VRT if OUT ends in .vrt, and
otherwise as one Cloud Optimized GeoTIFF. A rerun does only the pieces that are missing.
"""

import argparse
import hashlib
import json
import os
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import dask
from distributed import Client, KilledWorker, as_completed

from . import _dask, _native, _results
from ._inputs import Grid, Job, Window, several
from ._keywords import Path as AnyPath
from ._keywords import Segmenting, to_json
from ._model import Model
from ._vrt import vrt

# The side of a piece: seconds of work, and little of it on the halo.
PIECE = 8192
BLOCK = 256
RETRIES = 2


def windows(height: int, width: int, side: int) -> list[Window]:
    """The pieces of a grid."""
    corners = [(top, left) for top in range(0, height, side) for left in range(0, width, side)]
    return [(top, left, min(side, height - top), min(side, width - left)) for top, left in corners]


def _count(job: Job, window: Window) -> str:
    return _native.census(replace(job, window=window))


def _write_piece(job: Job, window: Window, path: Path) -> None:
    # A retry may find that the first try got further than the scheduler knew.
    if not path.exists():
        # A worker runs one piece for each of its threads, so a piece takes only one unless more were asked for.
        job = replace(job, window=window, resources=to_json({"threads": 1, **json.loads(job.resources)}))
        _native.map_files(job, path, [None] * 3, False, True)


def _clear(folder: Path) -> None:
    """Removes what this module writes in a folder of pieces, and nothing else."""
    for path in folder.iterdir():
        if re.fullmatch(r"job\.json|\d+_\d+\.tif(\.aux\.xml|\.texseg-part)?", path.name):
            (shutil.rmtree if path.is_dir() else os.remove)(path)


def _claim(output: Path, folder: Path, job: Job, grid: Grid, side: int, overwrite: bool) -> None:
    """Makes the folder of pieces, or checks that the one there is of the same job."""
    if output.exists() and any(output.samefile(file) for file in grid.files):
        raise ValueError(f"{output}: is an input, which is never replaced")
    stats = [(Path(file).name, os.stat(file).st_size, os.stat(file).st_mtime_ns) for file in grid.files]
    model = hashlib.sha256(job.owner._native.json().encode()).hexdigest()
    description = json.dumps([stats, model, job.keywords, job.image.nodata, side])
    record = folder / "job.json"
    is_same = record.exists() and record.read_text() == description
    # A VRT is only a list of its pieces, so running the same job again mends it and loses nothing.
    if output.exists() and not overwrite and not (is_same and output.suffix.lower() == ".vrt"):
        raise ValueError(f"{output}: already exists; add --overwrite to replace it")
    if not is_same:
        if folder.exists() and any(folder.iterdir()) and not overwrite:
            raise ValueError(
                f"{folder}: its pieces are of another image, model or options; add --overwrite to start again"
            )
        folder.mkdir(exist_ok=True)
        _clear(folder)
        record.write_text(description)


def segment(
    client: Client,
    image: AnyPath | list[AnyPath],
    model: Model,
    output: AnyPath,
    *,
    piece: int = PIECE,
    overwrite: bool = False,
    quiet: bool = True,
    **keywords: Unpack[Segmenting],
) -> dict[str, Any]:
    """Runs the job on `client`'s workers, and returns how many pieces there are and how many this run wrote."""
    if piece <= 0 or piece % BLOCK:
        raise ValueError(f"--piece must be a multiple of {BLOCK}, not {piece}")
    if keywords.get("region") is not None:
        raise ValueError("a cluster segments whole images; for a region, use the model's own segment")
    output = Path(output).absolute()
    folder, is_vrt = output.with_name(output.name + ".pieces"), output.suffix.lower() == ".vrt"
    job = _results.job(model, [os.path.abspath(path) for path in several(image)], keywords)
    grid = job.grid()
    if is_vrt and grid.needs_geotiff:
        raise ValueError(f"{output}: a VRT cannot state this image's projection or control points; write a .tif")
    _claim(output, folder, job, grid, piece, overwrite)
    pieces = {folder / f"{window[0]}_{window[1]}.tif": window for window in windows(grid.height, grid.width, piece)}
    missing = {path: window for path, window in pieces.items() if not path.exists()}

    shared = dask.delayed(job, traverse=False)
    if grid.awaits_census and missing:
        shared = _dask.with_census(job, [dask.delayed(_count)(shared, window) for window in pieces.values()])
    tasks = [dask.delayed(_write_piece)(shared, window, path) for path, window in missing.items()]
    for done, future in enumerate(as_completed(client.compute(tasks, retries=RETRIES)), 1):
        future.result()
        if not quiet:
            print(f"{done} of {len(tasks)} pieces", end="\n" if done == len(tasks) else "\r", file=sys.stderr)

    if is_vrt:
        (folder / "whole.vrt").write_bytes(vrt(output, grid, model, pieces))
        os.replace(folder / "whole.vrt", output)
        for suffix in (".aux.xml", ".ovr"):
            output.with_name(output.name + suffix).unlink(missing_ok=True)
    else:
        _native.join(job, [(path, top, left) for path, (top, left, *_) in pieces.items()], output, overwrite)
        _clear(folder)
        if not any(folder.iterdir()):
            folder.rmdir()
    return {"output": str(output), "pieces": len(pieces), "written": len(missing)}


def main() -> None:
    """Runs the job that the process's arguments spell."""
    parser = argparse.ArgumentParser(prog="python -m texseg.cluster", description=__doc__)
    parser.add_argument("image", nargs="+", metavar="IMAGE", help="several aligned files are one mosaic")
    parser.add_argument("--model", "-m", required=True)
    parser.add_argument("--output", "-o", required=True, metavar="OUT", help="a .tif or a .vrt")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="without it, a cluster starts on this machine")
    parser.add_argument("--piece", type=int, default=PIECE, metavar="PIXELS", help="the side of a piece")
    for switch in ("overwrite", "json", "quiet"):
        parser.add_argument(f"--{switch}", action="store_true")
    types = {"smooth": str, "min-confidence": float, "resolution": str, "device": str, "threads": int, "memory": str}
    for flag, kind in types.items():
        parser.add_argument(f"--{flag}", type=kind, help="as for texseg segment, on each piece")
    parser.add_argument("--nodata", type=float)
    keywords = vars(parser.parse_args())
    address, image, path, output, as_json = map(keywords.pop, ("scheduler", "image", "model", "output", "json"))
    keywords["quiet"] |= not sys.stderr.isatty()
    # Pieces run without the GIL, so one process with a thread for each core is the quickest to start.
    local = {"host": "127.0.0.1", "dashboard_address": None, "processes": False, "protocol": "tcp://"}
    try:
        model = Model.load(path)
        if Path(output).exists() and Path(output).samefile(path):
            raise ValueError(f"{output}: is an input, which is never replaced")
        with Client(address) if address else Client(**local) as client:
            done = segment(client, image, model, output, **keywords)
    except (ValueError, OSError, RuntimeError, KilledWorker, KeyboardInterrupt) as error:
        sys.exit(f"error: {str(error) or 'interrupted'}")
    print(
        json.dumps(done) if as_json else f"Wrote {output}: {done['written']} of its {done['pieces']} pieces in this run"
    )


if __name__ == "__main__":
    main()
