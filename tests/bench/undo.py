"""What --reversible adds to a merge, and how long a split takes. For docs/performance.md."""

import argparse
import os
import pathlib
import shutil
import statistics

from bench import print_table
from workloads import TABLES, options_for, prepare

from harness import MPIEXEC, PROGRAM
from measure import cost_of


def measure(words, folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    os.sync()
    cost = cost_of([*MPIEXEC, "-n", len(os.sched_getaffinity(0)), PROGRAM, *words, "-q"])
    return cost.seconds, cost.peak_mb, sum(path.stat().st_size for path in folder.iterdir())


def compare(name, store, runs):
    """Each figure is a median. The ratios are taken within a run."""
    listing = prepare(name, store)
    merged, back = listing.with_name("undo"), listing.with_name("back")
    merge = ["-o", merged / "out.h5", *options_for(name, listing)]
    figures = []
    for _ in range(runs):
        verified = measure(["--verify", *merge], merged)[0]
        both = measure(["--verify", "--reversible", *merge], merged)[0]
        plain, _, plain_bytes = measure(merge, merged)
        seconds, _, size = measure(["--reversible", *merge], merged)
        split, peak_mb, _ = measure(["split", merged / "out.h5", "-o", back], back)
        added = (size / plain_bytes - 1, seconds / plain - 1, both / verified - 1)
        figures.append((*added, split, split / seconds, split / both, peak_mb))
    shutil.rmtree(merged)
    shutil.rmtree(back)
    return [statistics.median(column) for column in zip(*figures)]


def cells(figures):
    forms = {
        "Added bytes": "{:.2%}",
        "Added time": "{:.0%}",
        "With `--verify`": "{:.0%}",
        "Split": "{:.2f} s",
        "In merges": "{:.1f}",
        "In verified merges": "{:.1f}",
        "Its memory": "{:.0f} MB",
    }
    return {title: form.format(figure) for (title, form), figure in zip(forms.items(), figures)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=pathlib.Path, help="where the inputs are kept")
    parser.add_argument("workloads", nargs="*", default=[*TABLES, "sparse"])
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    results = {name: compare(name, arguments.store, arguments.runs) for name in arguments.workloads}
    print_table("Undoing", results, cells)


main()
