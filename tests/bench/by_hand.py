"""The loop that users write for themselves: by_hand.py OUTPUT INPUT..."""

import contextlib
import sys

import h5py
import numpy as np

from harness import datasets

with contextlib.suppress(ImportError):
    import hdf5plugin  # noqa: F401 - it registers its filters

inputs = [h5py.File(path) for path in sys.argv[2:]]
with h5py.File(sys.argv[1], "w") as file:
    for name in datasets(inputs[0]):
        rows = np.concatenate([each[name][()] for each in inputs])
        file.create_dataset(name, data=rows, compression="gzip" if rows.size else None)
