"""A fast path for command lines that leave no doubt.

Loading Typer takes as long as converting two million entries. It still reads every other line, so
help, completion and the wording of mistakes are its alone.
"""

from collections.abc import Sequence
from typing import Any, get_args

from sparsel_cli.parameters import REQUIRED, Parameter


def read_plainly(parameters: Sequence[Parameter], words: Sequence[str]) -> dict[str, Any] | None:
    """The values that Typer would give the parameters, or None to leave the line to it."""
    options = {
        flag: each
        for each in parameters
        if each.declared.names is not None
        for flag in each.declared.names or [f"--{each.name.replace('_', '-')}"]
    }
    values = {each.name: each.default for each in parameters}
    arguments, rest = [], iter(words)
    for word in rest:
        flag, _, attached = word.partition("=")
        if word in options:
            option = options[word]
            value = option.kind is bool or _value(option, next(rest, None))
        elif flag.startswith("--") and flag in options and options[flag].kind is not bool:
            option = options[flag]
            value = _value(option, attached)
        elif word == "-" or not word.startswith("-"):
            arguments.append(word)
            continue
        else:
            return None
        if value is not REQUIRED and list[str] in get_args(option.kind):
            value = [*(values[option.name] or ()), value]
        values[option.name] = value
    for each in parameters:
        if each.declared.names is None and arguments:
            count = len(arguments) if each.kind == list[str] else 1
            taken, arguments = arguments[:count], arguments[count:]
            values[each.name] = taken if each.kind == list[str] else taken[0]
    return None if arguments or REQUIRED in values.values() else values


def _value(option: Parameter, word: str | None) -> Any:
    """Text, or a number in plain digits. For anything else the value stays missing."""
    kinds = get_args(option.kind) or (option.kind,)
    if word is not None and (str in kinds or list[str] in kinds):
        return word
    if word and int in kinds and word.isascii() and word.isdigit() and len(word) < 20:
        return int(word) if int(word) >= (option.declared.least or 0) else REQUIRED
    if word and float in kinds and option.declared.least is None and _is_decimal(word):
        return float(word)
    return REQUIRED


def _is_decimal(word: str) -> bool:
    """Such as 2, 0.5 or 1e-6."""
    digits, _, exponent = word.partition("e")
    parts = [digits.replace(".", "", 1), *([exponent.removeprefix("-")] if "e" in word else [])]
    return word.isascii() and all(part.isdigit() for part in parts)
