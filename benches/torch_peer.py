"""Compare texseg's kernels and training with PyTorch, on a CUDA card if there is one, else on the CPU.

    cargo build --release && python benches/torch_peer.py

It runs `texseg bench --json`, then networks of the same sizes in PyTorch with their data resident. Where
PyTorch has several ways to do a job, the fastest counts, and `--compile` adds `torch.compile` to them.
"""

import argparse
import json
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

WINDOW, LEVELS, HIDDEN, CLASSES = 32, 8, 8, 6
CELLS = LEVELS * (LEVELS + 1) // 2
ENOUGH_SECONDS = 0.5
LONGEST_ROUND = 3.0
# Compiling takes up to a minute, so it is tried only on these jobs, at the size of texseg's usual tile.
COMPILED, COMPILED_SIDE = ("default", "folded"), 2048

Round = Callable[[], object]


def decide(sums: Tensor, weights: Tensor) -> Tensor:
    """Classes from the hidden units' inputs, which are the last axis."""
    return (torch.sigmoid(sums) @ weights).argmax(-1).to(torch.uint8)


def folded(side: int) -> Iterator[Round]:
    """One table of first-layer sums, indexed by a square's four levels, then a box sum for each unit."""
    image = torch.randint(256, (side + WINDOW, side + WINDOW), dtype=torch.uint8)
    level_of = (torch.arange(256) * LEVELS // 256).int()
    table = torch.randint(-1000, 1000, (LEVELS**4, HIDDEN), dtype=torch.int32)
    floats, bias, output = table.float(), torch.randn(HIDDEN), torch.randn(HIDDEN, CLASSES)

    def squares() -> Tensor:
        levels = level_of[image.int()]
        pairs = levels[:, :-1] + LEVELS * levels[:, 1:]
        return pairs[:-1] + LEVELS**2 * pairs[1:]

    def by_prefix_sums() -> Tensor:
        sums = functional.pad(functional.embedding(squares(), table), (0, 0, 1, 0, 1, 0))
        sums = sums.cumsum(0, dtype=torch.int32)
        sums = (sums[WINDOW:] - sums[:-WINDOW]).cumsum(1, dtype=torch.int32)
        return decide(torch.add(bias, sums[:, WINDOW:] - sums[:, :-WINDOW], alpha=1e-5), output)

    def by_pooling() -> Tensor:
        rows = functional.embedding(squares(), floats).permute(2, 0, 1)[None]
        means = functional.avg_pool2d(functional.avg_pool2d(rows, (WINDOW, 1), 1), (1, WINDOW), 1)
        return decide(torch.add(bias, means[0].permute(1, 2, 0), alpha=1e-2), output)

    yield by_prefix_sums
    yield by_pooling


def equalized(side: int) -> Iterator[Round]:
    """Each window equalized on its own, its pairs counted at four angles, and a 144-8-6 network."""
    image = torch.randint(256, (side + WINDOW - 1, side + WINDOW - 1), dtype=torch.uint8)
    ordered = torch.arange(LEVELS**2)
    high = torch.maximum(ordered // LEVELS, ordered % LEVELS)
    cell = high * (high + 1) // 2 + torch.minimum(ordered // LEVELS, ordered % LEVELS)
    first = torch.randn(4, CELLS, HIDDEN)[:, cell] / WINDOW**2
    bias, output = torch.randn(HIDDEN), torch.randn(HIDDEN, CLASSES)
    rows_at_once = max(1, (65536 if image.is_cuda else 1024) // side)

    def count(values: Tensor, bins: int) -> Tensor:
        ones = torch.ones(1).expand(values.shape)
        return torch.zeros(len(values), bins).scatter_add_(1, values, ones)

    def classify(windows: Tensor) -> Tensor:
        values = windows.reshape(-1, WINDOW**2).long()
        equal = count(values, 256)
        level_of = (((2 * equal.cumsum(1) - equal) * LEVELS - 1) // (2 * WINDOW**2)).to(torch.uint8)
        own = level_of.gather(1, values).view(-1, WINDOW, WINDOW)
        other = own * LEVELS
        angles = (
            own[:, :, :-1] + other[:, :, 1:],
            own[:, 1:, :-1] + other[:, :-1, 1:],
            own[:, 1:] + other[:, :-1],
            own[:, 1:, 1:] + other[:, :-1, :-1],
        )
        sums = bias
        for pairs, weights in zip(angles, first, strict=True):
            sums = sums + count(pairs.flatten(1).long(), LEVELS**2) @ weights
        return decide(sums, output)

    windows = image.unfold(0, WINDOW, 1).unfold(1, WINDOW, 1)
    yield lambda: torch.cat([classify(rows) for rows in windows.split(rows_at_once)])


def box_means(planes: Tensor, window: int) -> Tensor:
    """Means over a sliding window, along the columns and then the rows. The planes keep their size."""
    if window == 1:
        return planes
    tall = functional.avg_pool2d(planes, (window, 1), 1, (window // 2, 0))
    return functional.avg_pool2d(tall, (1, window), 1, (0, window // 2))[..., : planes.shape[-2], : planes.shape[-1]]


def edge_aware(planes: Tensor, strides: list[int]) -> Tensor:
    """The edge-avoiding a-trous filter. The first three planes are the guide."""
    for stride in strides:
        for axis in (-1, -2):
            before, after = (planes.roll(shift, axis) for shift in (stride, -stride))
            first, second = ((1 + (other - planes)[:, :3].square().sum(1, True)) ** -2 for other in (before, after))
            planes = (planes + first * before + second * after) / (1 + first + second)
    return planes


def default(side: int, sizes: dict[str, Any]) -> Iterator[Round]:
    """The default model on RGB, with the planes, tables, windows and smoothing that `texseg bench` reports."""
    image = torch.randint(256, (1, 3, side, side), dtype=torch.uint8)
    cell, widths = sizes["cell"], [width for _, width in sizes["windows"]]
    mixes, thresholds = torch.rand(len(sizes["planes"]), 3), torch.linspace(0, 255, 5)
    tables = [
        torch.randn(rows, sum(widths)).to(torch.half if image.is_cuda else torch.float) for _, rows in sizes["tables"]
    ]
    output, guide_mix = torch.randn(sizes["classes"], sum(widths), 1, 1), 0.02 * torch.rand(3, 3, 1, 1)

    def levels_of(bands: Tensor, mix: Tensor, window: int) -> Tensor:
        values = (bands * mix[:, None, None]).sum(1, True)
        if window > 1:
            offsets = values - box_means(values, window)
            values = 128 + 50 * offsets / (1 + box_means(offsets.abs(), window))
        return torch.bucketize(values[0, 0], thresholds, out_int32=True)

    def run() -> Tensor:
        bands = image.float()
        planes = [levels_of(bands, mix, window) for mix, window in zip(mixes, sizes["planes"], strict=True)]
        sums = torch.zeros(1, dtype=tables[0].dtype)
        for number, (table, (taps, rows)) in enumerate(zip(tables, sizes["tables"], strict=True)):
            index = plane = planes[number % len(planes)]
            for tap in range(1, taps):
                index = 6 * index + plane.roll((tap // 2, tap % 2), (0, 1))
            sums = sums + functional.embedding(index % rows, table)
        cells = functional.avg_pool2d(sums.permute(2, 0, 1)[None], cell).split(widths, 1)
        hidden = torch.cat(
            [box_means(part, window) for part, (window, _) in zip(cells, sizes["windows"], strict=True)], 1
        )
        probabilities = functional.conv2d(hidden.relu().float(), output).softmax(1)
        guide = functional.conv2d(functional.avg_pool2d(bands, cell), guide_mix)
        smoothed = edge_aware(torch.cat([guide, probabilities], 1).contiguous(), sizes["strides"])[:, 3:]
        return functional.interpolate(smoothed, scale_factor=cell, mode="bilinear").argmax(1).to(torch.uint8)

    yield run


def epoch_of(loss: Callable[[], Tensor], weights: list[Tensor]) -> Round:
    optimizer = torch.optim.Rprop([weight.requires_grad_() for weight in weights], lr=0.1)

    def epoch() -> None:
        optimizer.zero_grad()
        torch.autograd.backward(loss())
        optimizer.step()

    return epoch


def sigmoid_networks(examples: int, inputs: int, hidden: list[int], classes: int) -> Iterator[Round]:
    """Networks that train as one batch, padded to the widest."""
    count, widest = len(hidden), max(hidden)
    features = torch.randn(examples, inputs)
    targets = functional.one_hot(torch.randint(classes, (examples,)), classes).float()
    used = (torch.arange(widest) < torch.tensor(hidden)[:, None])[:, :, None]
    first, first_bias = 0.1 * torch.randn(count * widest, inputs), torch.zeros(count * widest)
    second, second_bias = 0.1 * torch.randn(count, widest, classes), torch.zeros(count, 1, classes)

    def loss() -> Tensor:
        units = torch.sigmoid(functional.linear(features, first, first_bias)).view(examples, count, widest)
        outputs = torch.sigmoid(torch.baddbmm(second_bias, units.transpose(0, 1), second * used))
        return functional.mse_loss(outputs, targets.expand_as(outputs))

    yield epoch_of(loss, [first, first_bias, second, second_bias])


def wide_network(examples: int) -> Iterator[Round]:
    """1,500 inputs in four parts, 64 ReLU units, and six classes."""
    features, classes = torch.randn(4, examples, 375), torch.randint(6, (examples,))
    shapes = [(4, 375, 16), (4, 1, 16), (6, 64), (6,)]
    weights = [0.1 * torch.randn(shape) for shape in shapes]

    def loss() -> Tensor:
        units = torch.baddbmm(weights[1], features, weights[0]).relu().transpose(0, 1).flatten(1)
        return functional.cross_entropy(functional.linear(units, weights[2], weights[3]), classes)

    yield epoch_of(loss, weights)


# By the names that `texseg bench` gives its jobs. Each takes a tile's side or a number of examples.
PEERS: dict[str, Callable[[int], Iterator[Round]]] = {
    "folded": folded,
    "equalized": equalized,
    "train-80-small": lambda examples: sigmoid_networks(examples, 45, [3 + n // 10 for n in range(80)], 3),
    "train-classic": lambda examples: sigmoid_networks(examples, 144, [8], 16),
    "train-wide": wide_network,
}


def rounds_per_second(run: Round) -> float:
    def seconds(rounds: int) -> float:
        start = time.perf_counter()
        for _ in range(rounds):
            run()
        if torch.get_default_device().type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - start

    run()
    seconds(0)
    rounds = 1
    while (taken := seconds(rounds)) < ENOUGH_SECONDS:
        rounds = int(rounds * 1.5 * ENOUGH_SECONDS / taken) + 1
    return rounds / taken


@dataclass
class Row:
    job: str
    size: int
    unit: str
    texseg: float | None
    torch: float | None

    def line(self) -> str:
        ratio = self.texseg / self.torch if self.texseg and self.torch else None
        figures = "".join(f"{value:12,.2f}" if value else f"{'-':>12}" for value in (self.texseg, self.torch, ratio))
        return f"{self.job:<20}{self.size:>8}  {self.unit:<9}{figures}"


def compare(report: dict[str, Any], column: str, compiles: bool) -> Iterator[Row]:
    """A size is left out when the one before shows that PyTorch would take too long."""
    sizes = {facts["job"]: facts["network"] for facts in report["jobs"]}
    peers = PEERS | {"default": lambda side: default(side, sizes["default"])}
    last: dict[str, float] = {}
    for result in report["results"]:
        job, size, unit = result["job"], result["size"], result["unit"]
        work = size * size / 1e6 if unit == "Mpx/s" else 1.0
        rate = None
        if job in peers and work / last.get(job, float("inf")) < LONGEST_ROUND:
            ways = list(peers[job](size))
            if compiles and job in COMPILED and size == COMPILED_SIDE:
                ways.append(torch.compile(ways[-1]))
            rate = last[job] = work * max(rounds_per_second(way) for way in ways)
        yield Row(job, size, unit, result[column], rate)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--texseg", type=Path, default=Path(__file__).parents[1] / "target/release/texseg")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads(), help="CPU threads, for both")
    parser.add_argument("--quick", action="store_true", help="only the smallest sizes")
    parser.add_argument("--compile", action="store_true", help="also try torch.compile")
    parser.add_argument("--report", type=Path, help="the saved output of `texseg bench --json`, instead of a new run")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    options = parser.parse_args()

    cuda = torch.cuda.is_available()
    command = [str(options.texseg.absolute()), "bench", "--json", f"--threads={options.threads}"]
    command += ["--device=gpu" if cuda else "--device=cpu"] + ["--quick"] * options.quick
    saved = options.report.read_bytes() if options.report else subprocess.check_output(command)
    report = json.loads(saved)
    if cuda and report["adapter"]["software"]:
        parser.exit(1, "PyTorch sees a card but texseg does not; `texseg devices` says why\n")

    torch.manual_seed(0)
    torch.set_num_threads(options.threads)
    torch.set_default_device("cuda" if cuda else "cpu")
    rows = list(compare(report, "gpu_resident" if cuda else "cpu", options.compile))
    ours = report["adapter"]["name"] if cuda else f"the CPU ({report['instruction_set']})"
    theirs = torch.cuda.get_device_name() if cuda else "the CPU"
    if options.json:
        peer = {"version": torch.__version__, "device": theirs}
        print(json.dumps({"texseg": report, "torch": peer, "comparison": [asdict(row) for row in rows]}, indent=2))
        return
    print(f"texseg on {ours}, PyTorch {torch.__version__} on {theirs}; CPU threads: {options.threads}\n")
    print(f"{'job':<20}{'size':>8}  {'unit':<9}{'texseg':>12}{'PyTorch':>12}{'ratio':>12}")
    print("\n".join(row.line() for row in rows))


if __name__ == "__main__":
    main()
