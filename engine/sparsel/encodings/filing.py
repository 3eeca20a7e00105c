"""How a layout's arrays lie in a file, where that differs from memory."""

from sparsel.encodings.layout import ArraySpec, Layout
from sparsel.model.dtypes import integer_type
from sparsel.model.tuples import NamedTuple


class Filing(NamedTuple):
    layout: Layout
    is_signed: bool = False
    base: int = 0

    @property
    def arrays(self) -> list[ArraySpec]:
        """With the types and lengths that the file has."""
        return [self.filed(spec) for spec in self.layout.arrays]

    def filed(self, spec: ArraySpec) -> ArraySpec:
        if spec.bits < 8:
            return ArraySpec(spec.role, spec.level, spec.item, spec.nbytes)
        if self.is_signed and spec.level is not None:
            return spec._replace(item=integer_type(spec.item.itemsize, signed=True))
        return spec

    def base_of(self, spec: ArraySpec) -> int:
        """What the file adds to an array's items. A diagonal is a difference, so it has no base."""
        if spec.level is None:
            return 0
        is_diagonal = self.layout.encoding.levels[spec.level].axis.is_diagonal
        return 0 if is_diagonal and spec.role == "coordinates" else self.base
