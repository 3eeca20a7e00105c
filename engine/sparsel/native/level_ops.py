"""The kernel that turns sorted records into level arrays."""

from collections.abc import Sequence
from typing import Any

from sparsel.model.keys import Key, Keys
from sparsel.model.tuples import NamedTuple
from sparsel.native.boundary import (
    checked,
    ffi,
    keys_struct,
    lib,
    records_at,
    require,
    start_of,
)
from sparsel.native.buffers import Items, view_of


class LevelPlan(NamedTuple):
    kernel: str
    fanout: int
    bias: int
    span: int


def assemble(
    keys: Keys,
    records: memoryview,
    previous: Key | None,
    plans: Sequence[LevelPlan],
    nodes_before: Sequence[int],
    windows: dict[str, tuple[int, Items]],
    are_whole: bool,
) -> None:
    """Fill `windows`: for each array's name, the index of its first item and zeroed room.

    `are_whole` promises that they hold exactly what these records add to each array.
    """

    def window(name: str) -> dict[str, Any]:
        if name not in windows:
            return {"items": (ffi.NULL, 8, False), "first": 0, "count": 0}
        first, items = windows[name]
        size = items.itemsize * items.ndim  # The widest values may be rows of two words.
        require(not view_of(items).readonly)
        require(name != "values" or keys.dtype.itemsize in (0, size))
        return {"items": (start_of(items), size, False), "first": first, "count": len(items)}

    require(len(plans) == len(keys.fields) <= lib.SPL_MAX_LEVELS)
    levels = [
        {
            "format": getattr(lib, plan.kernel),
            "fanout": plan.fanout,
            "bias": plan.bias,
            "span": plan.span,
            "nodes_before": before,
            "positions": window(f"positions_{depth}"),
            "coordinates": window(f"coordinates_{depth}"),
        }
        for depth, (plan, before) in enumerate(zip(plans, nodes_before, strict=True))
    ]
    layout, _fields = keys_struct(keys)
    arguments = (
        layout,
        records_at(keys, records),
        len(records),
        ffi.NULL if previous is None else ffi.new("uint64_t[]", list(previous)),
        ffi.new("spl_level_plan[]", levels),
        window("values"),
    )
    if not (are_whole and lib.spl_assemble_tree(*arguments)):
        checked(lib.spl_assemble, *arguments)
