"""A header for C99 and C++11, with the level arrays as constants and their sizes as macros."""

import os
import re
from functools import partial

from sparsel.encodings.filing import Filing
from sparsel.encodings.layout import ArraySpec
from sparsel.formats.base import Writing
from sparsel.formats.comments import as_comments
from sparsel.formats.file_format import FileFormat
from sparsel.formats.registry import stem_of
from sparsel.model.dtypes import TYPES, ValueType
from sparsel.model.spans import spans
from sparsel.native.buffers import Scratch, as_items
from sparsel.native.text import print_initialisers
from sparsel.pipeline.placing import place_arrays
from sparsel.pipeline.result import Result
from sparsel.runtime.fileio import reserve
from sparsel.runtime.job import Job
from sparsel.runtime.store import Spilled, load_block, new_shelf
from sparsel.streams.outputs import Output, is_stream, output_name

_ITEMS = {"f16": "u16", "bf16": "u16", "bool": "u8", "c128": "f64", "c64": "f32"}
_FLOATS = {"f64": "double", "f32": "float"}
_NOTES = {
    **dict.fromkeys(("f16", "bf16"), ", as their bits"),
    **dict.fromkeys(("c128", "c64"), ", each a real part and then an imaginary one"),
}
# A program need not use every array.
_ALLOW_UNUSED = """\
#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-const-variable"
#endif
"""
_WARN_AGAIN = """\
#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif
"""


def write(result: Result, output: Output, options: Writing, job: Job) -> None:
    filing, prefix = options.filing, _prefix_for(output.name)
    layout, guard = filing.layout, f"SPARSEL_{prefix.upper()}_H"
    # Arrays are made side by side and printed one after another, so they wait in files.
    paths = {spec.name: os.path.join(job.store.folder(), new_shelf()) for spec in filing.arrays}
    with job.store.blamed():
        for spec in filing.arrays:
            reserve(paths[spec.name], spec.nbytes)
        place_arrays(result, {name: (path, 0) for name, path in paths.items()}, job, filing=filing)

    values = f"Values: {layout.dtype}{_NOTES.get(layout.dtype.name, '')}."
    comments = as_comments((*options.comments, str(layout.encoding), values), "")
    output.write("".join(f"/*{_inert(line)} */\n" for line in comments))
    output.write(f"#ifndef {guard}\n#define {guard}\n\n")
    output.write("#include <math.h>\n" * (_item_of(layout.dtype).name in _FLOATS))
    output.write("#include <stdint.h>\n\n")
    for name, number in _macros(filing).items():
        output.write(f"#define {prefix.upper()}_{name} {number}\n")
    output.write(f"\n{_ALLOW_UNUSED}")
    for spec in map(_as_c, filing.arrays):
        _write_array(f"{prefix}_{spec.name}", spec, paths[spec.name], output, job)
        os.unlink(paths[spec.name])
    output.write(f"\n{_WARN_AGAIN}\n#endif\n")


def _prefix_for(name: str) -> str:
    if name == output_name("-") or is_stream(name):
        return "tensor"
    word = re.sub(r"[^A-Za-z0-9]", "_", stem_of(name))
    return word if word[:1].isalpha() else f"tensor_{word}"


def _inert(line: str) -> str:
    """Text that cannot end a comment, open one, be a trigraph or change the writing direction."""
    line = "".join(each if each.isprintable() else " " for each in line)
    return re.sub(r"\*(?=/)|/(?=\*)|\?(?=\?)", r"\g<0> ", line)


def _item_of(dtype: ValueType) -> ValueType:
    return TYPES[_ITEMS.get(dtype.name, dtype.name)]


def _as_c(spec: ArraySpec) -> ArraySpec:
    item = _item_of(spec.item)
    return spec._replace(item=item, length=spec.nbytes // item.itemsize)


def _macros(filing: Filing) -> dict[str, int]:
    layout = filing.layout
    levels = layout.encoding.levels
    slots = [level.slots for level in levels if level.traits.pads and not level.slice_height]
    return {
        "RANK": len(layout.shape),
        **{f"DIM_{at}": size for at, size in enumerate(layout.shape)},
        "ENTRIES": layout.entries,
        "INDEX_BASE": filing.base,
        **({"SLOTS": slots[0]} if slots else {}),
        **{f"{spec.name.upper()}_LENGTH": _as_c(spec).length for spec in filing.arrays},
    }


def _write_array(name: str, spec: ArraySpec, path: str, output: Output, job: Job) -> None:
    item, size = spec.item, spec.item.itemsize
    type_ = _FLOATS.get(item.name) or f"{item.carrier_name}_t"
    output.write(f"\nstatic const {type_} {name}[{spec.length or 1}] = {{\n")
    if not spec.length:
        output.write("    0, /* Unused: C has no empty arrays. */\n")
    per_line = 4 if item.name in _FLOATS else 8
    step = -(-job.chunk_entries(1) // per_line) * per_line
    blocks = [Spilled(path, at.start * size, len(at) * size) for at in spans(spec.length, step)]
    output.write_each(partial(_print, item, per_line), blocks, lambda block: block.nbytes // size)
    output.write("};\n")


def _print(item: ValueType, per_line: int, block: Spilled, scratch: Scratch) -> memoryview:
    items = as_items(load_block(block, scratch), item.itemsize)
    return print_initialisers(items, item, per_line, scratch)


FORMATS = (
    FileFormat(
        "c",
        "Level arrays as a header for C and C++; comments",
        write=write,
        takes_signed=True,
        output_base=0,
        is_divisible=True,
    ),
)
