"""The cores and memory that this process really has, inside whatever container it runs in."""

import os
import resource
from collections.abc import Iterator
from contextlib import suppress

_CGROUPS = "/sys/fs/cgroup"
_MEMBERSHIP = "/proc/self/cgroup"


def core_count() -> int:
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    for folder in _cgroup_folders("cpu"):
        with suppress(OSError, ValueError):
            quota, period = map(int, _read(f"{folder}/cpu.max").split())
            cores = min(cores, -(-quota // period))
    return cores


def physical_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def available_memory() -> int:
    """Bytes that can still be used without swapping, being killed or being refused."""
    room = [physical_memory()]
    with suppress(OSError, ValueError):
        room.append(_field("/proc/meminfo", "MemAvailable:") * 1024)
    for folder in _cgroup_folders("memory"):
        for limit, usage, cache in (
            ("memory.max", "memory.current", "inactive_file"),
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ):
            with suppress(OSError, ValueError):  # No such file, or no limit: "max".
                free = int(_read(f"{folder}/{limit}")) - int(_read(f"{folder}/{usage}"))
                room.append(free + _field(f"{folder}/memory.stat", cache))
    for kind, usage in ((resource.RLIMIT_AS, "VmSize:"), (resource.RLIMIT_DATA, "VmData:")):
        if (cap := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            with suppress(OSError, ValueError):
                # Stacks, allocator arenas and untouched buffers count against these limits too.
                room.append((cap - _field("/proc/self/status", usage) * 1024) // 2)
    return max(min(room), 0)


def _read(path: str) -> str:
    with open(path, "rb") as file:
        return file.read().decode(errors="replace")


def _field(path: str, name: str) -> int:
    words = _read(path).split()
    return int(words[words.index(name) + 1])


def _cgroup_folders(controller: str) -> Iterator[str]:
    """This process's control groups and their ancestors, since a limit on any of them binds."""
    with suppress(OSError, ValueError):
        for line in _read(_MEMBERSHIP).splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                parts = path.rstrip("/").split("/")
                for depth in range(len(parts), 0, -1):
                    yield f"{_CGROUPS}/{controllers}{'/'.join(parts[:depth])}"
