"""PyTorch's layouts as encodings: batch dimensions, then sparse ones, then dense ones."""

from sparsel.encodings.axes import Axis
from sparsel.encodings.encoding import Encoding
from sparsel.encodings.layout import Layout
from sparsel.encodings.level_formats.batch import Batch
from sparsel.encodings.level_formats.dense import Dense
from sparsel.encodings.levels import Level
from sparsel.encodings.names import coo_letters
from sparsel.model.shapes import Shape
from sparsel.model.tuples import NamedTuple

COMPRESSED = ("csr", "csc", "bsr", "bsc")


class Compressed(NamedTuple):
    """Matrices in one of the compressed layouts, whose elements may be dense arrays."""

    name: str
    batch_rank: int
    block: Shape  # Empty for csr and csc.
    dense_rank: int

    @property
    def encoding(self) -> Encoding:
        rows, rank = self.batch_rank, self.batch_rank + 2 + self.dense_rank
        size = f":{self.block[0]}x{self.block[1]}" if self.block else ""
        matrix = Encoding.parse(self.name + size).levels
        levels = (
            *(Level(Axis(dimension), Batch.name) for dimension in range(rows)),
            *(level._replace(axis=level.axis.renamed((rows, rows + 1))) for level in matrix),
            *(Level(Axis(dimension), Dense.name) for dimension in range(rows + 2, rank)),
        )
        return Encoding(rank, levels)

    @property
    def depth(self) -> int:
        """That of the compressed level."""
        return self.batch_rank + 1

    def shapes(self, layout: Layout) -> tuple[Shape, Shape, Shape]:
        """Those of the positions, the coordinates and the values."""
        sizes, count = layout.level_sizes, layout.nodes[self.depth] // (layout.batches or 1)
        batches = sizes[: self.batch_rank]
        return (
            (*batches, sizes[self.batch_rank] + 1),
            (*batches, count),
            (*batches, count, *sizes[self.depth + 1 :]),
        )


def compressed_form(encoding: Encoding) -> Compressed | None:
    """The layout that has just this encoding's arrays, if there is one."""
    batch_rank, levels = encoding.batch_levels, tuple(encoding.levels)
    dense_rank = encoding.rank - batch_rank - 2
    block = tuple(level.axis.operand for level in levels if level.axis.operator == "mod")
    if dense_rank < 0 or len(block) not in (0, 2):
        return None
    names = COMPRESSED[2:] if block else COMPRESSED[:2]
    forms = (Compressed(name, batch_rank, block, dense_rank) for name in names)
    return next((form for form in forms if form.encoding.levels == levels), None)


def count_dense_dimensions(encoding: Encoding) -> int:
    """How many of the last dimensions the last levels hold whole. The first always stays sparse."""
    return max(
        count
        for count in range(encoding.rank)
        if set(encoding.levels[len(encoding.levels) - count :])
        == {Level(Axis(at), Dense.name) for at in range(encoding.rank - count, encoding.rank)}
    )


def hybrid_coo(rank: int, dense_rank: int) -> Encoding:
    return Encoding.parse(coo_letters(rank - dense_rank) + "d" * dense_rank)
