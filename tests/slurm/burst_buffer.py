"""Slurm's burst_buffer/lua plugin, with a site's script that calls ours."""

from cluster import UNTIL_GO, holds_ranks, main, wait_for
from harness import SOURCE
from tap import case

OURS = (SOURCE / "etc/burst_buffer.lua").read_text()

# A shared buffer for each job, of which stage-out takes all and teardown leaves nothing.
SITE = """
dofile("/srv/etc/h5concat.lua")
local h5concat = assert(loadfile("/srv/etc/h5concat.lua"))("library")
local merge_is_over = h5concat.merge_is_over
function h5concat.merge_is_over(job_id)
    os.execute("printf . >>/srv/log/asked")
    if io.open("/srv/log/time-is-up") then h5concat.max_seconds = 0 end
    return merge_is_over(job_id)
end
local function run(command, job_id)
    os.execute((command:gsub("@", "/srv/log/buffer" .. job_id)))
    return slurm.SUCCESS, ""
end
function slurm_bb_setup(job_id) return run("mkdir -m 777 @", job_id) end
function slurm_bb_paths(job_id, script, path_file)
    return run("echo BUFFER=@ >" .. path_file, job_id)
end
function slurm_bb_post_run(job_id) return run("touch @.stage-out-began", job_id) end
function slurm_bb_data_out(job_id)
    h5concat.wait_for_merge(job_id)
    return run("cp -r @ @.saved", job_id)
end
function slurm_bb_job_teardown(job_id)
    h5concat.wait_for_merge(job_id)
    return run("rm -rf @; touch @.torn-down", job_id)
end
"""


@case
def stage_out_waits_for_the_merge_and_moves_one_file(c):
    held = f'{UNTIL_GO}; exec /srv/opt/h5concat "$@"'
    c.configure("stage=epilog", "engine=" + c.script("held", held))
    job = c.submit(
        "--h5-concat=$BUFFER/rank{rank}.h5",
        "--h5-concat-output=$BUFFER/all.h5",
        "--h5-concat-options=--remove-inputs",
        script="#BB_LUA h5concat\nsrun sh -c 'cp /srv/in/rank$SLURM_PROCID.h5 $BUFFER'",
    )
    buffer = c.root / f"log/buffer{job.id}"
    wait_for(buffer.with_suffix(".stage-out-began").exists, "the start of stage-out")
    assert job.state() == "COMPLETING" and not buffer.with_suffix(".saved").exists()
    (c.home / "go").touch()

    job.ended("merged")
    wait_for(buffer.with_suffix(".torn-down").exists, "the teardown")
    saved = buffer.with_suffix(".saved")
    assert sorted(path.name for path in saved.iterdir()) == ["all.h5", "all.h5.json"]
    holds_ranks(saved / "all.h5")


def wait_for_two_questions(c):
    """The script has then decided once to go on waiting."""
    asked = c.root / "log/asked"
    asked.touch()
    asked.chmod(0o666)
    before = len(asked.read_text())
    wait_for(lambda: len(asked.read_text()) >= before + 2, "the script's next questions")


def restart_slurmd_in_mid_merge(c, nodes):
    (c.root / "log/time-is-up").unlink(missing_ok=True)
    held = f'touch ~/held; {UNTIL_GO}; exec /srv/opt/h5concat "$@"'
    c.configure("stage=epilog", "engine=" + c.script("held", held))
    job = c.submit(
        "--h5-concat=$BUFFER/rank{rank}.h5",
        script="#BB_LUA h5concat\nsrun sh -c 'cp /srv/in/rank$SLURM_PROCID.h5 $BUFFER'",
        nodes=nodes,
    )
    c.wait_for_file("held")
    wait_for_two_questions(c)
    c.run("node", 1, "pkill", "-KILL", "-x", "slurmd")
    c.run("slurmd", 1)
    return job


def holds_buffer_until_time_is_up(c, job, nodes):
    wait_for(lambda: job.state() != "COMPLETING", "Slurm to take the epilog for complete")
    wait_for_two_questions(c)
    buffer = c.root / f"log/buffer{job.id}"
    assert not buffer.with_suffix(".saved").exists()
    (c.home / "go").touch()
    c.wait_for_file(f"h5concat-{job.id}.json")
    holds_ranks(job.folder / "rank.h5", nodes)

    (c.root / "log/time-is-up").touch()
    wait_for(buffer.with_suffix(".torn-down").exists, "the teardown")


@case
def teardown_waits_out_the_merge_after_a_restart_of_slurmd(c):
    holds_buffer_until_time_is_up(c, restart_slurmd_in_mid_merge(c, 1), 1)


@case
def restart_counts_though_its_node_was_not_the_last_to_report(c):
    job = restart_slurmd_in_mid_merge(c, 2)
    wait_for(lambda: c.run("root", "squeue", "-ho%N").stdout == "n2\n", "the report of n1")
    wait_for_two_questions(c)
    (c.home / "go").touch()
    holds_buffer_until_time_is_up(c, job, 2)


main(
    "BurstBufferType=burst_buffer/lua",
    {"burst_buffer.lua": SITE, "h5concat.lua": OURS, "burst_buffer.conf": "Directive=BB_LUA\n"},
)
