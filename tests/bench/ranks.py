"""Measures the work that more ranks do not divide, and prints the model of docs/performance.md.

Each merge runs on 64 ranks, with few and with many of one thing. A rank's work is the processor
time of its main thread outside MPI, so it does not matter that the ranks share the cores.
"""

import shutil
import statistics

import h5py
import numpy as np

from harness import trial
from measure import calls_of

RANKS = 64
NODE_BYTES, NODE_SECONDS, CHUNK_BYTES, TASK_BYTES, DATASETS = 10e9, 10, 2**20, 2**23, 17_000


def copies(t, count, write):
    """Returns the options that name so many files like the one that `write` fills."""
    paths = [t.folder / f"input{number}.h5" for number in range(count)]
    with h5py.File(paths[0], "w") as file:
        write(file)
    for path in paths[1:]:
        shutil.copyfile(paths[0], path)
    (t.folder / "list").write_text("".join(f"{path}\n" for path in paths))
    return ["-i", "list"]


def chunks(t, count, arrays=1):
    def write(file):
        for number in range(arrays):
            values = np.ones(count // arrays // RANKS, "u1")
            file.create_dataset(f"x{number}", data=values, maxshape=(None,))

    return ["--chunk-rows=1", "--codec=none", *copies(t, RANKS, write)]


def chunks_of_many(t, count):
    return chunks(t, count, arrays=1000)


def strings(t, count):
    words = np.full(count // RANKS, "a word", object)
    return copies(t, RANKS, lambda file: file.create_dataset("x", data=words))


def tasks(t, count):
    """Of one array, which is never written, and in a dry run never read."""
    length = count // RANKS * TASK_BYTES
    return ["--dry-run", *copies(t, RANKS, lambda file: file.create_dataset("x", (length,), "u1"))]


def datasets(t, count):
    def write(file):
        for number in range(count):
            file[f"g{number // 16}/x{number % 16}"] = [number]

    return copies(t, RANKS, write)


def inputs(t, count):
    return copies(t, count, lambda file: file.create_dataset("x", data=[1]))


def microseconds(prepare, few, many, is_shared):
    """For each: the busiest rank's excess if all share the work, or else all of rank 0's."""
    seconds = []
    for count in (few, many):
        with trial() as t:
            options = ["-q", "-t1", "--verify", "--rules=none", *prepare(t, count)]
            calls = calls_of(t, "work", *options, ranks=RANKS)
        work = {int(rank): float(spent) for rank, spent in calls}
        excess = max(work.values()) - statistics.median(work.values())
        seconds.append(excess if is_shared else work[0])
    return max(0, seconds[1] - seconds[0]) / (many - few) * 1e6


def main():
    costs = {
        "dataset": microseconds(datasets, 1000, 9000, False),
        "input": microseconds(inputs, 1000, 11_000, False),
        "task of one array": microseconds(tasks, 64_000, 1_088_000, True),
        "chunk of one array": microseconds(chunks, 64_000, 6_464_000, True),
        "chunk, among 1,000 arrays": microseconds(chunks_of_many, 64_000, 6_464_000, True),
        "variable-length value": microseconds(strings, 64_000, 12_864_000, True),
    }
    print("| For each | One rank spends |\n|---|---|")
    for name, cost in costs.items():
        print(f"| {name} | {cost:.3g} µs |")
    for name in ("chunk of one array", "chunk, among 1,000 arrays"):
        arrays = DATASETS if "among" in name else 1
        per_node = costs["input"] + NODE_BYTES / CHUNK_BYTES * costs[name]
        per_node += NODE_BYTES / TASK_BYTES * costs["task of one array"] / arrays
        nodes = (NODE_SECONDS * 1e6 - arrays * costs["dataset"]) / per_node
        print(f"Datasets: {arrays:,}. That takes as long as the nodes from {nodes:,.0f} nodes on.")


main()
