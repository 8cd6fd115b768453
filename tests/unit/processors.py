"""The code for each instruction set, on processors that qemu-user emulates."""

import platform
import shutil
import subprocess

from harness import SOURCE, main
from tap import Skip, case


def shuffles(t, machine, *emulator_options):
    """Returns the instructions that ran."""
    compiler = "gcc" if machine == platform.machine() else f"{machine}-linux-gnu-gcc"
    for program in (compiler, f"qemu-{machine}"):
        if not shutil.which(program):
            raise Skip(f"{program} is not installed")
    sources = [SOURCE / "tests/unit/byte_shuffle.c", SOURCE / "engine/codec/byte_shuffle.c"]
    flags = ["-O2", "-static", "-Wall", "-Werror", f"-I{SOURCE}/engine", f"-I{SOURCE}/tests/lib"]
    subprocess.run([compiler, *flags, *sources, "-o", t.folder / "program"], check=True)
    log = t.folder / "log"
    words = [f"qemu-{machine}", *emulator_options, "-d", "in_asm", "-D", log, t.folder / "program"]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and done.stdout.startswith("ok 1"), done.stdout + done.stderr
    return log.read_text()


@case
def the_shuffle_with_neon(t):
    assert "zip1" in shuffles(t, "aarch64")


@case
def the_shuffle_takes_avx2_only_where_there_is_that(t):
    assert "IN: transpose_avx2" in shuffles(t, "x86_64", "-cpu", "Haswell")
    assert "IN: transpose_avx2" not in shuffles(t, "x86_64", "-cpu", "Nehalem")


main()
