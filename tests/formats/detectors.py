"""NeXus, judged by nexusformat, and Geant4's ntuples, laid out as g4tools writes them."""

import h5py
import numpy as np

from harness import equal, main
from merging import built, by_preset, contents, reader
from netcdf import field
from tap import case

FRAMES = field(12, 4, 4)  # so that a file of four frames has as many rows as each axis


def scan(t, cuts, change=lambda entry, rank: None):
    nx = reader("nexusformat.nexus")
    paths = []
    for rank, part in enumerate(map(slice, cuts, cuts[1:])):
        detector = nx.NXdetector(
            data=FRAMES[part],
            count_time=np.full(12, 0.1)[part],
            pixel_mask=np.eye(4, dtype="i4"),
            distance=nx.NXfield(0.2, units="m"),
            module=nx.NXdetector_module(data_size=[4, 4, 1, 1]),
        )
        entry = nx.NXentry(
            nx.NXinstrument(detector=detector),
            nx.NXsample(
                angle=np.arange(12.0)[part], heat=nx.NXlog(time=[rank, rank + 0.5], value=[1, 2])
            ),
            start_time=f"2026-01-0{rank + 1}T10:00:00",
            end_time=f"2026-01-0{rank + 1}T11:00:00",
        )
        root = nx.NXroot(entry=entry)
        entry["plot"] = nx.NXdata(y=np.arange(4.0), x=np.arange(4.0) / 2)
        entry["plot"].makelink(detector["data"])
        entry["plot"].makelink(entry["sample/angle"])
        entry["plot"].attrs["signal"] = "data"
        entry["plot"].attrs["axes"] = ["angle", "y", "x"]
        change(entry, rank)
        paths.append(t.folder / f"scan{rank}.nxs")
        root.save(paths[-1], "w")
    return paths


@case
def nexus_frames_grow_and_the_instrument_stands_once(t):
    for cuts in ((0, 4, 8, 12), (0, 1, 12)):
        by_preset(t, "nexus", *scan(t, cuts), ranks=2)
        entry = reader("nexusformat.nexus").nxload(t.out)["entry"]
        equal(entry["plot"].nxsignal.nxvalue, FRAMES)
        assert [axis.nxvalue.tolist() for axis in entry["plot"].nxaxes] == [
            [*range(12)],
            [0, 1, 2, 3],
            [0, 0.5, 1, 1.5],
        ]
        detector = entry["instrument/detector"]
        shapes = [
            detector[name].shape
            for name in ("data", "count_time", "pixel_mask", "distance", "module/data_size")
        ]
        assert shapes == [(12, 4, 4), (12,), (4, 4), (), (4,)]
        assert len(entry["sample/heat/time"]) == 2 * len(cuts) - 2
        assert str(entry["start_time"]).startswith("2026-01-01")
        assert str(entry["end_time"]).startswith(f"2026-01-0{len(cuts) - 1}")


@case
def nexus_of_the_old_style_and_events(t):
    def content(rank):
        return {
            "entry@NX_class": "NXentry",
            "entry/data/counts": FRAMES[4 * rank : 4 * rank + 4, 0],
            "entry/data/counts@signal": 1,
            "entry/data/counts@axes": "step:energy",
            "entry/data/step": np.arange(4) + 4 * rank,
            "entry/data/energy": [1, 2, 4, 8],
            "entry/bank@NX_class": "NXevent_data",
            "entry/bank/event_id": [5, 6, 7],
            "entry/bank/event_index": [0, 2],
        }

    with h5py.File(by_preset(t, "nexus", *t.files(content(0), content(1)))) as merged:
        equal(merged["entry/data/step"], range(8))
        equal(merged["entry/data/energy"], [1, 2, 4, 8])
        equal(merged["entry/bank/event_index"], [0, 2, 3, 5])


