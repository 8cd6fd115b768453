"""Joining along coordinates, epochs and packing, judged by xarray, cftime and netCDF's library."""

import itertools
import re
import shlex
import subprocess

import h5py
import numpy as np

from harness import equal, main
from merging import reader, rules
from netcdf import field, variables, write_netcdf
from tap import case


def weather(times="2024-02-26", periods=12, freq="6h"):
    xr, pd = reader("xarray"), reader("pandas")
    rng = np.random.default_rng(0)
    time = pd.date_range(times, periods=periods, freq=freq)
    return xr.Dataset(
        {
            "T": (("time", "lat", "lon"), rng.random((periods, 4, 3)), {"units": "K"}),
            "rain": (("lat", "time"), rng.random((4, periods), "f4")),
            "height": (("lat", "lon"), rng.random((4, 3))),
        },
        {"time": time, "lat": [60.0, 30.0, 0.0, -30.0], "lon": [0, 1, 2], "level": 850},
    )


def saved(t, parts, **how):
    paths = [t.folder / f"part{number}.nc" for number in range(len(parts))]
    for path, part in zip(paths, parts):
        part.to_netcdf(path, **how)
    return paths


def is_dataset(t, expected):
    with reader("xarray").open_dataset(t.out) as merged:
        reader("xarray").testing.assert_identical(merged.load(), expected)


def merges_to(t, expected, *arguments, **how):
    t.merge("--verify", "--strict", *arguments, **how).close()
    is_dataset(t, expected)


def offered(t):
    return shlex.split(re.search(r"--along \S+", t.said)[0])


@case
def slices_in_any_order_give_what_combine_by_coords_does(t):
    xr, whole = reader("xarray"), weather()
    for name, cuts in (("time", (0, 1, 2, 7, 12)), ("lat", (0, 1, 3, 4)), ("lon", (0, 2, 3))):
        parts = [whole.isel({name: slice(*ends)}) for ends in zip(cuts, cuts[1:])]
        for version, ranks in (("NETCDF4", 0), ("NETCDF3_64BIT", 3)):
            paths = saved(t, parts[1:] + parts[:1], format=version)
            loaded = [xr.load_dataset(path) for path in paths]
            expected = xr.combine_by_coords(
                loaded, data_vars="minimal", compat="equals", join="exact"
            )
            merges_to(t, expected, *paths, ranks=ranks)
            is_dataset(t, whole)
            t.says(f"joined along {name}")


@case
def single_steps_get_a_finer_unit(t):
    for freq, unit in (
        ("1h", "hours"),
        ("90s", "seconds"),
        ("1ms", "milliseconds"),
        ("1D", "days"),
    ):
        whole = weather(periods=4, freq=freq)
        merges_to(t, whole, *saved(t, [whole.isel(time=[step]) for step in range(4)]), ranks=2)
        t.says(f'converted to "{unit} since 2024-02-26')


@case
def a_scalar_coordinate_becomes_the_first_axis(t):
    xr, whole = reader("xarray"), weather(periods=3)
    whole = whole.assign_coords(area=whole.height * 2).drop_vars("height")
    parts = [whole.isel(time=step) for step in range(3)]
    expected = xr.concat(parts, "time", data_vars="all", coords="different", compat="equals")
    paths = saved(t, parts)
    merges_to(t, expected, *paths[::-1], ranks=2)
    merges_to(t, expected, "--along", "time", *paths)
    t.merge(*paths[:2]).close()
    assert t.run("-a", "--verify", "-o", t.out, paths[2]) == 0, t.said
    is_dataset(t, expected)


@case
def ensembles_with_records_are_told_the_option(t):
    xr = reader("xarray")
    parts = [
        (weather() + rank).assign_coords(member=name, seed=rank)
        for rank, name in enumerate(["b", "aa"])
    ]
    paths = saved(t, parts, unlimited_dims=["time"])
    t.refuse(*paths, naming=["--along '/member'"])
    expected = xr.concat(parts, "member", data_vars="all", coords="different", compat="equals")
    merges_to(t, expected, *offered(t), *paths)


@case
def files_that_hold_different_variables(t):
    whole = weather()
    halves = (slice(0, 5), slice(5, None))
    for unlimited, cuts in itertools.product(([], ["time"]), ([slice(None)], halves[::-1])):
        parts = [whole[[name]].isel(time=cut) for name in ("rain", "T") for cut in cuts]
        paths = saved(t, [whole[["height"]], *parts], unlimited_dims=None)
        for path, part in zip(paths[1:], parts):
            part.to_netcdf(path, unlimited_dims=unlimited)
        merges_to(t, whole, *paths, ranks=2)
        merges_to(t, whole, "--along", "time", *paths)
    t.out.unlink()
    t.refuse(*paths[:-1], naming=["/T", "cover"])
    merges_to(t, whole.drop_vars("T"), *t.advice(), *paths[:-1])


