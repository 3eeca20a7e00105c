"""Kernels that make labels from labels. `hold` is told of each buffer's size before it is taken."""

from collections.abc import Callable

from sparsel.model.labels import Labels
from sparsel.native.boundary import ffi, indices_at, lib, require, start_of, words_at
from sparsel.native.buffers import allocate
from sparsel.native.label_lines import INTEGER_CHARS, as_text

Hold = Callable[[int], object]


def take(labels: Labels, coordinates: range | memoryview, hold: Hold = int) -> Labels:
    """The labels at some coordinates, which may repeat."""
    count, is_text = len(coordinates), labels.text is not None
    if not isinstance(coordinates, range):
        picks = (indices_at(coordinates, count), 0, 0, count)
    elif coordinates == range(len(labels)):
        return labels
    else:  # A step that is never taken may be of any size.
        start, step = coordinates.start if count else 0, coordinates.step if count > 1 else 0
        picks = ((ffi.NULL, 0, False), start, step, count)
    numbers, given = _held(8 * (count + is_text), hold).cast("q"), words_at(labels.numbers)
    require(lib.spl_take_numbers(given, len(labels), is_text, picks, words_at(numbers)))
    if labels.text is None:
        return Labels(numbers)
    text = _held(numbers[-1], hold)
    lib.spl_take_text(given, start_of(labels.text), picks, start_of(text))
    return Labels(numbers, text)


def extended(labels: Labels, size: int, hold: Hold = int) -> Labels:
    """As text, and with empty labels after them to make up `size`."""
    hold(8 * (size + 1) + (INTEGER_CHARS * len(labels) if labels.text is None else 0))
    labels = as_text(labels)
    ends = labels.numbers[-1:].tobytes() * (size - len(labels))
    return Labels(memoryview(b"".join([labels.numbers, ends])), labels.text)


def find_bad_label(labels: Labels) -> int | None:
    """The first whose offsets are out of order or past the text, or that is not UTF-8."""
    if labels.text is None:
        return None
    require(labels.numbers[0] == 0)
    offsets, text = words_at(labels.numbers), start_of(labels.text)
    at: int = lib.spl_find_bad_label(offsets, len(labels), text, len(labels.text))
    return at if at < len(labels) else None


def _held(size: int, hold: Hold) -> memoryview:
    hold(size)
    return allocate(size)
