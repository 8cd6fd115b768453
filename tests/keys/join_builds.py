"""The join's test and benchmark, built with one command each, as their sources say."""

import os
import platform
import re
import shlex
import subprocess

from harness import BUILD, SOURCE, main
from tap import Skip, case

CUDA = SOURCE / "cuda"
TEST = [CUDA / "tests/join_test.c", CUDA / "tests/mock_executor.c"]


def configured(name):
    return shlex.split(re.search(f"^{name} = ?(.*)", (BUILD / "Makefile").read_text(), re.M)[1])


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=900, check=False)


def build(t, *command):
    done = run(*command, *CUDA.glob("*.c"), "-lm", "-o", t.folder / "program")
    assert done.returncode == 0, done.stderr
    return t.folder / "program"


def build_with_nvcc(t, *sources):
    if not (BUILD / "h5concat-cuda.so").exists():
        raise Skip("this build has no CUDA")
    return build(t, *configured("NVCC"), *configured("NVCCFLAGS"), *CUDA.glob("*.cu"), *sources)


def passes(*command):
    done = run(*command)
    assert done.returncode == 0 and "\n1.." in done.stdout, done.stdout + done.stderr
    return done.stdout


@case
def no_race_under_thread_sanitizer(t):
    compiler = [*configured("CC"), "-O2", "-g", "-fsanitize=thread", "-pthread"]
    (t.folder / "empty.c").write_text("int main(void) { return 0; }\n")
    if run(*compiler, t.folder / "empty.c", "-o", t.folder / "empty").returncode:
        raise Skip("the compiler has no ThreadSanitizer")
    # Older sanitizers cannot find their memory under some kernels' address randomisation.
    for prefix in (["setarch", platform.machine(), "-R"], []):
        if run(*prefix, t.folder / "empty").returncode == 0:
            os.environ["TSAN_OPTIONS"] = "halt_on_error=1"
            return passes(*prefix, build(t, *compiler, *TEST))
    raise Skip("ThreadSanitizer does not run on this machine")


@case
def on_the_gpu(t):
    if skipped := re.search("# SKIP (.*)", passes(build_with_nvcc(t, *TEST))):
        raise Skip(f"nvcc built the test, but it ran on no GPU: {skipped[1]}")


@case
def the_benchmark_builds_with_nvcc_alone(t):
    assert "usage" in run(build_with_nvcc(t, CUDA / "tests/join_benchmark.c"), "0").stderr


main()
