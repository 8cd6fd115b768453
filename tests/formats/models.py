"""WRF, ROMS, MITgcm and BOUT++: a whole is cut as their sources say, and must come back."""

import itertools
import subprocess

import numpy as np

from harness import equal, main
from merging import by_preset, reader
from netcdf import field, variables, write_netcdf
from tap import case

CLASSIC = "NETCDF3_64BIT_OFFSET"


def part_of(whole, cut):
    return {
        name: (dims, np.array(values)[tuple(cut.get(dim, slice(None)) for dim in dims.split())])
        for name, (dims, values) in whole.items()
    }


def integers(**numbers):
    return {name: np.int32(value) for name, value in numbers.items()}


def is_whole(t, whole):
    merged = variables(t.out)
    for name, (dims, values) in whole.items():
        assert merged[name] == (tuple(dims.split()), np.asarray(values).tolist()), name


def attributes(t):
    with reader("netCDF4").Dataset(t.out) as file:
        return file.__dict__


def letters(text):
    return np.array([list(text)], "S1")


WRF = {
    "Times": ("Time DateStrLen", letters("2000-01-24_12:00:00")),
    "T": ("Time bottom_top south_north west_east", field(1, 2, 5, 7)),
    "U": ("Time bottom_top south_north west_east_stag", field(1, 2, 5, 8)),
    "V": ("Time bottom_top south_north_stag west_east", field(1, 2, 6, 7)),
    "ZNW": ("Time bottom_top_stag", field(1, 3)),
}


def wrf(t, xs, ys, whole=WRF, name="wrfout"):
    paths = []
    for y, x in itertools.product(itertools.pairwise(ys), itertools.pairwise(xs)):
        numbers, cut = {}, {}
        for axis, (start, end), size in (("west_east", x, 7), ("south_north", y, 5)):
            cut |= {axis: slice(start, end), f"{axis}_stag": slice(start, end + (end == size))}
            prefix = axis.upper().replace("_", "-")
            numbers[f"{prefix}_GRID_DIMENSION"] = size + 1
            for kind, own in (("UNSTAG", cut[axis]), ("STAG", cut[f"{axis}_stag"])):
                numbers[f"{prefix}_PATCH_START_{kind}"] = own.start + 1
                numbers[f"{prefix}_PATCH_END_{kind}"] = own.stop
        path = t.folder / f"{name}_{len(paths):04}"
        paths.append(write_netcdf(path, part_of(whole, cut), integers(**numbers), CLASSIC, "Time"))
    return paths


@case
def wrf_patches_become_the_whole_file(t):
    (one,) = wrf(t, (0, 7), (0, 5), name="one")
    with reader("netCDF4").Dataset(one) as file:
        expected = file.__dict__
    for xs, ys in (((0, 2, 3, 7), (0, 3, 5)), ((0, 7), (0, 1, 5)), ((0, 4, 7), (0, 5))):
        by_preset(t, "wrf", *wrf(t, xs, ys)[::-1], ranks=2)
        is_whole(t, WRF)
        assert attributes(t) == expected


@case
def wrf_sets_that_are_not_one_whole(t):
    paths = wrf(t, (0, 4, 7), (0, 3, 5))
    t.refuse(*paths[:2], naming=["missing tile"])
    t.refuse(paths[0], naming=["missing tile"])
    later = wrf(
        t,
        (0, 4, 7),
        (0, 3, 5),
        WRF | {"Times": ("Time DateStrLen", letters("2000-01-24_13:00:00"))},
        "later",
    )
    t.refuse(*paths[:3], later[3], naming=["different times"])
    t.merge(paths[0], later[0]).close()
    assert np.shape(variables(t.out)["U"][1]) == (2, 2, 3, 4)
    t.out.unlink()
    fire = WRF | {"FUEL": ("Time west_east_subgrid", np.zeros((1, 4)))}
    t.refuse(*wrf(t, (0, 4, 7), (0, 5), fire), naming=["west_east_subgrid", "fire"])


