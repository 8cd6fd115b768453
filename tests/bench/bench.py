"""Times h5concat in turn with its peers, and prints the table of docs/performance.md.

The peers are the h5py loop that users write by hand, and ph5concat if $PH5_CONCAT names its
binary. cat moves the same input bytes, and so marks the limit.
"""

import argparse
import os
import pathlib
import statistics
import subprocess
import time

import h5py
import numpy as np
from workloads import WORKLOADS, prepare

from harness import MPIEXEC, PROGRAM, datasets, is_concatenation


def by_hand(paths, out):
    inputs = [h5py.File(path) for path in paths]
    with h5py.File(out, "w") as file:
        for name in datasets(inputs[0]):
            rows = np.concatenate([each[name][()] for each in inputs])
            file.create_dataset(name, data=rows, compression="gzip" if rows.size else None)


def contestants(listing, paths, out):
    ranks = [*MPIEXEC, "-n", str(os.cpu_count())]
    options = ["-q", "-i", listing, "-o", out]
    options += ["-k", "evt"] if "spill" in h5py.File(paths[0]) else []

    def launch(*command):
        return lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    actions = {
        "h5concat": launch(*ranks, PROGRAM, *options),
        "with --verify": launch(*ranks, PROGRAM, "--verify", *options),
        "without mpiexec": launch(PROGRAM, *options),
        "cat": launch("sh", "-c", 'cat "$@" >"$0" && sync "$0"', out, *paths),
        "h5py": lambda: by_hand(paths, out),
    }
    if "PH5_CONCAT" in os.environ:
        actions["ph5concat"] = launch(*ranks, os.environ["PH5_CONCAT"], *options)
    return actions


def measure(action, out):
    out.unlink(missing_ok=True)
    start = time.perf_counter()
    action()
    return time.perf_counter() - start, out.stat().st_size


def compare(listing, runs):
    """A cell of the table for each contestant, and the multiple of the faster peer."""
    out, paths = listing.with_name("merged"), listing.read_text().splitlines()
    actions = contestants(listing, paths, out)
    measure(actions["h5concat"], out)
    with h5py.File(out) as merged:
        is_concatenation(merged, paths)

    # The peers take long enough for one run to be steady.
    peers, results = actions.keys() & {"h5py", "ph5concat"}, {name: [] for name in actions}
    for run in range(runs):
        for name, action in actions.items():
            if name not in peers or run == runs // 2:
                results[name].append(measure(action, out))
    out.unlink()
    seconds = {name: statistics.median(s for s, _ in results[name]) for name in actions}
    cells = {name: f"{seconds[name]:.2f} s, {results[name][0][1] / 1e6:.0f} MB" for name in actions}
    faster_peer = min(seconds[name] for name in peers)
    return cells | {"multiple": f"{faster_peer / seconds['h5concat']:.1f}x"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=pathlib.Path, help="where the inputs are kept")
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    for number, name in enumerate(arguments.workloads):
        row = compare(prepare(name, arguments.folder), arguments.runs)
        if number == 0:
            print("| workload |", " | ".join(row), "|\n" + "|---" * (len(row) + 1) + "|")
        print(f"| {name} |", " | ".join(row.values()), "|", flush=True)


main()
