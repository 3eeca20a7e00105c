"""Names and labels, as text that a terminal will not obey."""

from collections.abc import Sequence

from sparsel.frontend import Labelling, Labels, LabelSample
from sparsel_cli.terminal import printable

_MOST_CHARACTERS = 32


def label_text(label: int | str, is_whole: bool = False) -> str:
    """Text has quotes where it could be taken for a number, or for more or less than it is."""
    if isinstance(label, int):
        return str(label)
    if len(label) > _MOST_CHARACTERS and not is_whole:
        label = f"{label[: _MOST_CHARACTERS - 3]}..."
    is_plain = label and label == label.strip() and not set(label) & set(",'")
    is_number = label.removeprefix("-").isdigit()
    return printable(label) if is_plain and not is_number else f"'{printable(label)}'"


def dimension_text(dimension: int, names: Sequence[str | None]) -> str:
    name = names[dimension] if names else None
    return f"d{dimension}" + ("" if name is None else f" {printable(name)}")


def coordinate_text(coordinate: int, labels: Labels | None) -> str:
    if labels is None or not 0 <= coordinate < len(labels):
        return str(coordinate)
    return f"{coordinate} ({label_text(labels[coordinate])})"


def name_rows(names: Sequence[str | None]) -> list[tuple[str, str]]:
    if all(name is None for name in names):
        return []
    return [("names", ", ".join("-" if name is None else printable(name) for name in names))]


def label_rows(samples: Sequence[LabelSample | None]) -> list[tuple[str, str]]:
    """Each dimension's first and last labels, under one heading."""
    lines = [f"d{at}: {_sample_text(each)}" for at, each in enumerate(samples) if each is not None]
    return [("" if at else "labels", line) for at, line in enumerate(lines)]


def labelling_rows(labelling: Labelling) -> list[tuple[str, str]]:
    return name_rows(labelling.names) + label_rows(labelling.samples())


def _sample_text(sample: LabelSample) -> str:
    gap = ["..."] if sample.size > len(sample.first) + len(sample.last) else []
    return ", ".join([*map(label_text, sample.first), *gap, *map(label_text, sample.last)]) or "-"