@case
def dimensions_that_the_inputs_number_differently(t):
    contents = [
        {"a": ("x y", field(2, 3))},
        {"b": ("z y", field(2, 3)), "c": ("z x", field(2, 2))},
        {"d": ("y w x", field(3, 2, 2))},
    ]
    for version in ("NETCDF4", "NETCDF3_CLASSIC"):
        paths = [
            write_netcdf(t.folder / f"v{n}.nc", c, {}, version) for n, c in enumerate(contents)
        ]
        t.merge("--verify", *paths).close()
        assert variables(t.out) == {k: v for path in paths for k, v in variables(path).items()}


@case
def labels_are_joined_in_the_order_given_unless_one_repeats(t):
    xr = reader("xarray")
    for labels in (["Oslo", "Rome", "Bern", "Reykjavik"], [7, 2, 9, 4]):
        whole = xr.Dataset({"T": ("station", [1.0, 2, 3, 4])}, {"station": labels})
        parts = [whole.isel(station=[0, 1, 2]), whole.isel(station=[3])]
        for version in ("NETCDF4", "NETCDF3_CLASSIC")[: 1 + (labels[0] == 7)]:
            merges_to(t, whole, *saved(t, parts, format=version), ranks=2)
        t.out.unlink()
        t.refuse(*saved(t, [parts[0], whole.isel(station=[3, 1, 0])]), naming=["/station"])


@case
def nothing_is_guessed_without_clear_evidence(t):
    whole = weather()
    overlapping = [whole.isel(time=slice(0, 7)), whole.isel(time=slice(5, 12))]
    tiles = [whole.isel(lat=[0, 1], lon=[0]), whole.isel(lat=[2, 3], lon=[1])]
    twice = [whole.isel(time=[0]), whole.isel(time=[1]), whole.isel(time=[1]) + 1]
    rounded = [
        whole.isel(lat=[0]).assign_coords(lat=[lat]) for lat in (0.1, float(np.float32(0.1)))
    ]
    for parts in (overlapping, tiles, twice, rounded):
        t.refuse(*saved(t, parts), naming=["part1.nc"])
    paths = saved(t, overlapping)
    t.refuse("--along", "time", "--strict", *paths, naming=["/time=unique"])
    t.refuse("--along", "Time", *paths, naming=["Time", "lat", "time"])
    t.refuse("--along", "T", *paths, naming=["no input has a dimension or a scalar named T"])


@case
def along_keeps_the_order_and_sort_by_sees_the_converted_times(t):
    whole = weather()
    paths = saved(t, [whole.isel(time=slice(start, start + 4)) for start in (8, 0, 4)])
    t.refuse("--along", "time", "--strict", *paths, naming=["--sort-by"])
    merges_to(t, whole, "--along", "time", "--sort-by", "/time", *paths, ranks=2)


@case
def appending_slices(t):
    whole = weather()
    paths = saved(t, [whole.isel(time=slice(start, start + 3)) for start in range(0, 12, 3)])
    t.merge(*paths[:2]).close()
    assert t.run("-a", "--verify", "-o", t.out, paths[3], paths[2]) == 0, t.said
    is_dataset(t, whole)
    t.merge(*paths[1:]).close()
    assert t.run("-a", "-o", t.out, paths[0]) == 1
    t.says("--along '/time'")


def timed(t, *times, **attributes):
    """Each of `times` is units and values."""
    return [
        write_netcdf(
            t.folder / f"t{rank}.nc",
            {
                "time": ("time", values, {"units": units, "bounds": "ends"} | attributes),
                "ends": ("time two", np.stack([values, values + 1], 1)),
            },
            unlimited="time",
        )
        for rank, (units, values) in enumerate(times)
    ]


def dates(path, name):
    with reader("netCDF4").Dataset(path) as file:
        time = file["time"]
        return reader("cftime").num2date(file[name][:], time.units, time.calendar).tolist()


