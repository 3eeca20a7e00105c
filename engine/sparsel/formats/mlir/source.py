"""MLIR source: a function that builds the tensor with sparse_tensor.assemble."""

from functools import partial
from itertools import pairwise

from sparsel.encodings.encoding import Encoding
from sparsel.encodings.layout import Layout
from sparsel.encodings.levels import IndexWidth, Level
from sparsel.formats.base import Contents, Writing
from sparsel.formats.comments import as_comments
from sparsel.formats.file_format import NO_SCALARS, FileFormat
from sparsel.formats.lists.writing import write_list
from sparsel.formats.mlir.printed import interleaved_levels, mlir_arrays
from sparsel.formats.registry import cannot_hold, keeps_everything
from sparsel.model.dtypes import F64, PATTERN, Array, ValueType
from sparsel.model.errors import DataError
from sparsel.model.shapes import Outline, Shape
from sparsel.model.spans import spans
from sparsel.native.buffers import Scratch
from sparsel.pipeline.result import Result
from sparsel.runtime.job import Job
from sparsel.streams.outputs import Output

_TYPE_NAMES = {"bool": "i1", "pattern": "f64", "c128": "complex<f64>", "c64": "complex<f32>"}


def write(result: Result, output: Output, options: Writing, job: Job) -> Contents | None:
    layout, encoding = result.layout, result.layout.encoding
    storage = result.storage(job)
    job.require(layout.nbytes, "writing MLIR")
    if options.is_pasted:
        _warn_of_new_widths(layout, options, output, job)
    element = _element_type(layout.dtype)
    tensor = f"tensor<{'x'.join(map(str, layout.shape))}x{element}, #encoding>"

    output.write("".join(f"{line}\n" for line in as_comments(options.comments, "//")))
    if layout.dtype.kind == "u":
        output.write(f"// The values are unsigned, though MLIR's {element} does not say so.\n")
    if not _suits_runtime(layout):
        output.write("// Compile this with --sparsifier=enable-runtime-library=false.\n")
    output.write(f"#encoding = {_as_stated(encoding)}\n\nfunc.func @tensor() -> {tensor} {{\n")
    types = {}
    for role, depth, items in mlir_arrays(storage):
        name = f"%{role}_{depth}"
        width = encoding.pos_width if role == "positions" else encoding.crd_width
        item = "index" if isinstance(width, IndexWidth) else f"i{width}"
        types[name] = _constant(name, items, item, output, job)
    if layout.dtype is PATTERN:
        values = f"tensor<{layout.entries}x{element}>"
        output.write(f"  %values = arith.constant dense<1.0> : {values}\n")
    else:
        values = _constant("%values", storage.values, element, output, job)
    if types:
        operands = f"({', '.join(types)}), %values\n    : ({', '.join(types.values())}), {values}"
        operation = f"sparse_tensor.assemble {operands}\n    to {tensor}"
    else:  # Only the generic syntax allows for no index arrays.
        operation = f'"sparse_tensor.assemble"(%values) : ({values}) -> {tensor}'
    output.write(f"  %tensor = {operation}\n  return %tensor : {tensor}\n}}\n")
    return Contents(layout.entries, F64) if layout.dtype is PATTERN else None


def _warn_of_new_widths(layout: Layout, options: Writing, output: Output, job: Job) -> None:
    chosen = {"posWidth": layout.encoding.pos_width, "crdWidth": layout.encoding.crd_width}
    if keys := [key for key, stated in zip(chosen, options.widths, strict=True) if not stated]:
        job.warn(
            f"the attribute gains {' and '.join(f'{key} = {chosen[key]}' for key in keys)}, which "
            f"to MLIR makes it another type; add {', '.join(f'{key} = 0' for key in keys)} "
            "to keep its own",
            output.name,
        )


def _as_stated(encoding: Encoding) -> Encoding:
    """MLIR leaves a width of 0 out, and takes one of 64 for another type."""
    widths = (encoding.pos_width, encoding.crd_width)
    if encoding.explicit_value:  # It must have the type of the elements, which is never unsigned.
        encoding = encoding.with_explicit_value(encoding.explicit_value.replace(": ui", ": i"))
    return encoding.with_widths(
        *(None if isinstance(each, IndexWidth) else each for each in widths)
    )


def _element_type(dtype: ValueType) -> str:
    return (
        f"i{8 * dtype.itemsize}" if dtype.kind == "u" else _TYPE_NAMES.get(dtype.name, dtype.name)
    )


