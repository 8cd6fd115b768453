"""usage: paced_writer.py FOLDER STEPS MEGABYTES SECONDS [TURNS]

One rank of a program that writes a set every so many seconds, or else after so many turns of work.
SECONDS may be a list, with commas, for the first steps.
It notes in ./times.RANK when it started, when it began each set, and when it ended.
"""

import os
import sys
import time

import h5py
import numpy as np

folder, steps, megabytes, seconds, turns = (*sys.argv[1:], 0)[:5]
rank = os.environ.get("SLURM_PROCID") or os.environ["RANK"]
values = np.random.default_rng(int(rank)).normal(size=int(megabytes) * 250000).astype("f4")
times = [time.time()]
for step in range(int(steps)):
    time.sleep(float(seconds.split(",")[: step + 1][-1]))
    sum(range(int(turns)))
    times.append(time.time())
    with h5py.File(f"{folder}/snap_{step}.{rank}.h5", "w") as file:
        file["x"] = values
with open(f"times.{rank}", "w") as notes:
    print(*times, time.time(), file=notes)
