"""Lazy results for Dask arrays. Each chunk is read with a halo, and knows where it lies in the whole image."""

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
from ._job import Grid, Job, Product, Raster

# How many partial histograms one task adds up.
FAN_IN = 8
# A stretch that changes nothing, so that a placeholder's values are not checked.
NO_STRETCH = "[]"


class Axis(NamedTuple):
    """How the rows, or the columns, are split into chunks."""

    halo: int
    chunks: tuple[int, ...]
    # Where each chunk starts in the image, halo included, and where its results start and end.
    starts: list[int]
    spans: list[tuple[int, int]]


def lazy_job(model: Any, image: Raster, samples: Any, keywords: Mapping[str, Any]) -> Job:
    """The job with one placeholder pixel for its samples, which is enough to check it and to find its grid."""
    if keywords.get("region") is not None:
        raise ValueError("region= does not go with a Dask array: slice the result, and only that part is computed")
    if samples.ndim not in (2, 3):
        raise ValueError(f"an image is rows x columns or bands x rows x columns, not of shape {samples.shape}")
    image = replace(image, chunk=(0, 0, samples.shape[-2], samples.shape[-1]))
    pixel = np.zeros((*samples.shape[:-2], 1, 1), samples.dtype)
    return replace(Job.of(model, image.with_samples(pixel), {"threads": 1, **keywords}), stretch=NO_STRETCH)


def split_axis(chunks: tuple[int, ...], result_length: int, result_halo: int) -> Axis:
    """The chunks along one axis. Those that are smaller than the halo are joined to their neighbours."""
    length = sum(chunks)
    # An upper bound on the image pixels in one result pixel, allowing for a last one that is cut short.
    scale = 1 if result_length == length else length / max(result_length - 1, 1)
    halo = math.ceil((result_halo + 2) * scale)
    halo, chunks = (halo, ensure_minimum_chunksize(halo, chunks)) if halo < length else (0, (length,))
    edges = [0, *accumulate(chunks)]
    spans = list(pairwise(edge * result_length // length for edge in edges))
    return Axis(halo, chunks, [max(edge - halo, 0) for edge in edges[:-1]], spans)


def chunk_job(job: Job, samples: NDArray[Any], rows: Axis, columns: Axis, index: tuple[int, ...]) -> Job:
    """The job on the chunk that has this index."""
    (top, bottom), (left, right) = rows.spans[index[-2]], columns.spans[index[-1]]
    corner = rows.starts[index[-2]], columns.starts[index[-1]]
    image = replace(job.image, chunk=(*corner, sum(rows.chunks), sum(columns.chunks))).with_samples(samples)
    return replace(job, image=image, window=(top, left, bottom - top, right - left))


def chunk_histogram(*chunk: Any) -> str:
    return _native.histogram(chunk_job(*chunk))


def patch_spans(length: int, side: int, most: int) -> list[slice]:
    """Up to `most` evenly spread spans of `side` pixels along an axis, placed as the library places them."""
    places = math.ceil(length / side)
    count = min(places, most)
    starts = [(2 * index + 1) * places // (2 * count) * side for index in range(count)]
    return [slice(start, start + side) for start in starts]


def _excerpt(image: Raster, samples: NDArray[Any]) -> Raster:
    """Some samples of `image` as an image of their own, whose pixels are as large as those of the whole."""
    return replace(image, chunk=(0, 0, samples.shape[1], samples.shape[2])).with_samples(samples)


def _with_border(job: Job, border: NDArray[Any]) -> Job:
    return replace(job, image=replace(job.image, collars=_native.find_collars(_excerpt(job.image, border))))


def with_collars(job: Job, samples: Any) -> Any:
    """The job, delayed until the border of the whole image has been searched for a black or white collar."""
    shared = dask.delayed(job, traverse=False)
    if job.image.keep_collar or job.image.nodata is not None:
        return shared
    # The four sides are laid end to end, as an image of one row.
    border = da.concatenate([samples[:, 0], samples[:, :, -1], samples[:, -1], samples[:, :, 0]], axis=1)
    return dask.delayed(_with_border)(shared, border[:, None])


def _checked(job: Job, patches: NDArray[Any]) -> Job:
    return replace(job, stretch=replace(job, image=_excerpt(job.image, patches), stretch=None).grid().stretch)


def with_stretch(job: Job, grid: Grid, samples: Any) -> Any:
    """The job, delayed until a sample of the whole image has been checked against the model's training scene."""
    shared = with_collars(job, samples)
    if grid.sample_patches is None:
        return shared
    side, most = grid.sample_patches
    for axis, result_length in ((1, grid.height), (2, grid.width)):
        length = samples.shape[axis]
        spans = patch_spans(length, round(side * length / result_length), most)
        samples = da.concatenate([samples[:, span] if axis == 1 else samples[:, :, span] for span in spans], axis)
    return dask.delayed(_checked)(shared, samples)


def with_histogram(job: Any, parts: list[Any]) -> Any:
    """The delayed job, delayed further until these partial histograms are added up into that of the whole image."""
    while len(parts) > 1:
        groups = [parts[start : start + FAN_IN] for start in range(0, len(parts), FAN_IN)]
        parts = [dask.delayed(_native.merge_histograms)(group) for group in groups]
    return dask.delayed(replace)(job, histogram=parts[0])


def produce(product: Product, job: Job, grid: Grid, samples: Any) -> Any:
    """A Dask array of the results."""
    samples = samples if samples.ndim == 3 else samples[None]
    rows = split_axis(samples.chunks[1], grid.height, grid.halo)
    columns = split_axis(samples.chunks[2], grid.width, grid.halo)
    blocks = overlap_internal(samples.rechunk((-1, rows.chunks, columns.chunks)), {1: rows.halo, 2: columns.halo})
    # One task holds the job, so that the model travels to each worker once.
    shared = with_stretch(job, grid, samples)
    if grid.needs_histogram:
        axes = [dask.delayed(axis, traverse=False) for axis in (rows, columns)]
        chunks = np.ndenumerate(blocks.to_delayed())
        parts = [dask.delayed(chunk_histogram)(shared, chunk, *axes, index) for index, chunk in chunks]
        shared = with_histogram(shared, parts)

    def compute(samples: NDArray[Any], job: Job, block_id: tuple[int, ...]) -> NDArray[Any]:
        result = product.compute(chunk_job(job, samples, rows, columns, block_id))
        return result if product.axis else result[None]

    sizes = [tuple(end - start for start, end in axis.spans) for axis in (rows, columns)]
    layers = len(grid.names) if product.axis else 1
    meta = np.empty((0, 0, 0), product.dtype)
    result = da.map_blocks(compute, blocks, shared, chunks=((layers,), *sizes), meta=meta, token=product.name)
    if result.shape[1:] == samples.shape[1:]:
        result = result.rechunk((-1, *samples.chunks[1:]))
    return result if product.axis else result[0]
