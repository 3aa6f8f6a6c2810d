"""Segments one image, file to file, on dask.distributed. All workers must see the same paths.

Each worker reads its own windows and writes its own pieces, in OUT.pieces. They end as a VRT if OUT ends in .vrt, and
otherwise as one Cloud Optimized GeoTIFF. A rerun does only the pieces that are missing. An older output stays whole
until the new one is complete.
"""

import argparse
import json
import os
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import dask
from distributed import Client, KilledWorker, as_completed

from . import _dask, _native
from ._inputs import as_list, eager_job
from ._job import Job, Window
from ._keywords import Path as AnyPath
from ._keywords import Segmenting, to_json
from ._model import Model
from ._pieces import Pieces
from ._vrt import vrt

# The default side of a piece. It is seconds of work, of which little is spent on the halo.
PIECE = 8192
# The side of a GeoTIFF tile. Pieces must be whole tiles, so that they can be joined.
BLOCK = 256
RETRIES = 2


def windows(height: int, width: int, side: int) -> list[Window]:
    """The pieces of a grid."""
    corners = [(top, left) for top in range(0, height, side) for left in range(0, width, side)]
    return [(top, left, min(side, height - top), min(side, width - left)) for top, left in corners]


def _piece_histogram(job: Job, window: Window) -> str:
    return _native.histogram(replace(job, window=window))


def _write_piece(job: Job, window: Window, path: Path) -> None:
    # If this is a retry, the first try may have finished the piece before its worker died.
    if not path.exists():
        # A worker runs one piece on each of its threads, so a piece takes one thread unless more were asked for.
        job = replace(job, window=window, resources=to_json({"threads": 1, **json.loads(job.resources)}))
        _native.map_files(job, path, [None] * 3, False, False, "{}")


def _write_pieces(client: Client, job: Job, pieces: dict[Path, Window], needs_histogram: bool, quiet: bool) -> int:
    """Writes the pieces that are missing, and returns how many those were."""
    missing = {path: window for path, window in pieces.items() if not path.exists()}
    shared = dask.delayed(job, traverse=False)
    if needs_histogram and missing:
        shared = _dask.with_histogram(shared, [dask.delayed(_piece_histogram)(shared, own) for own in pieces.values()])
    tasks = [dask.delayed(_write_piece)(shared, window, path) for path, window in missing.items()]
    for done, future in enumerate(as_completed(client.compute(tasks, retries=RETRIES)), 1):
        future.result()
        if not quiet:
            print(f"{done} of {len(tasks)} pieces", end="\n" if done == len(tasks) else "\r", file=sys.stderr)
    return len(missing)


def _refusal(before: str, keyword: str, flag: str, after: str) -> ValueError:
    """An error that mentions an option. As in the compiled module's errors, `for_command` spells that as a flag."""
    error = ValueError(before + keyword + after)
    vars(error)["for_command"] = before + flag + after
    return error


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
        raise _refusal("", "piece=", "--piece", f" must be a multiple of {BLOCK}, not {piece}")
    if keywords.get("region") is not None:
        raise ValueError("a cluster segments whole images; for a region, use the model's own segment")
    output = Path(output).absolute()
    job = eager_job(model, [os.path.abspath(path) for path in as_list(image)], keywords)
    grid = job.grid()
    job = replace(job, stretch=grid.stretch)
    is_vrt, stored = output.suffix.lower() == ".vrt", Pieces.find(output, job, piece)
    if is_vrt and grid.needs_geotiff:
        raise ValueError(f"{output}: a VRT cannot state this image's projection or control points; write a .tif")
    # A VRT is only a list of its pieces, so running the same job again mends it and loses nothing.
    is_mending = is_vrt and stored.is_started and not stored.has_others
    with closing(_native.Output(output, is_vrt, overwrite or is_mending, [*grid.files, *model._files])) as claimed:
        if stored.has_others and not stored.is_started and not overwrite:
            cause = f"{stored.folder}: its pieces are of another image, model or options; add "
            raise _refusal(cause, "overwrite=True", "--overwrite", " to start again")
        stored.start()
        pieces = {stored.path(window): window for window in windows(grid.height, grid.width, piece)}
        written = _write_pieces(client, job, pieces, grid.needs_histogram, quiet)
        if is_vrt:
            claimed.write_vrt(vrt(output, grid, model, pieces), model._native)
        else:
            _native.join(job, [(path, top, left) for path, (top, left, *_) in pieces.items()], claimed)
    stored.remove(own=not is_vrt)
    return {"output": str(output), "pieces": len(pieces), "written": written}


def main() -> None:
    """Runs the job that the command line describes."""
    parser = argparse.ArgumentParser(prog="python -m texseg.cluster", description=__doc__)
    parser.add_argument("image", nargs="+", metavar="IMAGE", help="several aligned files are one mosaic")
    parser.add_argument("--model", "-m", required=True)
    parser.add_argument("--output", "-o", required=True, metavar="OUT", help="a .tif or a .vrt")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="without it, a cluster starts on this machine")
    parser.add_argument("--piece", type=int, default=PIECE, metavar="PIXELS", help="the side of a piece")
    for switch in ("stack", "match-range", "as-is", "overwrite", "json", "quiet"):
        parser.add_argument(f"--{switch}", action="store_true")
    types: dict[str, Any] = {"min-confidence": float, "device": str.lower, "threads": int}
    for flag in ("smooth", "min-confidence", "resolution", "device", "threads", "memory"):
        parser.add_argument(f"--{flag}", type=types.get(flag, str), help="as for texseg segment, on each piece")
    parser.add_argument("--nodata", type=lambda text: text if text == "none" else float(text), metavar="VALUE|none")
    keywords = vars(parser.parse_args())
    address, image, path, output, as_json = map(keywords.pop, ("scheduler", "image", "model", "output", "json"))
    keywords["quiet"] |= not sys.stderr.isatty()
    # Pieces run without the GIL, so one process with a thread for each core is the quickest to start.
    local = {"host": "127.0.0.1", "dashboard_address": None, "processes": False, "protocol": "tcp://"}
    try:
        model, image = Model.load(path), _native.expand_wildcards(image)
        with Client(address) if address else Client(**local) as client:
            done = segment(client, image, model, output, **keywords)
    except (ValueError, OSError, RuntimeError, KilledWorker, KeyboardInterrupt) as error:
        sys.exit(_native.one_line(f"error: {getattr(error, 'for_command', str(error)) or 'interrupted'}"))
    summary = f"Wrote {output}: {done['written']} of its {done['pieces']} pieces in this run"
    print(json.dumps(done) if as_json else _native.one_line(summary))


if __name__ == "__main__":
    main()
