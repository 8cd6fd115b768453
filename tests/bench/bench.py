"""Times h5concat in turn with its peers, and prints the tables of docs/performance.md.

The peers are the h5py loop that users write by hand, and ph5concat if $PH5_CONCAT names its
binary. They run on the workloads that both can read. cat moves the same input bytes, and so
marks the limit. h5concat verifies, as a job's merge does.
"""

import argparse
import collections
import json
import os
import pathlib
import statistics
import sys

import chart
import h5py
import numpy as np
from workloads import TABLES, WORKLOADS, options_for, prepare

from harness import MPIEXEC, PROGRAM, datasets
from measure import cost_of

PEERS = ("h5py loop", "ph5concat")
UNVERIFIED, ALONE = "Without `--verify`", "Without `mpiexec`"


def contestants(name, listing, paths, out):
    ranks = [*MPIEXEC, "-n", len(os.sched_getaffinity(0))]
    options = ["-q", "-o", out, *options_for(name, listing)]
    commands = {
        "h5concat": [*ranks, PROGRAM, "--verify", *options],
        UNVERIFIED: [*ranks, PROGRAM, *options],
        ALONE: [PROGRAM, "--verify", *options],
        "cat": ["sh", "-c", 'cat "$@" >"$0" && sync "$0"', out, *paths],
        "h5py loop": [sys.executable, pathlib.Path(__file__).with_name("by_hand.py"), out, *paths],
    }
    if "PH5_CONCAT" in os.environ:
        commands["ph5concat"] = [*ranks, os.environ["PH5_CONCAT"], *options]
    return commands


def measure(command, out):
    """The figures of one run, with the seconds of h5concat's stages."""
    manifest = out.with_suffix(".json")
    out.unlink(missing_ok=True)
    manifest.unlink(missing_ok=True)
    os.sync()  # the peers leave their writing to the kernel, and so to the next run
    figures = cost_of(command)._asdict() | {"output_mb": out.stat().st_size / 1e6}
    if manifest.exists():
        stages = json.loads(manifest.read_text())["seconds"]
        figures |= stages | {"rest": figures["seconds"] - sum(stages.values())}
    return figures


def check(out, paths):
    """One input at a time, since the whole of a sparse array would not fit in memory."""
    ends = collections.Counter()
    with h5py.File(out) as merged:
        for path in paths:
            with h5py.File(path) as file:
                for name in datasets(file):
                    rows = file[name][()]
                    got = merged[name][ends[name] : ends[name] + len(rows)]
                    ends[name] += len(rows)
                    pairs = zip(got, rows) if rows.dtype == object else [(got, rows)]
                    assert all(np.array_equal(*pair) for pair in pairs), f"{name} of {path}"
        assert all(len(merged[name]) == end for name, end in ends.items())


def compare(name, store, runs):
    """The medians of each contestant's figures."""
    listing = prepare(name, store)
    out, paths = listing.with_name("merged"), listing.read_text().splitlines()
    commands = contestants(name, listing, paths, out)
    if name not in TABLES:
        commands = {key: command for key, command in commands.items() if key not in PEERS}
    measure(commands["h5concat"], out)
    check(out, paths)

    # The peers take long enough for one run to be steady.
    results = collections.defaultdict(list)
    for run in range(runs):
        for contestant, command in commands.items():
            if contestant not in PEERS or run == runs // 2:
                results[contestant].append(measure(command, out))
    out.unlink()
    return {
        contestant: {key: statistics.median(run[key] for run in each) for key in each[0]}
        for contestant, each in results.items()
    }


def time_cells(result):
    seconds = {contestant: figures["seconds"] for contestant, figures in result.items()}
    cells = {contestant: f"{own:.2f} s" for contestant, own in seconds.items()}
    cells["Times `cat`"] = f"{seconds['h5concat'] / seconds['cat']:.1f}"
    if peers := [seconds[peer] for peer in PEERS if peer in seconds]:
        cells["Multiple of the faster peer"] = f"{min(peers) / seconds['h5concat']:.1f}"
    return cells


def size_cells(result):
    return {"Inputs": f"{result['cat']['output_mb']:.0f} MB"} | {
        contestant: "{output_mb:.0f} MB ({peak_mb:.0f} MB)".format(**result[contestant])
        for contestant in ("h5concat", *PEERS)
        if contestant in result
    }


def stage_cells(result):
    figures = result["h5concat"]
    stages = ("scan", "layout", "move", "verify", "rest")
    return {stage.capitalize(): f"{figures[stage]:.2f} s" for stage in stages}


def print_table(title, results, cells_of):
    rows = [{"Workload": name} | cells_of(result) for name, result in results.items()]
    print(f"{title}\n\n| {' | '.join(rows[0])} |\n{'|---' * len(rows[0])}|")
    for row in rows:
        print(f"| {' | '.join(row.get(column, '') for column in rows[0])} |")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=pathlib.Path, help="where the inputs and the chart are kept")
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    results = {name: compare(name, arguments.store, arguments.runs) for name in arguments.workloads}
    print_table("Time", results, time_cells)
    print_table("Output (and peak memory of the largest process)", results, size_cells)
    print_table("Stages", results, stage_cells)

    picture = arguments.store / "performance.svg"
    picture.write_text(
        chart.draw(
            {
                name: {contestant: figures["seconds"] for contestant, figures in result.items()}
                for name, result in results.items()
                if name in TABLES
            }
        )
    )
    print(f"The chart is {picture}.")


if __name__ == "__main__":
    main()
