"""How configure finds an MPI. Cray's and Intel's wrappers are imitated around Debian's MPICH."""

import os
import re
import subprocess

from harness import SOURCE, main
from tap import case

INCLUDE = subprocess.getoutput("pkg-config --cflags-only-I mpich")


def configure(t, *words, env=None, works=True):
    """Returns the Makefile's variables, or else what configure said."""
    done = subprocess.run(
        [SOURCE / "configure", "--without-cuda", "--without-slurm", *words],
        cwd=t.folder,
        env=os.environ | {"MPIEXEC": ""} | (env or {}),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode == 0) == works, done.stdout + done.stderr
    if not works:
        return done.stderr
    return dict(re.findall(r"(?m)^(\w+) = *(.*?) *$", (t.folder / "Makefile").read_text()))


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@case
def crays_cc(t):
    cc = program(
        t.folder / "cray/cc",
        f"""case $1 in
        --cray-print-opts=cflags) echo {INCLUDE} -DCRAY_MPICH_VERSION=8 ;;
        --cray-print-opts=libs) echo -Wl,--as-needed,-lmpich,--no-as-needed ;;
        *) exit 1 ;;
        esac""",
    )
    found = configure(t, f"MPICC={cc}")
    assert (found["MPI_FAMILY"], found["MPIEXEC"]) == ("cray", "") and found["CC"] == "gcc"


@case
def intels_wrapper_under_a_prefix(t):
    words = f'gcc {INCLUDE} -DI_MPI_VERSION=1 -L"/intel/lib" -Xlinker -rpath -Xlinker "/intel/lib"'
    program(t.folder / "intel/bin/mpiicx", f"echo '{words} -lmpich'")
    mpiexec = program(t.folder / "intel/bin/mpiexec", "")
    found = configure(t, f"--with-mpi={t.folder}/intel")
    assert (found["MPI_FAMILY"], found["MPIEXEC"]) == ("intel", str(mpiexec))
    assert found["MPI_LIBS"] == "-L/intel/lib -Wl,-rpath -Wl,/intel/lib -lmpich"


@case
def wrapper_that_names_its_library_by_path_and_flags_that_override_it(t):
    library = subprocess.getoutput("gcc -print-file-name=libmpich.so")
    library = os.path.realpath(library)
    mpicc = program(t.folder / "odd/mpicc", f"echo gcc -I/wrong -pthread {library}")
    found = configure(t, f"MPICC={mpicc}", f"MPI_CFLAGS={INCLUDE}")
    assert (found["MPI_CFLAGS"], found["MPI_LIBS"]) == (INCLUDE.strip(), f"-pthread {library}")


@case
def prefix_with_no_wrapper_is_asked_through_pkg_config(t):
    (t.folder / "mpi/lib/pkgconfig").mkdir(parents=True)
    (t.folder / "mpi/lib/pkgconfig/mpich.pc").write_text(
        f"Name: m\nDescription: m\nVersion: 4\nCflags: {INCLUDE}\nLibs: -lmpich\n"
    )
    found = configure(t, f"--with-mpi={t.folder}/mpi")
    assert found["MPI_FAMILY"] == "mpich" and "hdf5/mpich" in found["HDF5_LIBS"]


@case
def wrapper_that_is_missing_is_not_replaced_by_another_mpi(t):
    assert "MPI was not found" in configure(t, "MPICC=mpicc.missing", works=False)


@case
def hdf5_of_another_mpi_is_refused(t):
    flags = {
        f"HDF5_{name.upper()}": subprocess.getoutput(f"pkg-config --{name} hdf5-openmpi")
        for name in ("cflags", "libs")
    }
    said = configure(t, "MPICC=mpicc.mpich", env=flags, works=False)
    assert "this HDF5 is for openmpi, not mpich" in said, said


main()