@case
def wrf_times_by_the_pattern_that_is_advised(t):
    for time in ("2000-01-24_12:00:00", "2000-01-24_13:00:00"):
        wrf(
            t,
            (0, 4, 7),
            (0, 5),
            WRF | {"Times": ("Time DateStrLen", letters(time))},
            f"wrfout_d01_{time}",
        )
    assert t.run("-o", "whole_{time}", "wrfout_d01_{time}_{rank}") == 0, t.said
    t.merge("whole_2000-01-24_12:00:00", "whole_2000-01-24_13:00:00").close()
    assert variables(t.out)["U"][1] == WRF["U"][1].tolist() * 2


ROMS = {
    "ocean_time": ("time", [0.0, 60]),
    "zeta": ("time eta_rho xi_rho", field(2, 8, 10)),
    "u": ("time s_rho eta_rho xi_u", field(2, 3, 8, 9)),
    "v": ("time s_rho eta_v xi_rho", field(2, 3, 7, 10)),
    "xi_rho": ("xi_rho", np.arange(10.0)),
}


def roms(t, describe):
    """`describe` gets a tile's rank, column, row and first rho points."""
    paths = []
    for (row, y), (column, x) in itertools.product(
        enumerate(itertools.pairwise((0, 5, 8))), enumerate(itertools.pairwise((0, 3, 5, 10)))
    ):
        cut = {"xi_rho": slice(*x), "xi_u": slice(max(x[0] - 1, 0), x[1] - 1)}
        cut |= {"eta_rho": slice(*y), "eta_v": slice(max(y[0] - 1, 0), y[1] - 1)}
        numbers = integers(**describe(len(paths), column, row, x[0] + 1, y[0] + 1))
        paths.append(
            write_netcdf(
                t.folder / f"his.{len(paths)}.nc", part_of(ROMS, cut), numbers, CLASSIC, "time"
            )
        )
    return paths


@case
def ucla_roms_and_croco(t):
    for describe in (
        lambda rank, column, row, i, j: {"partition": [rank, 6, i, j], "globaldims": [8, 6]},
        lambda rank, column, row, i, j: {"partition": [rank, 6, i, j]},
        lambda rank, column, row, i, j: {"partition": [column, row, 3, 2]},
        lambda rank, column, row, i, j: {
            "partition": [column, row, 3, 2],
            "partition_ucla": [rank, 6, i, j, 8, 6],
        },
    ):
        paths = roms(t, describe)
        by_preset(t, "roms", *paths, ranks=3)
        is_whole(t, ROMS)
        assert not any("partition" in name for name in attributes(t))
        t.out.unlink()
        t.refuse(*paths[:3], naming=["has 6 files"])


@case
def croco_without_its_land(t):
    paths = roms(
        t,
        lambda rank, column, row, i, j: {
            "partition": [column, row, 3, 2],
            "partition_ucla": [rank, 5, i, j, 8, 6],
        },
    )
    t.merge("--verify", *paths[:-1]).close()
    zeta = np.ma.masked_array(ROMS["zeta"][1])
    zeta[:, 5:, 5:] = np.ma.masked
    assert variables(t.out)["zeta"][1] == zeta.tolist()


MITGCM = {
    "T": ("T", [0.0, 10]),
    "iter": ("T", np.int32([0, 1])),
    **{
        name: (name, np.arange(size + 0.0))
        for name, size in (("X", 6), ("Xp1", 7), ("Y", 4), ("Yp1", 5))
    },
    "Temp": ("T Z Y X", field(2, 3, 4, 6)),
    "U": ("T Z Y Xp1", field(2, 3, 4, 7)),
    "vorticity": ("T Yp1 Xp1", field(2, 5, 7)),
}


