"""The engine's commands in the manual run as written.

Those of rules.md are in rules.py, and the jobs in slurm/without_plugin.py.
"""

import contextlib
import json
import re
import shlex

import h5py
import numpy as np

from harness import SOURCE, equal, main
from tap import case
from undoing import same_file


def write_inputs(t, more=None):
    rng = np.random.default_rng(0)
    content = {
        "/@n_events": 50,
        "spill/evt": range(50),
        "spill/energy": rng.random(50),
        "spill/start": range(0, 500, 10),
        "spill/end": range(10, 510, 10),
        "hits/evt": rng.integers(50, size=400),
        "hits/energy": rng.random(400),
        "hits/position": rng.normal(size=(400, 3)),
        "pulses/time": [5, 25],
    }
    for name in ("subrun{}.h5", "snap_1.{}.h5", "rank{}.h5"):
        paths = t.files(*[content | (more or {})] * 2, name=name)
    (t.folder / "list.txt").write_text("".join(f"{path}\n" for path in paths))


def run_commands(t, text):
    commands = re.findall(r"(?m)^(?:mpiexec -n (\d+) )?h5concat (?!run )(.*)", text)
    assert commands
    for ranks, words in commands:
        assert t.run(*shlex.split(words, comments=True), ranks=int(ranks or 0)) == 0, (
            words,
            t.said,
        )


def code_blocks(page, language="sh"):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (SOURCE / page).read_text())


def rows(t, file, dataset):
    with h5py.File(t.folder / file) as merged:
        return len(merged[dataset])


@case
def readme(t):
    write_inputs(t)
    run_commands(t, "".join(code_blocks("README.md")))
    assert rows(t, "all.h5", "hits/evt") == 800


@case
def user_guide_and_manifest(t):
    write_inputs(t)
    run_commands(t, "".join(code_blocks("docs/user-guide.md")))
    assert rows(t, "again.h5", "hits/evt") == 800
    t.merge("rank{rank}.h5").close()
    run_commands(t, "".join(code_blocks("docs/manifest.md")))
    t.says("matches its manifest")


@case
def the_worked_example_shows_what_happens(t):
    page = (SOURCE / "docs/user-guide.md").read_text()
    inputs = re.findall(r"(?m)^\| `(/\S+)` \| `(.*?)` \| `(.*?)` \|$", page)
    t.files(
        *({row[0]: json.loads(row[1 + rank]) for row in inputs} for rank in range(2)),
        name="run.{}.h5",
    )
    (t.folder / "run.rules").write_text(re.search(r"(?s)```ini\n(.*?)```", page)[1])

    def lines(text):
        return sorted(re.sub(r"[\d.]+ (k?B|s)\b", "", text).splitlines())

    for command, shown in re.findall(r"(?s)```console\n\$ h5concat (.*?)\n(.*?)```", page):
        assert t.run(*shlex.split(command)) == 0 and lines(t.said) == lines(shown), t.said
    with h5py.File(t.folder / "run.h5") as merged:
        shown = re.findall(r"(?m)^\| `/(\S+)` \| `([^`]*)` \|$", page)
        assert len(shown) == len(inputs) == 4
        for path, values in shown:
            equal(merged.attrs[path[1:]] if path[0] == "@" else merged[path], json.loads(values))


@case
def keys(t):
    write_inputs(t)
    counts, windows = code_blocks("docs/keys.md")[:2]
    run_commands(t, counts)
    assert rows(t, "merged.h5", "spill/evt.seq_cnt") == 100
    (t.folder / "merged.h5").unlink()
    run_commands(t, windows)
    assert rows(t, "merged.h5", "pulses/evt.seq") == 4


@case
def recipes(t):
    rng = np.random.default_rng(1)
    position, low, q = 100 * rng.random((900, 3)), 100 * rng.random((9, 3)), rng.random(100)
    more = {
        "gas/pos": position,
        "gas/mass": position[:, 0],
        "halos/low": low,
        "halos/high": low + 30,
    }
    more |= {"inputs/q": q, "targets/y": -q, "events/first": [0, 0], "events/count": [0, 2]}
    write_inputs(t, more)
    run_commands(t, "".join(code_blocks("docs/recipes.md")))
    assert rows(t, "first.h5", "hits/evt") == 200
    assert rows(t, "train3.h5", "spill/evt") == 25
    assert rows(t, "held.h5", "events/first") == 2
    run_commands(t, "".join(code_blocks("docs/boxes.md")))

    found = {"h5py": h5py, "json": json}
    with contextlib.chdir(t.folder):
        for lines in code_blocks("docs/recipes.md", "python"):
            exec(lines, found)
    masses = [2 * position[((position - corner) % 100 < 30).all(1), 0].sum() for corner in low]
    assert np.allclose(found["halo_masses"], masses * 2)
    train = h5py.File(t.folder / "train.h5")["inputs/q"][()]
    assert len(found["labels"]) == round(0.4 * (q > 0.2).sum())
    assert np.allclose(found["features"], (-found["labels"] - train.mean()) / train.std())


@case
def going_back(t):
    write_inputs(t)
    tracing, undoing = code_blocks("docs/undo.md")
    run_commands(t, tracing)
    t.says("/rank1.h5\t12,2")
    run_commands(t, undoing)
    assert not (t.folder / "rank1.h5").exists()
    same_file(t.folder / "subrun1.h5", t.folder / "raw/rank1.h5")


@case
def man_page(t):
    write_inputs(t)
    examples = re.search(
        r"(?s)\.SH EXAMPLES\n(.*?)\.SH", (SOURCE / "man/h5concat.1.in").read_text()
    )
    run_commands(t, examples[1].replace(r"\-", "-").replace(r"\(aq", "'"))
    assert rows(t, "run.h5", "hits/evt.seq") == rows(t, "snap_1.h5", "hits/evt") == 800


main()