@case
def every_calendar_agrees_with_cftime(t):
    epochs = [
        "days since 1-1-1 00:00:0.0",
        "hours since 1500-02-28 12:00",
        "Days since 1582-10-04",
        "minutes since 1582-10-15T06:30:00Z",
        "seconds since 1900-3-1 0:0:30 +05:30",
        "hr since 2000-02-28 00:00:00 UTC",
        "days since 2101-12-30",
    ]
    calendars = (
        "standard",
        "gregorian",
        "proleptic_gregorian",
        "julian",
        "noleap",
        "366_day",
        "360_day",
    )
    for calendar in calendars:
        paths = timed(t, *((epoch, np.int32([0, 2])) for epoch in epochs), calendar=calendar)
        t.merge("--verify", *paths).close()
        for name in ("time", "ends"):
            assert dates(t.out, name) == sum((dates(path, name) for path in paths), []), calendar


@case
def bounds_go_by_the_calendar_and_the_epoch_of_their_coordinate(t):
    def files(bounds_units, **more):
        return [
            write_netcdf(
                t.folder / f"t{year}.nc",
                {
                    "time": (
                        "time",
                        [1],
                        {"units": since, "bounds": "ends", "calendar": "360_day"},
                    ),
                    "ends": ("time two", [[0, 2]], {"units": bounds_units or since}),
                }
                | {name: ("time", [0], {"units": since}) for name in more},
                unlimited="time",
            )
            for year, since in enumerate(("days since 2000-01-01", "days since 2001-01-01 12:00"))
        ]

    for units in (None, "days"):
        with t.merge("--verify", *files(units)) as merged:
            equal(merged["ends"][:] / 24, [[0, 2], [360.5, 362.5]])
            assert merged["ends"].attrs["units"].startswith(b"hours")
    t.out.unlink()
    t.refuse(*files(None, start=True), naming=["/start@units"])


@case
def durations_are_converted(t):
    xr = reader("xarray")
    steps = np.array([0, 24, 30, 36], "m8[h]").astype("m8[ns]")
    whole = xr.Dataset({"T": ("step", [1.0, 2, 3, 4])}, {"step": steps})
    t.merge("--verify", *saved(t, [whole.isel(step=[2, 3]), whole.isel(step=[0, 1])])).close()
    xr.testing.assert_equal(xr.load_dataset(t.out, decode_timedelta=True), whole)


@case
def what_was_never_written_stays_missing(t):
    def files(dtype, version):
        never = reader("netCDF4").default_fillvals[dtype]
        return [
            write_netcdf(
                t.folder / f"n{rank}.nc",
                {
                    "time": ("time", np.array([1, never], dtype), {"units": units}),
                    "T": ("time", np.array([3, never], dtype), {"scale_factor": 1.0 + rank}),
                },
                {},
                version,
                "time",
            )
            for rank, units in enumerate(("seconds since 1900-01-01", "days since 1989-12-31"))
        ]

    for dtype, version in itertools.product(("i2", "i4"), ("NETCDF4_CLASSIC", "NETCDF3_CLASSIC")):
        t.merge("--verify", "--unpack", *files(dtype, version)).close()
        assert variables(t.out)["time"][1] == [1, None, 32872 * 86400, None]
        assert variables(t.out)["T"][1] == [3, None, 6, None]
        subprocess.run(["ncdump", t.out], check=True, stdout=subprocess.DEVNULL)
    with t.merge(files("i4", "NETCDF4_CLASSIC")[0]) as merged:
        assert "_nc3_strict" in merged.attrs


@case
def a_variable_must_have_the_same_dimensions_in_all_files(t):
    for other, unlimited in itertools.product(("time x y", "time y z"), ("time", None)):
        paths = [
            write_netcdf(
                t.folder / f"d{rank}.nc",
                {"time": ("time", [rank]), "T": (dimensions, field(1, 2, 2))},
                unlimited=unlimited,
            )
            for rank, dimensions in enumerate(("time y x", other))
        ]
        t.refuse(*paths, naming=["d1.nc", "of /T is the dimension"])


@case
def variables_at_their_own_heights_get_no_axis(t):
    whole = weather()
    parts = [whole[[name]].assign_coords(level=level) for name, level in (("T", 2), ("rain", 10))]
    paths = saved(t, parts)
    t.refuse(*paths, naming=["their own level"])
    t.merge(*t.advice(), *paths).close()
    equal(variables(t.out)["rain"][1], whole.rain)


@case
def along_joins_bare_dimensions_and_plain_hdf5(t):
    paths = [write_netcdf(t.folder / f"o{r}.nc", {"T": ("obs", [r, 5])}) for r in range(2)]
    t.refuse(*paths, naming=["--along '/obs'"])
    equal(t.merge(*offered(t), *paths)["T"], [0, 5, 1, 5])
    paths = t.files(*({"x": [r], "v": [[7], [r]], "v@rank": r} for r in range(2)))
    for path in paths:
        with h5py.File(path, "a") as file:
            file["v"].dims[1].attach_scale(file["x"])
    with t.merge("--along", "x", *paths) as merged:
        equal(merged["v"], [[7, 7], [0, 1]])
        equal(merged["v"].attrs["rank"], [0, 1])


