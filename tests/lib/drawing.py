"""What the property tests share: random ways to store inputs, and to run a merge."""

import os

from merging import built, create

SEEDS = range(*map(int, os.environ.get("H5CONCAT_TEST_SEEDS", "0:20").split(":")))


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def draw_storage(rng, shape, dtype):
    if rng.random() < 0.3:
        return {}
    is_plain = not dtype.hasobject
    return {
        "chunks": tuple(int(rng.integers(length // 9 + 1, length + 3)) for length in shape),
        "maxshape": (None,) * len(shape),
        "compression": pick(rng, (None, "gzip")),
        "shuffle": is_plain and rng.random() < 0.5,
        "fletcher32": is_plain and rng.random() < 0.2,
    }


def draw_run(rng):
    choices = (["-c"], ["-b", 1], ["-m", 0], ["-z", rng.integers(4)], ["--threads", 3])
    options = [word for choice in choices if rng.random() < 0.35 for word in choice]
    if "-c" in options:
        options = options[: 3 if "-b" in options else 1]
    elif rng.random() < 0.3:
        options += ["--chunk-rows", rng.integers(20, 200)]
    return ["--verify", *options], pick(rng, (0, 0, 2, 3))


def write_inputs(t, rng, inputs, attributes=None):
    """`inputs` has a dict of (values, type) by path for each file."""

    def build(file, rank):
        for path, (values, dtype) in inputs[rank].items():
            shape = values.shape[: values.ndim - dtype.ndim]
            create(file, path, values, dtype, **draw_storage(rng, shape, dtype))
        file.attrs.update(attributes[rank] if attributes else {})

    return built(t, len(inputs), build, libver=pick(rng, ("earliest", "latest")))
