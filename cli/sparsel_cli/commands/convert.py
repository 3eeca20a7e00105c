"""sparsel convert"""

import os
from functools import partial

from sparsel.errors import UsageError
from sparsel.formats.registry import by_suffix
from sparsel.inputs import split_compression
from sparsel_cli import terminal
from sparsel_cli.delivery import Delivery, make_folder_for
from sparsel_cli.failures import guarded
from sparsel_cli.options import Inputs, Reading, Resources, Result, SkipExisting, Writing
from sparsel_cli.task import Task, exists

_STEM = "{stem}"


def command(
    paths: Inputs,
    reading: Reading,
    result: Result,
    writing: Writing,
    resources: Resources,
    skip_existing: SkipExisting = False,
) -> Task:
    """Change a tensor's file format, encoding or value type.

    With several inputs, {stem} in the output stands for each one's name without its suffixes.

    Examples:
      sparsel convert matrix.mtx -e csc -o matrix.spl
      sparsel convert visits.tns.gz -e csf:2,0,1 --dtype f32 -o visits.spl
      sparsel convert data/*.mtx -e csr -o 'out/{stem}.npz'
      zcat visits.tns.gz | sparsel convert - --to mtx -o -
    """
    delivery, plans = Delivery(result, writing), [reading.scan(path) for path in paths]
    is_pattern = _STEM in (writing.output or "")
    outputs = [writing.output and writing.output.replace(_STEM, _stem(path)) for path in paths]
    if len(paths) > 1 and writing.output:
        _refuse_collisions(paths, [output for output in outputs if output])

    def convert(at: int) -> int:
        output = outputs[at]
        if output and skip_existing and exists(output):
            if writing.as_json:
                terminal.print_json({"path": paths[at], "output": output, "skipped": True})
            elif not writing.quiet:
                terminal.print_err(f"skipped {terminal.printable(output)}: it exists")
            return 0
        if output and is_pattern:
            make_folder_for(output)
        delivery.deliver(plans[at], output, paths[at] if is_pattern or len(paths) > 1 else None)
        return 0

    def convert_all() -> int:
        return max(guarded(partial(convert, at)).status for at in range(len(paths)))

    action = convert_all if len(paths) > 1 else partial(convert, 0)
    writes = [path for output in outputs for path in delivery.writes(output)]
    return Task(action, resources, paths, writes, writing.quiet)


def _stem(path: str) -> str:
    if path == "-":
        return "stdin"
    name = split_compression(os.path.basename(os.path.abspath(path)))[0]
    format_ = by_suffix(name)
    for suffix in format_.suffixes if format_ else ():
        if name.lower().endswith(suffix):
            return name[: -len(suffix)]
    return os.path.splitext(name)[0]


def _refuse_collisions(inputs: list[str], outputs: list[str]) -> None:
    readers = {os.path.realpath(path): path for path in inputs}
    writers: dict[str, str] = {}
    for path, output in zip(inputs, outputs, strict=True):
        target = os.path.realpath(output)
        if target in writers:
            raise UsageError(
                f"{writers[target]} and {path} would collide: both would be written to {output}",
                hint=f"give each input a name of its own, and put {_STEM} in the output, "
                f"as in -o 'out/{_STEM}.spl'; or join them with sparsel concat",
            )
        if target in readers and target != os.path.realpath(path):
            raise UsageError(
                f"converting {path} would overwrite the input {readers[target]}",
                hint="write to another folder",
            )
        writers[target] = path
