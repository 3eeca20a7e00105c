"""The limits of control groups, of both versions, from mock files."""

import os

import pytest

from sparsel.runtime import machine

MB = 10**6


@pytest.fixture
def groups(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "_CGROUPS", str(tmp_path))
    monkeypatch.setattr(machine, "_MEMBERSHIP", str(tmp_path / "self"))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)

    def write(membership, folder, files):
        (tmp_path / "self").write_text(membership + "\n")
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (tmp_path / folder / name).write_text(f"{text}\n")

    return write


@pytest.mark.parametrize("folder", ["cpu,cpuacct/a/b", "cpu,cpuacct/a", "cpu"])
@pytest.mark.parametrize(("quota", "cores"), [(100000, 1), (250000, 3), (-1, 8), (10**7, 8)])
def test_a_version_1_quota_limits_the_cores(folder, quota, cores, groups):
    groups("3:cpu,cpuacct:/a/b", folder, {"cpu.cfs_quota_us": quota, "cpu.cfs_period_us": 100000})
    assert machine.core_count() == cores


@pytest.mark.parametrize(("most", "high"), [("max", 40 * MB), (90 * MB, 40 * MB), (40 * MB, "max")])
def test_the_lower_memory_limit_binds(most, high, groups):
    groups("0::/a/b", "a", {"memory.max": most, "memory.high": high, "memory.current": 10 * MB})
    assert machine.available_memory() == 30 * MB


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("unwritten", [0, 5])
def test_clean_page_cache_is_free(version, unwritten, groups):
    names = ["active_file", "inactive_file", "file_dirty", "file_writeback", "shmem"]
    place, limit, usage = ("0::/a", "a"), "memory.max", "memory.current"
    if version == 1:
        names = [f"total_{name.removeprefix('file_')}" for name in names]
        place, limit, usage = (
            ("4:memory:/a", "memory/a"),
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
        )
    sizes = zip(names, (70, 10, unwritten, unwritten, 15), strict=True)
    stat = "\n".join(f"{name} {size * MB}" for name, size in sizes)
    groups(*place, {limit: 100 * MB, usage: 99 * MB, "memory.stat": stat})
    assert machine.available_memory() == (81 - 2 * unwritten) * MB
