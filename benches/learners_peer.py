"""Time scikit-learn on one thread, on the vectors that `cargo bench --bench learners` wrote, and compare answers.

python benches/learners_peer.py VECTORS
"""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

# Its search trees are slow with this many features, so they get only a part of the pixels.
TREE_PIXELS = 1000


def compare(name: str, model: Any, pixels: NDArray[np.float32], ours: Path) -> None:
    start = time.process_time()
    theirs = model.predict(pixels)
    each = 1e9 * (time.process_time() - start) / len(pixels)
    differing = np.count_nonzero(theirs != np.fromfile(ours, np.uint8, len(pixels)))
    print(f"{name}: {each:.0f} ns a pixel; {differing} of {len(pixels)} classes differ from texseg's")


def main(folder: Path) -> None:
    classes = np.fromfile(folder / "classes.u8", np.uint8)
    examples = np.fromfile(folder / "examples.f32", np.float32).reshape(len(classes), -1)
    pixels = np.fromfile(folder / "pixels.f32", np.float32).reshape(-1, examples.shape[1])
    varies = np.all([np.ptp(examples[classes == each], axis=0) > 0 for each in np.unique(classes)], axis=0)
    bayes = GaussianNB(var_smoothing=0).fit(examples[:, varies], classes)
    compare("bayes", bayes, pixels[:, varies], folder / "bayes.u8")
    k = int((folder / "k.txt").read_text(encoding="utf-8"))
    for algorithm, count in [("brute", len(pixels)), ("kd_tree", TREE_PIXELS), ("ball_tree", TREE_PIXELS)]:
        neighbours = KNeighborsClassifier(k, algorithm=algorithm).fit(examples, classes)
        compare(f"knn, k = {k}, {algorithm}", neighbours, pixels[:count], folder / "knn.u8")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(Path(sys.argv[1]))