@case
def types_widen_and_missing_times_stay_missing(t):
    first, later = "hours since 2000-01-01", "hours since 2020-01-01"
    hours = 7305 * 24
    with t.merge(
        *timed(t, (first, np.int16([1, -9])), (later, np.int16([1, -9])), _FillValue=-9)
    ) as merged:
        equal(merged["time"], [1, -9, hours + 1, -9])
    assert variables(t.out)["time"][1] == [1, None, hours + 1, None]
    third = np.float32([1 / 3, np.nan])
    with t.merge(*timed(t, (first, third), (later, third))) as merged:
        equal(
            merged["time"][:], third.astype("f8").tolist() + (third.astype("f8") + hours).tolist()
        )
    with t.merge(
        *timed(t, (first, np.float32([1])), (later, np.float32([1])), valid_max=np.float32(2))
    ) as merged:
        assert merged["time"].dtype == "f4"
        equal(merged["time"].attrs["valid_max"], [hours + 2])


@case
def times_that_cannot_be_converted_are_refused(t):
    one, days = np.int64([1]), "days since 2000-01-01"
    for units in ("months since 2000-01-01", "days since 2001-02-29", "days since launch", "days"):
        t.refuse(*timed(t, (days, one), (units, one)), naming=["/time@units"])
    t.refuse(
        *timed(t, ("days since 1000-01-01", one), ("ns since 2000-01-01", one)), naming=["64 bits"]
    )
    far = [
        ("hours since 1-1-1", np.float64([0])),
        ("seconds since 9000-01-01", np.float64([0.00001])),
    ]
    t.refuse(*timed(t, *far), naming=["t1.nc", "not exact"])
    t.refuse(
        *timed(t, (days, one), ("days since 1999-12-30", one), _FillValue=-1), naming=["missing"]
    )
    paths = timed(t, (days, one), ("days since 2000-01-09", one))
    equal(t.merge(*rules("/time@units=first"), *paths)["time"], [1, 1])


@case
def unpacking_gives_what_netcdf_reads(t):
    def packed(rank, real):
        raw = np.random.default_rng(rank).integers(-30000, 30000, (40, 1000)).astype("i2")
        raw[0, :3] = -32000, 32000, 30001
        packing = {"scale_factor": real((-0.1, 0.37)[rank]), "add_offset": real(273.15 * rank)}
        marks = {"_FillValue": np.int16(-32000), "missing_value": np.int16(32000)}
        unsigned = {"_Unsigned": "true", "scale_factor": real(2), "_FillValue": np.int8(-1)}
        return {
            "T": ("time x", raw, packing | marks | {"units": "K"}),
            "U": ("time", raw[:, 0].astype("i1"), unsigned),
            "half": ("time", raw[:, 1], {"add_offset": real(0.5)} if rank else {}),
            "one": ("", np.int16(4 >> rank), {"scale_factor": real(1 + rank)}),
        }

    for real, version in ((np.float32, "NETCDF4"), (np.float64, "NETCDF3_CLASSIC")):
        paths = [
            write_netcdf(t.folder / f"p{r}.nc", packed(r, real), {}, version, "time")
            for r in (0, 1)
        ]
        t.out.unlink(missing_ok=True)
        t.refuse(*paths, naming=["--unpack"])
        with t.merge("--verify", "--unpack", "--threads", 2, *paths, ranks=2) as merged:
            assert merged["T"].dtype == real
        got, parts = variables(t.out), [variables(path) for path in paths]
        for name in ("T", "U", "half"):
            assert got[name][1] == parts[0][name][1] + parts[1][name][1], name
        assert got["one"][1] == 4


@case
def unpacked_limits_hide_the_same_values(t):
    own = {"scale_factor": -0.5, "valid_min": np.int16(2), "valid_max": np.int16(4)}
    path = write_netcdf(t.folder / "p.nc", {"T": ("x", np.int16(range(6)), own)})
    t.merge("--unpack", path).close()
    assert variables(t.out) == variables(path) == {"T": (("x",), [None, None, -1, -1.5, -2, None])}
    t.merge("--unpack", write_netcdf(path, {"T": ("x", [1])})).close()
    t.says("--unpack has no effect")


main()
