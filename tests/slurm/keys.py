"""Keys across inputs that only their own node can read."""

import h5py

from cluster import WRITE, main
from harness import column, equal, write_file
from tap import case


@case
def global_keys_counts_and_order(c):
    for rank in range(3):
        event = (rank + 1) % 3
        content = {
            "spill/evt": [event],
            "hits/evt": [rank] * (rank + 1),
            "hits/run": [7] * (rank + 1),
        }
        write_file(c.root / f"in/events{rank}.h5", content)
    job = c.submit(
        "--h5-concat=events{rank}.h5",
        "--h5-concat-options=-k run,evt --key-from /hits/run --key-scope global --key-counts"
        " --sort-by evt",
        script=WRITE.replace("/rank", "/events"),
    ).ended("merged", "3 files", "verified")
    merged = h5py.File(job.folder / "events.h5")
    equal(merged["spill/evt"], [0, 1, 2])
    equal(merged["spill/run"], [7, 7, 7])
    equal(merged["hits/evt.seq"], column([2, 2, 2, 0, 1, 1]))
    equal(merged["hits/evt.seq_cnt"], [[0, 1], [1, 2], [2, 3]])


main()
