"""Root does next to nothing, and one user's job is no other user's business."""

import stat

from cluster import UNTIL_GO, USER_ID, WRITE, holds_ranks, holds_raw_files, main
from tap import case

WAIT_FOR_GO = f"touch started; {UNTIL_GO}"


@case
def shell_characters_stay_text(c):
    text = "`touch hit`; touch hit | & > < ( ) ' \" : \n é"
    script = "srun sh -c 'cp /srv/in/rank$SLURM_PROCID.h5 \"$H5CONCAT_DIR/$TEXT$SLURM_PROCID.h5\"'"
    for stage in c.both_stages():
        job = c.submit(
            f"--h5-concat={text}{{rank}}.h5",
            f"--h5-concat-output={stage}{text}/\\$(touch hit).h5",
            "--h5-concat-options=--rules none --rule '/x=concat if /x' -t '$(touch hit)' -t :",
            script=script,
            prefix=["env", f"TEXT={text}"],
        )
        job.ended("merged", "\\x0a")
        holds_ranks(c.home / f"{stage}{text}/$(touch hit).h5")
    assert not list(c.root.rglob("hit"))


@case
def request_that_skipped_submission_is_checked_on_the_node(c):
    forged = ["env", "SLURM_SPANK_H5CONCAT=on", "SLURM_SPANK_H5CONCAT_OPTIONS=--job-folder=/"]
    job = c.submit(prefix=forged).ended("failed", "the plugin's own")
    holds_raw_files(job.parts)


@case
def outputs_have_the_users_groups_and_umask(c):
    c.run("root", "install", "-d", "-m", "2770", "-g", "project", "/srv/home/project")
    with_umask = ["sh", "-c", 'umask 027; exec "$@"', "sh"]
    for stage in c.both_stages():
        job = c.submit(f"--h5-concat-output=project/{stage}/all.h5", prefix=with_umask)
        job.ended("merged")
        for name, mode in (("", 0o2750), ("all.h5", 0o640), ("all.h5.json", 0o640)):
            status = (c.home / "project" / stage / name).stat()
            assert (status.st_uid, status.st_gid) == (USER_ID, 4300)
            assert stat.S_IMODE(status.st_mode) == mode


@case
def links_in_the_jobs_folder_lead_root_nowhere(c):
    c.run("node", 1, "sh", "-c", "mkdir -m 700 /tmp/roots; echo secret >/tmp/roots/file")
    for script in (
        "ln -s /tmp/roots /tmp/roots/file $H5CONCAT_DIR",
        "rmdir $H5CONCAT_DIR; ln -s /tmp/roots $H5CONCAT_DIR; srun true",
        "cd $H5CONCAT_DIR/..; rm record; ln -s /tmp/roots/file record; srun true",
        "top=${H5CONCAT_DIR%/*}; rm -r $top; ln -s /tmp/roots $top; srun true",
    ):
        c.submit("--h5-concat", "-w", "n1", script=script, nodes=1).wait()
        survey = "stat -c '%U %a' /tmp/roots /tmp/roots/*; cat /tmp/roots/file"
        assert c.run("node", 1, "sh", "-c", survey).stdout == "root 700\nroot 644\nsecret\n"
        c.empty_buffers()
    copies = [path for path in c.home.rglob("*") if not path.is_symlink() and path.is_file()]
    assert not any(b"secret" in path.read_bytes() for path in copies)


@case
def another_user_cannot_take_or_read_the_folder(c):
    number = int(c.submit(script="true").wait().id) + 2
    folder = f"/mnt/bb/h5concat-{number}"
    c.run("other", "srun", "-N3", "-D/", "mkdir", "-m", "777", folder)
    job = c.submit("--h5-concat", script=f"{WRITE}; {WAIT_FOR_GO}")
    assert int(job.id) == number
    c.wait_for_file("started")
    for attempt in (f"ls {folder}", f"touch {folder}/files/rank9.h5", f"mv {folder} {folder}x"):
        assert c.run("other", "srun", "-wn2", "-D/", *attempt.split(), check=False).returncode != 0
    (c.home / "go").touch()
    holds_ranks(job.ended("merged").folder / "rank.h5")
    c.empty_buffers()


@case
def mailbox_that_another_user_made_is_not_trusted(c):
    c.configure("stage=epilog")
    c.run("root", "install", "-d", "-m", "1777", "/srv/public")
    job = c.submit("--h5-concat-output=/srv/public/all.h5", script=f"{WRITE}; {WAIT_FOR_GO}")
    planted = f"/srv/public/.h5concat-{job.id}"
    c.run("other", "sh", "-c", f"mkdir -m 777 {planted}; echo touch ~/hit >{planted}/n2.launch")
    c.wait_for_file("started")
    (c.home / "go").touch()
    job.ended("merged")
    holds_ranks(c.root / "public/all.h5")
    assert not (c.home / "hit").exists()


main()