@case
def nexus_files_that_are_no_scan(t):
    def other_axis(entry, rank):
        entry["plot/x"] = np.arange(4.0) + rank

    def histogram(entry, rank):
        entry["plot/edges"] = np.arange(7.0)
        entry["plot"].attrs["axes"] = ["edges", "y", "x"]

    def same_angles(entry, rank):
        entry["sample/angle"] = np.arange(6.0)

    t.refuse(*scan(t, (0, 6, 12), other_axis), naming=["/entry/plot/x", "same axes"])
    t.refuse(*scan(t, (0, 6, 12), histogram), naming=["/entry/plot/edges", "histogram"])
    t.refuse("--strict", *scan(t, (0, 6, 12), same_angles), naming=["angle", "same in every input"])


@case
def nexus_files_that_would_slip_or_be_misread(t):
    def refuses(first, second, *naming):
        both = {"entry@NX_class": "NXentry", "entry/data/counts": [1, 2, 3]}
        both |= {"entry/data@NX_class": "NXdata", "entry/data@signal": "counts"}
        later = {"entry/data/counts": [4, 5]}
        t.refuse("--strict", *t.files(both | first, both | later | second), naming=naming)

    def log(*times, **attributes):
        content = {"entry/log/time": times, "entry/log@NX_class": "NXlog"}
        return content | {f"entry/log/time@{name}": value for name, value in attributes.items()}

    bank = {"entry/bank/event_id": [1], "entry/bank@NX_class": "NXevent_data"}
    refuses({}, {"entry/sample/heat": [7, 8]}, "/entry/sample/heat", "only 1")
    refuses(bank, bank | {"entry/bank/pulse_height": [1]}, "pulse_height", "only 1")
    refuses({"entry/data/scaling_factor": 1}, {"entry/data/scaling_factor": 2}, "scaling_factor")
    refuses(log(0, scaling_factor=1), log(1, scaling_factor=2), "time@scaling_factor")
    refuses(log(0), log(1, offset="2026-01-01"), "time@offset", "only 1")
    refuses(log(0, 1, 2, 9), log(0, 3, 4, 5), "/entry/log/time", "ends at 9")


@case
def nexus_files_without_a_signal_are_appended(t):
    paths = t.files(*({"entry@NX_class": "NXentry", "entry/frames": [r]} for r in range(2)))
    equal(t.merge(*paths)["entry/frames"], [0, 1])


def ntuples(t, events, name="run_t{}.hdf5"):
    def build(file, rank):
        own = events[rank]
        file.create_group("header").attrs.update(writer=np.bytes_("exlib"), data_schema_version=1)
        file.create_group("default_histograms")
        store = file.create_group("default_ntuples/hits")
        store.attrs["class"] = np.bytes_("toolx::hdf5::store")
        store.update(entries=np.uint64(len(own)), columns=np.uint32(3))
        store.update(
            names=np.bytes_(b"bin_x\0volume\0steps\0"),
            forms=np.bytes_(b"double\0string\0vector<int>\0"),
        )
        for column, dtype, make in (
            ("bin_x", "f8", float),
            ("volume", h5py.string_dtype("ascii"), str),
            ("steps", h5py.vlen_dtype("i4"), np.arange),
        ):
            store[f"{column}/entries"] = np.uint64(len(own))
            if own:  # a thread that had no event writes no pages
                pages = store[column].create_dataset("pages", (len(own),), dtype, maxshape=(None,))
                for row, event in enumerate(own):
                    pages[row] = make(event)

    return built(t, len(events), build, name)


@case
def geant4_threads_give_the_file_of_one_thread(t):
    (whole,) = ntuples(t, [[3, 1, 4, 1, 5]], "whole{}.hdf5")
    with h5py.File(
        by_preset(t, "geant4", *ntuples(t, [[], [3, 1], [], [4, 1, 5]]), ranks=2)
    ) as merged:
        assert contents(merged) == contents(h5py.File(whole))


@case
def geant4_ntuples_of_other_columns_are_refused(t):
    paths = ntuples(t, [[1], [2]])
    with h5py.File(paths[1], "a") as file:
        file["default_ntuples/hits/names"][()] = b"bin_x\0volume\0other\0"
    t.refuse(*paths, naming=["/default_ntuples/hits/names"])


main()
