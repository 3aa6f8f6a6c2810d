"""Peers on aerial RGB, which learn from a few outlines and give a class and a confidence for each pixel.

Forest: scikit-image's filter bank (sigma 1 to 16, 60 features) and a scikit-learn forest of 50 trees.
ResNet: the first three stages of a ResNet-18 with frozen ImageNet weights (strides 2, 4 and 8) and a head of 32 ReLUs.
Both average their probabilities over about 9 x 9 pixels.
"""

from __future__ import annotations

import time
import warnings
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import rasterio
import timm
import torch
from numpy.typing import NDArray
from scipy import ndimage
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier
from torch import Tensor
from torch.nn import functional

from .task import TREES, Bytes, Floats

EXAMPLES = 8000
HEAD_UNITS = 32


class Peer(Protocol):
    """A tool that measures an image, learns from some of its pixels, and then classifies measured images."""

    def measure(self, bands: Bytes) -> Any: ...

    def fit(self, features: Any, rows: NDArray[np.intp], cols: NDArray[np.intp], targets: NDArray[np.intp]) -> None: ...

    def predict(self, features: Any) -> Floats:
        """Classes by rows by columns of probabilities, which may reach past the image's last row and column."""


class Forest:
    def measure(self, bands: Bytes) -> Floats:
        return np.asarray(multiscale_basic_features(bands, sigma_min=1, sigma_max=16, channel_axis=0, workers=1))

    def fit(self, features: Floats, rows: NDArray[np.intp], cols: NDArray[np.intp], targets: NDArray[np.intp]) -> None:
        self.forest = RandomForestClassifier(TREES, random_state=0).fit(features[rows, cols], targets)

    def predict(self, features: Floats) -> Floats:
        probabilities = self.forest.predict_proba(features.reshape(-1, features.shape[-1])).astype(np.float32)
        return np.asarray(ndimage.uniform_filter(probabilities.T.reshape(-1, *features.shape[:2]), (1, 9, 9)))


class ResNet:
    def __init__(self) -> None:
        stages = timm.create_model("resnet18.a1_in1k", pretrained=True, features_only=True, out_indices=(0, 1, 2))
        self.mean, self.deviation = (
            255 * torch.tensor(stages.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std")
        )
        # Freezing folds each batch normalization into its convolution.
        stages = stages.eval().to(memory_format=torch.channels_last)
        with warnings.catch_warnings(action="ignore"):
            self.stages = torch.jit.freeze(torch.jit.trace(stages, torch.zeros(1, 3, 64, 64), strict=False))

    @torch.no_grad()
    def measure(self, bands: Bytes) -> list[Tensor]:
        image = ((torch.from_numpy(bands) - self.mean) / self.deviation)[None]
        image = functional.pad(image, (0, -image.shape[3] % 8, 0, -image.shape[2] % 8), "replicate")
        return list(self.stages(image.contiguous(memory_format=torch.channels_last)))

    def fit(
        self, features: list[Tensor], rows: NDArray[np.intp], cols: NDArray[np.intp], targets: NDArray[np.intp]
    ) -> None:
        torch.manual_seed(0)
        sides = 2 * np.array(features[0].shape[:1:-1])
        places = torch.tensor((2 * np.stack([cols, rows], -1) + 1) / sides - 1, dtype=torch.float32)[None, None]
        sampled = (functional.grid_sample(stage, places, "bilinear", "border", False)[0, :, 0] for stage in features)
        inputs = torch.cat(list(sampled)).T
        mean, deviation = inputs.mean(0), inputs.std(0) + 0.1 * inputs.std()
        hidden, self.output = (
            torch.nn.Linear(len(mean), HEAD_UNITS),
            torch.nn.Linear(HEAD_UNITS, int(targets.max()) + 1),
        )
        head = torch.nn.Sequential(torch.nn.Dropout(0.2), hidden, torch.nn.ReLU(), self.output)
        optimizer = torch.optim.Adam(head.parameters(), 0.003, weight_decay=0.01)
        for batch in torch.randint(len(targets), (500, 256)):
            optimizer.zero_grad()
            functional.cross_entropy(
                head((inputs[batch] - mean) / deviation), torch.from_numpy(targets)[batch]
            ).backward()
            optimizer.step()
        self.weights = hidden.weight.detach() / deviation
        self.bias = hidden.bias.detach() - self.weights @ mean

    @torch.no_grad()
    def predict(self, features: list[Tensor]) -> Floats:
        # The head's first layer is linear, so each stage is reduced to its units before it is enlarged.
        parts = zip(features, self.weights.split([stage.shape[1] for stage in features], 1), strict=True)
        reduced = (functional.conv2d(stage, weights[..., None, None]) for stage, weights in parts)
        sums = next(reduced) + self.bias.view(-1, 1, 1)
        for part in reduced:
            sums += functional.interpolate(part, sums.shape[2:], mode="bilinear")
        scores = functional.conv2d(sums.relu_(), self.output.weight[..., None, None], self.output.bias)
        probabilities = functional.avg_pool2d(scores.softmax(1), 5, 1, 2, count_include_pad=False)
        return np.asarray(functional.interpolate(probabilities, scale_factor=2.0, mode="bilinear")[0].numpy())


def learn(peer: Peer, features: Any, labels: Bytes) -> Bytes:
    """Fits a peer to some of the pixels whose labels are not 0. Returns the code of each of its classes."""
    examples = np.random.default_rng(0).permutation(np.flatnonzero(labels))[:EXAMPLES]
    codes, targets = np.unique(labels.ravel()[examples], return_inverse=True)
    rows, cols = np.unravel_index(examples, labels.shape)
    peer.fit(features, rows, cols, targets)
    return codes


def classify(peer: Peer, features: Any, codes: Bytes, shape: tuple[int, ...]) -> tuple[Bytes, Floats]:
    """Each pixel's class, and the probability of that."""
    confidence, best = torch.from_numpy(peer.predict(features)[:, : shape[0], : shape[1]]).max(0)
    return codes[best.numpy()], confidence.numpy()


def seconds_file_to_file(peer: Peer, codes: Bytes, image: Path, folder: Path) -> float:
    """The CPU time to read an image in one piece, and to write its map and its confidence with Deflate."""
    start = time.process_time()
    with rasterio.open(image) as raster:
        bands, profile = raster.read(), raster.profile
    planes: tuple[NDArray[Any], ...] = classify(peer, peer.measure(bands), codes, bands.shape[1:])
    for name, plane in zip(("map", "sure"), planes, strict=True):
        with rasterio.open(
            folder / f"{name}.tif", "w", **profile | {"count": 1, "dtype": plane.dtype}, zlevel=1
        ) as out:
            out.write(plane, 1)
    return time.process_time() - start
