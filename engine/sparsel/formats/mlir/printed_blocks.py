"""Finding what sparse_tensor.print shows of each tensor, in a program's output."""

import re
from collections.abc import Iterator

from sparsel.formats.mlir.printed_lines import Line, lines_of
from sparsel.formats.text import header_lines
from sparsel.model.errors import DataError
from sparsel.model.shapes import Shape
from sparsel.model.tuples import NamedTuple

BANNER = "---- Sparse Tensor ----"

_MARGIN = rb"[ \t]*+(?://[ \t]*+[\w-]++:[ \t]*+)?"  # As in a test: `// CHECK-NEXT: nse = 4`.
_ARRAY = _MARGIN + rb"(?:(pos|crd)\[([0-9]{1,2})\]|values)\s*:\s*\("
_ROLES = {b"pos": "positions", b"crd": "coordinates"}


class Block(NamedTuple):
    """One tensor. Each array has its line, and where in that its numbers start."""

    banner: Line
    levels_line: Line
    entries: int  # Of one batch, if there are batches.
    shape: Shape
    level_sizes: Shape
    arrays: dict[str, tuple[Line, int]]


def find_banners(path: str) -> list[tuple[int, int]]:
    """The number and offset of each line that starts a block. Other output may lack its newline."""
    with open(path, "rb") as file:
        ending = BANNER.encode()
        return [line[:2] for line in lines_of(file) if line.tail.rstrip().endswith(ending)]


def read_block(path: str, number: int, offset: int) -> Block:
    with open(path, "rb") as file:
        file.seek(offset)
        return _parse(line for line in lines_of(file, number) if line.head.strip())


def _parse(lines: Iterator[Line]) -> Block:
    line = banner = next(lines)

    def expect(what: str, pattern: bytes) -> "re.Match[bytes]":
        nonlocal line
        if (following := next(lines, None)) is None:
            raise DataError(
                f"the file ends before {what}", hint="it may be truncated", line=line.number
            )
        line = following
        if not (match := re.match(pattern, line.head)):
            raise line.error(f"expected {what}", "other output may be mixed in with the tensor's")
        return match

    def numbers(label: str, example: str, pattern: bytes) -> tuple[Line, Shape]:
        found = expect(f"a line like {label} = {example}", _MARGIN + label.encode() + pattern)
        text = found[1].decode().replace(",", " ")
        sizes = header_lines.Line(line.number, line.offset, text)
        try:
            return line, tuple(sizes.integers("a size")) if text.strip() else ()
        except DataError as error:
            raise line.error(error.message) from None

    sizes = rb"\s*=\s*\(((?:[ \t]*+[0-9]++[ \t]*+(?:,|(?=\))))*+)[ \t]*\)\s*$"
    _, (entries,) = numbers("nse", "4", rb"\s*=\s*([0-9]+)\s*$")
    shape_line, shape = numbers("dim", "( 4, 4 )", sizes)
    header_lines.Line(shape_line.number, 0, "").check_rank(len(shape))
    levels_line, level_sizes = numbers("lvl", "( 4, 4 )", sizes)
    arrays: dict[str, tuple[Line, int]] = {}
    while "values" not in arrays:
        found = expect("a line of pos, crd or values", _ARRAY)
        name = f"{_ROLES[found[1]]}_{int(found[2])}" if found[1] else "values"
        if name in arrays:
            raise line.error(f"{name} is listed twice")
        arrays[name] = (line, found.end())
    return Block(banner, levels_line, entries, shape, level_sizes, arrays)
