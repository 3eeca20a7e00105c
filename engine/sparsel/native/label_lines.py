"""Kernels for labels as lines of text, and for integers as labels."""

from sparsel.model.labels import Labels
from sparsel.native.boundary import KernelFault, ffi, lib, require, start_of
from sparsel.native.buffers import allocate

INTEGER_CHARS = 20


def split_lines(lines: bytes | bytearray) -> Labels:
    """Every line ends with a newline."""
    require(not lines or lines.endswith(b"\n"))
    count = lines.count(b"\n")
    starts, text = allocate(8 * (count + 1)), allocate(len(lines) - count)
    lib.spl_split_lines(start_of(lines), len(lines), count, start_of(starts), start_of(text))
    return Labels(starts, text)


def joined_lines(labels: Labels, span: range) -> memoryview:
    """A line for each of some labels. The fault's index is that of one which no line can hold."""
    if labels.text is None:
        part = as_text(Labels(labels.numbers[span.start : span.stop]))
        return joined_lines(part, range(len(span)))
    starts = labels.numbers[span.start : span.stop + 1]
    lines = allocate(starts[-1] - starts[0] + len(span))
    done = lib.spl_join_lines(start_of(starts), start_of(labels.text), len(span), start_of(lines))
    if done < len(span):
        raise KernelFault("BAD_LABEL", span.start + done, 0, 0)
    return lines


def are_integers(labels: Labels) -> bool:
    """Whether they all are integers, or are spelled just as integers would be."""
    return labels.text is None or bool(
        lib.spl_read_integer_labels(
            start_of(labels.numbers), start_of(labels.text), len(labels), ffi.NULL
        )
    )


def as_integers(labels: Labels) -> Labels:
    """As integers if they all are, and else as they were."""
    if labels.text is None:
        return labels
    numbers = allocate(8 * len(labels))
    are_read = lib.spl_read_integer_labels(
        start_of(labels.numbers), start_of(labels.text), len(labels), start_of(numbers)
    )
    return Labels(numbers) if are_read else labels


def as_text(labels: Labels) -> Labels:
    if labels.text is not None:
        return labels
    starts, text = allocate(8 * (len(labels) + 1)).cast("q"), allocate(INTEGER_CHARS * len(labels))
    lib.spl_spell_integer_labels(
        start_of(labels.numbers), len(labels), start_of(starts), start_of(text)
    )
    return Labels(starts, text[: starts[-1]])