def _constant(name: str, items: Array, element: str, output: Output, job: Job) -> str:
    """Write one array, and return its type. Floats go as their bytes, so every bit survives."""
    type_ = f"tensor<{'x'.join(map(str, items.shape))}x{element}>"
    output.write(f"  {name} = arith.constant dense<")
    if len(items) and items.ndim == 1 and element.startswith("i"):
        output.write("[")
        write_list(items, "mlir", output, job)
        output.write("]")
    elif len(items):
        output.write('"0x')
        pieces = list(spans(len(items), job.chunk_entries(items[0].size)))
        output.write_each(partial(_hexadecimal, items), pieces, len)
        output.write('"')
    output.write(f"> : {type_}\n")
    return type_


def _hexadecimal(items: Array, span: range, scratch: Scratch) -> memoryview:
    return memoryview(items[span.start : span.stop].tobytes().hex().encode())


def _suits_runtime(layout: Layout) -> bool:
    """MLIR's support library has only some mixtures of types, and always interleaves COO."""
    encoding, dtype = layout.encoding, layout.dtype
    levels = encoding.levels
    repeating = [depth for depth, level in enumerate(levels) if not level.unique]
    singletons = [depth for depth, level in enumerate(levels) if level.traits.is_branchless]
    run = list(interleaved_levels(levels))
    if levels[-1].slots or repeating[:1] != run[:1] or singletons != run[1:]:
        return False
    if dtype.kind == "c":
        return encoding.pos_width == encoding.crd_width == 64
    if dtype.name in ("f64", "f32", "pattern"):
        return True
    return dtype.kind != "b" and encoding.pos_width == encoding.crd_width


def _check(outline: Outline, encoding: Encoding | None, symmetry: str) -> None:
    obstacle = _shape_obstacle(outline.shape or ()) or (
        encoding and _level_obstacle(encoding.levels)
    )
    if obstacle:
        raise cannot_hold("mlir", obstacle, keeps_everything)
    if encoding and encoding.is_packed:
        raise DataError(
            f"the mlir format cannot hold packed {encoding.crd_width}-bit coordinates",
            hint="pass --crd-width 8 or more",
        )


def _shape_obstacle(shape: Shape) -> str | None:
    if 0 in shape:
        return "a dimension of size 0"
    return "a dimension of size 2^63" if 2**63 in shape else None


def _level_obstacle(levels: tuple[Level, ...]) -> str | None:
    """What MLIR's verifier, or its sparse_tensor.assemble, would refuse."""
    if padded := [level.format for level in levels if level.traits.pads]:
        return f"a {padded[0]} level"
    if any(level.traits.is_batch for level in levels):
        return "batch levels"
    axes = [level.axis for level in levels]
    for depth, axis in enumerate(axes):
        if axis.is_diagonal:
            return "diagonal storage"
        if axis.operator == "floordiv" and axis.operand == 1:
            return "a block size of 1"
        if axis.operator == "mod" and axis._replace(operator="floordiv") not in axes[:depth]:
            return "a mod level above its floordiv level"
    # For these MLIR infers a wrong inverse of the map, and accepts no other.
    whole = [axis.dimension for axis in axes if not axis.operator]
    if len(whole) < len(axes) and whole != list(range(len(whole))):
        return "blocks, unless the dimensions without any are the leading ones, stored in order"
    if levels[0].traits.is_branchless:
        return "a singleton first level"
    for above, level in pairwise(levels):
        if level.traits.is_branchless and above.traits.fills:
            return "a singleton level under a dense one"
        if level.traits.is_branchless and above.traits.is_branchless and level.soa != above.soa:
            return "singleton levels of which only some are soa"
    runs = sum(
        level.traits.is_branchless and not above.traits.is_branchless
        for above, level in pairwise(levels)
    )
    if runs > 1:
        return "two separate runs of singleton levels"
    if (run := interleaved_levels(levels)) and run.stop < len(levels):
        return "levels under a singleton level that is not soa"
    if levels[-1].slots and (
        any(not level.traits.is_full for level in levels[:-1])
        or sum(axis.operator == "mod" for axis in axes) > 1
    ):
        return "a structured level under sparse levels, or with other blocks"
    return None


FORMATS = (
    FileFormat(
        "mlir",
        "A function that builds the tensor with `sparse_tensor.assemble`",
        write=write,
        ranks=NO_SCALARS,
        check=_check,
    ),
)
