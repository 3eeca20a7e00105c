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
            values[option.name] = option.kind is bool or _value(option, next(rest, None))
        elif flag.startswith("--") and flag in options and options[flag].kind is not bool:
            values[options[flag].name] = _value(options[flag], attached)
        elif word == "-" or not word.startswith("-"):
            arguments.append(word)
        else:
            return None
    for each in parameters:
        if each.declared.names is None and arguments:
            count = len(arguments) if each.kind == list[str] else 1
            taken, arguments = arguments[:count], arguments[count:]
            values[each.name] = taken if each.kind == list[str] else taken[0]
    return None if arguments or REQUIRED in values.values() else values


def _value(option: Parameter, word: str | None) -> Any:
    """Text, or a count in plain digits. For anything else the value stays missing."""
    kinds = get_args(option.kind) or (option.kind,)
    if word is not None and str in kinds:
        return word
    if word and int in kinds and word.isascii() and word.isdigit() and len(word) < 20:
        return int(word) if int(word) >= (option.declared.least or 0) else REQUIRED
    return REQUIRED