def mitgcm(t, more=lambda tile, x, y: {}):
    sizes = {"sNx": 2, "sNy": 2, "nSx": 1, "nSy": 2, "nPx": 3, "nPy": 1, "Nx": 6, "Ny": 4, "Nr": 3}
    paths = []
    for tile, (y, x) in enumerate(itertools.product((0, 2), (0, 2, 4)), 1):
        cut = {
            "X": slice(x, x + 2),
            "Xp1": slice(x, x + 3),
            "Y": slice(y, y + 2),
            "Yp1": slice(y, y + 3),
        }
        numbers = integers(
            **sizes | {"tile_number": tile, "bi": 1, "bj": y // 2 + 1} | more(tile, x, y)
        )
        path = t.folder / f"state.0000000000.t{tile:03}.nc"
        paths.append(write_netcdf(path, part_of(MITGCM, cut), numbers, "NETCDF3_CLASSIC", "T"))
    return paths


@case
def mitgcm_tiles_give_what_its_own_reader_does(t):
    def exch2(tile, x, y):
        return {
            "exch2_txGlobalo": x + 1,
            "exch2_tyGlobalo": y + 1,
            "exch2_myFace": 1,
            "Nx": 12,
            "Ny": 2,
        }

    def second_face(tile, x, y):
        return exch2(tile, x + 6, y) | {"exch2_tBasex": x, "exch2_tBasey": y}

    by_preset(t, "mitgcm", *mitgcm(t, second_face))
    is_whole(t, MITGCM)
    for paths in (mitgcm(t, *more) for more in ([], [exch2])):
        by_preset(t, "mitgcm", *paths, ranks=2)
        is_whole(t, MITGCM)
        theirs = reader("MITgcmutils").rdmnc(str(t.folder / "state.*.nc"), ["Temp", "U"])
        subprocess.run(["nccopy", "-k", "2", t.out, t.folder / "classic"], check=True)
        for name, values in theirs.items():
            equal(variables(t.out)[name][1], values)
            equal(reader("MITgcmutils").rdmnc(str(t.folder / "classic"), [name])[name], values)
        assert (attributes(t)["sNx"], attributes(t)["sNy"], attributes(t)["nPx"]) == (6, 4, 1)
        t.out.unlink()
        t.refuse(*paths[:3], naming=["tile"])
    cube = mitgcm(t, lambda tile, x, y: exch2(tile, x, y) | {"exch2_myFace": tile})
    t.refuse(*cube, naming=["cubed sphere"])


BOUT = {
    "t_array": ("t", [0.0, 1]),
    "n": ("t x y z", field(2, 13, 10, 2)),
    "dx": ("x y", field(13, 10)),
}


def bout(t, more=None, **changes):
    sizes = {"MXSUB": 3, "MYSUB": 4, "MZSUB": 2, "MXG": 2, "MYG": 1, "MZG": 0, "NXPE": 3, "NYPE": 2}
    sizes |= {
        "NZPE": 1,
        "nx": 13,
        "ny": 8,
        "nz": 2,
        "MZ": 2,
        "ny_inner": 4,
        "jyseps2_1": 3,
        "jyseps1_2": 3,
    }
    paths = []
    for rank, (j, i) in enumerate(itertools.product(range(2), range(3))):
        tile = part_of(BOUT, {"x": slice(3 * i, 3 * i + 7), "y": slice(4 * j, 4 * j + 6)})
        stale = tile["n"][1]
        stale[:, : 2 * (i > 0)] = stale[:, 7 - 2 * (i < 2) :] = stale[:, :, 0 if j else 5] = -1
        numbers = integers(**sizes | changes, PE_XIND=i, PE_YIND=j, MYPE=rank) | {
            "BOUT_VERSION": 5.1
        }
        tile |= {name: ("", value) for name, value in numbers.items()} | (more or {})
        tile["wall_time"] = ("t", [0.0, rank])
        paths.append(write_netcdf(t.folder / f"BOUT.dmp.{rank}.nc", tile, unlimited="t"))
    return paths


@case
def bout_dumps_give_what_collect_does(t):
    def collected(folder):
        return reader("boutdata").collect("n", path=str(folder), yguards=True, info=False)

    by_preset(t, "bout", *bout(t), ranks=2)
    is_whole(t, BOUT)
    (t.folder / "merged").mkdir()
    t.out.rename(t.folder / "merged/BOUT.dmp.0.nc")
    equal(collected(t.folder / "merged"), collected(t.folder))


@case
def bout_meshes_that_would_lose_cells_are_refused(t):
    t.refuse(*bout(t, jyseps1_2=5), naming=["double-null"])
    t.refuse(*bout(t, NZPE=2), naming=["along z"])
    paths = bout(t, {"flux": ("x z", np.zeros((7, 2)), {"yindex_global": 3})})
    t.refuse(*paths, naming=["/flux", "FieldPerp", "--exclude"])
    t.merge("--exclude", "/flux", *paths).close()
    is_whole(t, BOUT)


main()
