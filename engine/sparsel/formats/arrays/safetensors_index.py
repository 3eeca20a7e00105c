"""A sharded checkpoint: a JSON index whose `weight_map` gives the file of each array."""

import os
from collections.abc import Iterable
from contextlib import ExitStack

from sparsel.formats.arrays.safetensors_file import Directory, parse_json, read_directory
from sparsel.formats.base import Member, Reading
from sparsel.formats.choosing import pick
from sparsel.formats.registry import refuse_wrappers
from sparsel.model.errors import DataError, quote
from sparsel.model.limits import MAX_CHECKPOINT_HEADER_BYTES
from sparsel.model.tuples import NamedTuple
from sparsel.model.units import listed
from sparsel.runtime.job import Job
from sparsel.streams.inputs import Input, open_input

_BLOCK_BYTES = 2**20


class Shard(NamedTuple):
    file: Input
    directory: Directory


def is_index(file: Input) -> bool:
    """The length of a header has zero bytes, and JSON has none."""
    return file.head.lstrip().startswith(b"{") and b"\0" not in file.head[:8]


def open_shard(index: Input, options: Reading, job: Job) -> tuple[str, Shard]:
    """The member that is picked, and its shard, which stays open as long as the index does.

    Other shards are opened only to list what they hold.
    """
    shards = _read_weight_map(index)
    members = [Member(name) for name in shards]
    if options.lists_members and options.member is None and len(shards) > 1:
        members = _described(index, shards, job)
    name = pick("safetensors", members, options).name
    return name, _opened(index, shards[name], [name], index.closing, job)


def _read_weight_map(index: Input) -> dict[str, str]:
    text = bytearray()
    while block := index.stream.read(_BLOCK_BYTES):
        text += block
        if len(text) > MAX_CHECKPOINT_HEADER_BYTES:
            limit = f"{MAX_CHECKPOINT_HEADER_BYTES:,} bytes"
            raise DataError(f"the checkpoint's index is longer than the limit of {limit}")
    shards = parse_json(text, "the checkpoint's index").get("weight_map")
    if not isinstance(shards, dict) or not all(type(each) is str for each in shards.values()):
        raise DataError(
            'the checkpoint\'s index needs a "weight_map" from names to the files of their shards'
        )
    return shards


def _path_of(index: Input, shard: str) -> str:
    """A shard may be a symbolic link to anywhere, as in a download cache, but not be named so."""
    if shard in ("", ".", "..") or "/" in shard or "\\" in shard or not shard.isprintable():
        raise DataError(
            f"the index names the shard {quote(shard)}, which is outside its folder "
            "or not a bare file name",
            hint="put every shard beside the index, and list it by its name alone",
        )
    if index.path is None:
        raise DataError(
            "a checkpoint's index that comes through a pipe has no folder in which to find shards",
            hint="name the index's file itself",
        )
    return os.path.join(os.path.dirname(index.name) or os.curdir, shard)


def _opened(index: Input, shard: str, names: Iterable[str], files: ExitStack, job: Job) -> Shard:
    if not os.path.isfile(path := _path_of(index, shard)):
        state = "is not a file" if os.path.exists(path) else "is missing"
        raise DataError(f"the shard {quote(shard)} {state}", hint="download it beside the index")
    file = files.enter_context(open_input(path, job))
    refuse_wrappers(file)
    directory = read_directory(file.stream, file.size)
    for name in names:
        if name not in directory.arrays:
            raise DataError(
                f"the index puts {quote(name)} in {quote(shard)}, which does not hold it",
                hint="they may be of different checkpoints; download both again",
                path=index.name,
            )
    return Shard(file, directory)


def _described(index: Input, shards: dict[str, str], job: Job) -> list[Member]:
    """A checkpoint may be only partly downloaded."""
    names_in: dict[str, list[str]] = {}
    for name, shard in shards.items():
        names_in.setdefault(shard, []).append(name)
    members, missing = {name: Member(name) for name in shards}, []
    for shard, names in names_in.items():
        if not os.path.exists(_path_of(index, shard)):
            missing.append(quote(shard))
            continue
        with ExitStack() as files:
            held = _opened(index, shard, names, files, job).directory.members
        members |= {each.name: each for each in held if shards.get(each.name) == shard}
    if missing:
        job.warn(
            f"only the names are known of what is in the missing {listed(missing)}", index.name
        )
    return list(members.values())
