"""Trains, segments and scores every task under some folders, and prints the accuracy table.

A task is a folder that holds `train/`, with either `mosaic.png` and `truth.png` (one training image for each class),
or `test/` (both then hold images `N.jpg` and their labels `N.png`). Flags after `--` go to `texseg train`.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path


@dataclass
class Score:
    """How one task went."""

    task: Path
    error: float
    mean_iou: float
    training_seconds: float
    choice: str


def texseg(program: str, *arguments: str | Path) -> str:
    """Runs one command and returns its JSON."""
    command: list[str | Path] = [program, *arguments, "--json", "--quiet"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def child_seconds() -> float:
    """The CPU time of all finished commands."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def score(program: str, task: Path, flags: list[str], work: Path) -> Score:
    """Learns from a task's training part, and scores all its test images as one."""
    training: list[str | Path] = [task / "train"]
    images, truths = [task / "mosaic.png"], [task / "truth.png"]
    if (task / "test").is_dir():
        examples, images = (sorted((task / part).glob("*.jpg")) for part in ("train", "test"))
        training = [*examples, "--labels", *(image.with_suffix(".png") for image in examples)]
        truths = [image.with_suffix(".png") for image in images]
    start = child_seconds()
    trained = json.loads(texseg(program, "train", *training, *flags, "-o", work / "model.json"))
    seconds = child_seconds() - start
    maps = [work / f"{image.stem}.tif" for image in images]
    for image, output in zip(images, maps, strict=True):
        texseg(program, "segment", image, "--model", work / "model.json", "-o", output)
    scored = json.loads(texseg(program, "evaluate", *maps, "--labels", *truths))
    choice = f"{dict(trained['facts']).get('Chosen', 'as given')}; {trained['smoothing']}"
    return Score(task, 100 * (1 - scored["accuracy"]), 100 * scored["mean_iou"], seconds, choice)


def print_row(name: str, scores: list[Score], choice: str) -> None:
    """Prints the means of some scores."""
    columns = zip(*((score.error, score.mean_iou, score.training_seconds) for score in scores), strict=True)
    error, mean_iou, seconds = map(statistics.mean, columns)
    print(f"| {name} | {error:.2f} | {mean_iou:.1f} | {seconds:.1f} | {choice} |", flush=True)


def main() -> None:
    """Prints one row for each task, and the mean of each folder of them."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--texseg", default="target/release/texseg")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments, flags = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    tasks = [train.parent for folder in arguments.folders for train in sorted(folder.rglob("train"))]
    if not tasks:
        parser.error("no folder there holds train/")
    print("| Task | Error % | Mean IoU % | Training, CPU s | Chosen |\n|---|--:|--:|--:|---|")
    for family, members in groupby(tasks, key=lambda task: task.parent.name):
        scores = []
        for task in members:
            with tempfile.TemporaryDirectory() as work:
                scores.append(score(arguments.texseg, task, flags, Path(work)))
            print_row(f"{family}/{task.name}", scores[-1:], scores[-1].choice)
        if len(scores) > 1:
            print_row(f"**{family}, mean**", scores, "")


if __name__ == "__main__":
    main()
