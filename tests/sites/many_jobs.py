"""A launch that hangs only now and then shows in many jobs. This runs by make check-sites."""

from cluster import holds_ranks, main
from tap import case


@case
def none_of_fifty_jobs_hangs_at_either_stage(c):
    for stage in c.both_stages("max_seconds=120"):
        for _ in range(50):
            job = c.submit("-n6", "--h5-concat").ended("merged", stage=stage)
            holds_ranks(job.folder / "rank.h5", 6)
            assert "notice" not in job.said, job.said


main()
