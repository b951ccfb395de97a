"""The default number of threads, with files of our own in place of the kernel's cgroups."""

import json
import os

import pytest

from tests.deployment.machines import shell
from tests.support.cli import DEMO, NNSERVD

CPUS = len(os.sched_getaffinity(0))
FILES = {
    "0::/pod": {"pod/cpu.max": "{quota} 100000"},
    "3:cpu,cpuacct:/pod": {
        "cpu,cpuacct/pod/cpu.cfs_quota_us": "{quota}",
        "cpu,cpuacct/pod/cpu.cfs_period_us": "100000",
    },
}


@pytest.mark.full
@pytest.mark.parametrize("membership", FILES)
@pytest.mark.parametrize(("cpus", "threads"), [(0.2, 1), (1, 1), (1.5, 2), (CPUS + 5, CPUS)])
def test_threads_follow_the_quota(as_root, tmp_path, membership, cpus, threads):
    (tmp_path / "membership").write_text(membership + "\n")
    for name, text in FILES[membership].items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text.format(quota=int(cpus * 100_000)) + "\n")
    script = f"""
        mount --bind {tmp_path} /sys/fs/cgroup
        mount --bind {tmp_path}/membership /proc/$$/cgroup
        exec {NNSERVD} bench {DEMO} --seconds 0.001 --json
    """
    report = json.loads(shell(script, inside=["unshare", "--mount"]))
    assert report["threads"] == min(threads, CPUS)
