"""How the engine uses a GPU and does without one, seen through a mock module."""

import itertools
import re

from harness import BUILD, equal, is_keyed_concatenation, main, need_mpi, subruns
from tap import case

MOCK = BUILD / "tests/.libs/mock-gpu.so"


def merge(t, paths, *options, fail_at=0, module=MOCK, **how):
    """Checks the keys, and returns how many calls the GPU got in each turn."""
    log = t.folder / "gpu.log"
    log.write_text("")
    env = {"H5CONCAT_GPU_MODULE": module, "MOCK_GPU_LOG": log, "MOCK_GPU_FAIL_AT": str(fail_at)}
    with t.merge("-k", "evt", *options, *paths, env=env, **how) as merged:
        is_keyed_concatenation(merged, paths)
    found = re.findall(r"turn (\d+) calls (\d+)", log.read_text())
    return {int(turn): int(calls) for turn, calls in found}


@case
def a_gpu_is_used_without_being_asked_for(t):
    assert merge(t, subruns(t, 2, events=16000))[0] > 0
    t.says("keys on GPUs in 1 rank")
    assert "notice" not in t.said, t.said


@case
def a_small_join_does_not_open_the_gpu(t):
    assert merge(t, subruns(t, 2, 20)) == {}


@case
def the_cpu_can_be_asked_for(t):
    assert merge(t, subruns(t, 2, events=16000), "--device=cpu") == {}
    assert "GPU" not in t.said, t.said


@case
def the_ranks_of_a_node_take_turns(t):
    need_mpi()
    calls = merge(t, subruns(t, 6, 20), "--device=gpu", ranks=3)
    assert sorted(calls) == [0, 1, 2] and all(calls.values()), calls
    t.says("keys on GPUs in 3 ranks")


@case
def a_failure_at_any_call_leaves_the_work_to_the_cpu(t):
    paths = subruns(t, 2, 20)
    calls = merge(t, paths, "--device=gpu")[0]
    assert calls > 10
    for call in range(1, calls + 1):
        assert merge(t, paths, "--device=gpu", fail_at=call) == {0: call}
        t.says("the mock GPU failed (a planted failure)", "on the CPU")


@case
def counts_and_windows_survive_a_failure_too(t):
    spill = {"spill/evt": [4, 9], "spill/from": [0, 10], "spill/to": [10, 20]}
    paths = t.files(spill | {"hits/evt": [9, 4, 9], "light/time": [15, 3]})
    options = ["-k", "evt", "--key-counts", "--key-window=from,to,time", "--device=gpu"]
    for call in itertools.count(1):
        env = {"H5CONCAT_GPU_MODULE": MOCK, "MOCK_GPU_FAIL_AT": str(call)}
        with t.merge(*options, *paths, env=env) as merged:
            equal(merged["hits/evt.seq_cnt"], [[0, 1], [1, 2]])
            equal(merged["light/evt.seq"], [[1], [0]])
        if "a planted failure" not in t.said:
            break
    t.says("keys on GPUs")


@case
def failures_on_many_ranks_make_one_notice(t):
    merge(t, subruns(t, 6, 20), "--device=gpu", fail_at=5, ranks=3)
    assert t.said.count("a planted failure") == 1, t.said


@case
def a_gpu_that_cannot_be_opened_is_a_notice(t):
    paths = subruns(t, 2, events=16000)
    merge(t, paths, fail_at="open")
    t.says("the GPU cannot be used (a planted failure)")
    merge(t, paths, module=paths[0])
    t.says("the GPU cannot be used", "subrun0.h5")


@case
def no_gpu_is_a_notice_only_if_one_was_asked_for(t):
    paths = subruns(t, 2, events=16000)
    for how, notice in (({"fail_at": "absent"}, "no GPU"), ({"module": "none"}, "no GPU module")):
        merge(t, paths, **how)
        assert "GPU" not in t.said, t.said
        merge(t, paths, "--device=gpu", **how)
        t.says(notice)


main()
