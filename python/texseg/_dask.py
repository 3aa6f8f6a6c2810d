"""Lazy results for Dask arrays. Each chunk gets a halo, and knows where it lies in the whole."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize, overlap_internal
from numpy.typing import NDArray

from . import _native
from ._inputs import Job, Raster, make_job
from ._results import Product

# The counts that one task of the histogram's reduction adds up.
FAN_IN = 8


class Axis(NamedTuple):
    """How the rows, or the columns, are cut."""

    halo: int
    chunks: tuple[int, ...]
    # Where each chunk starts in the image, halo included, and where its results start and end.
    starts: list[int]
    spans: list[tuple[int, int]]


def job(model: Any, samples: Any, image: Raster | None, keywords: Mapping[str, Any]) -> Job:
    """The job on one stand-in pixel of the whole, which is enough to check it and to know its grid."""
    if keywords.get("region") is not None:
        raise ValueError("region does not go with a Dask array: slice the result, and only that part is computed")
    if samples.ndim not in (2, 3):
        raise ValueError(f"an image is rows x columns or bands x rows x columns, not of shape {samples.shape}")
    image = replace(image or Raster(nodata=keywords.get("nodata")), chunk=(0, 0, samples.shape[-2], samples.shape[-1]))
    pixel = np.zeros((*samples.shape[:-2], 1, 1), samples.dtype)
    return make_job(model, image.holding(pixel), {"threads": 1, **keywords})


def cut(chunks: tuple[int, ...], results: int, reach: int) -> Axis:
    """Chunks that are smaller than the halo are joined to their neighbours."""
    length = sum(chunks)
    # A result's pixel spans fewer of the image's than this, and the last may be cut short.
    scale = 1 if results == length else length / max(results - 1, 1)
    halo = math.ceil((reach + 2) * scale)
    halo, chunks = (halo, ensure_minimum_chunksize(halo, chunks)) if halo < length else (0, (length,))
    edges = [0, *accumulate(chunks)]
    spans = list(pairwise(edge * results // length for edge in edges))
    return Axis(halo, chunks, [max(edge - halo, 0) for edge in edges[:-1]], spans)


def placed(job: Job, samples: NDArray[Any], rows: Axis, columns: Axis, place: tuple[int, ...]) -> Job:
    """The job on one chunk."""
    (top, bottom), (left, right) = rows.spans[place[-2]], columns.spans[place[-1]]
    corner = rows.starts[place[-2]], columns.starts[place[-1]]
    image = replace(job.image, chunk=(*corner, sum(rows.chunks), sum(columns.chunks))).holding(samples)
    return replace(job, image=image, window=(top, left, bottom - top, right - left))


def count(*chunk: Any) -> str:
    return _native.census(placed(*chunk))


def with_census(job: Job, parts: list[Any]) -> Any:
    """The job, delayed until the parts of a census are added up."""
    while len(parts) > 1:
        parts = [dask.delayed(_native.merge)(parts[at : at + FAN_IN]) for at in range(0, len(parts), FAN_IN)]
    return dask.delayed(replace)(dask.delayed(job, traverse=False), census=parts[0])


def produce(product: Product, job: Job, samples: Any) -> Any:
    """A Dask array of the results."""
    grid = job.grid()
    samples = samples if samples.ndim == 3 else samples[None]
    rows, columns = cut(samples.chunks[1], grid.height, grid.reach), cut(samples.chunks[2], grid.width, grid.reach)
    blocks = overlap_internal(samples.rechunk((-1, rows.chunks, columns.chunks)), {1: rows.halo, 2: columns.halo})
    # One task holds the job, so that the model travels to each worker once.
    shared = dask.delayed(job, traverse=False)
    if grid.awaits_census:
        axes = [dask.delayed(axis, traverse=False) for axis in (rows, columns)]
        chunks = np.ndenumerate(blocks.to_delayed())
        shared = with_census(job, [dask.delayed(count)(shared, chunk, *axes, place) for place, chunk in chunks])

    def compute(samples: NDArray[Any], job: Job, block_id: tuple[int, ...]) -> NDArray[Any]:
        result = product.compute(placed(job, samples, rows, columns, block_id))
        return result if product.axis else result[None]

    sizes = [tuple(end - start for start, end in axis.spans) for axis in (rows, columns)]
    layers = len(grid.names) if product.axis else 1
    meta = np.empty((0, 0, 0), product.dtype)
    result = da.map_blocks(compute, blocks, shared, chunks=((layers,), *sizes), meta=meta, token=product.name)
    if result.shape[1:] == samples.shape[1:]:
        result = result.rechunk((-1, *samples.chunks[1:]))
    return result if product.axis else result[0]
