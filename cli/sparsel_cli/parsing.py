"""From the words of a command line to a Task. Only the command that is named is loaded."""

import inspect
import os
import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Annotated, Any, NamedTuple

import typer

from sparsel.errors import UsageError, unknown_name
from sparsel_cli import terminal
from sparsel_cli.options import GROUPS
from sparsel_cli.task import Task

COMMANDS = {
    **dict.fromkeys(("convert", "reshape", "concat", "slice", "split", "compact"), "Make tensors"),
    **dict.fromkeys(("show", "info", "check", "diff", "advise", "spy"), "Inspect tensors"),
    "batch": "Run many jobs",
}
_PATHS = ("path", "paths", "other", "output", "maps", "tmp_dir")  # The parameters that hold paths.


class Request(NamedTuple):
    """A command and the values of its parameters. Unlike a Task, it can be sent to a worker."""

    command: str
    values: dict[str, Any]

    def prepare(self) -> Task:
        function, arguments = _function(self.command), {}
        for name, kind in function.__annotations__.items():
            if kind in GROUPS:
                arguments[name] = kind(*(self.values[field] for field in kind._fields))
            elif name != "return":
                arguments[name] = self.values[name]
        task = function(**arguments)
        task.check()
        return task

    def anchored(self) -> "Request":
        """The same request, for a process with another working folder."""
        values = dict(self.values)
        for name in _PATHS:
            if value := values.get(name):
                values[name] = _full(value) if isinstance(value, str) else list(map(_full, value))
        if (values.get("encoding") or "").startswith("@"):
            values["encoding"] = "@" + _full(values["encoding"][1:])
        return Request(self.command, values)


def _full(path: str) -> str:
    return path if path == "-" else os.path.join(os.getcwd(), path)


def parse(words: list[str], with_help: bool = True) -> Request | int:
    """Return what is asked for, or the exit status if that was help, which has been printed."""
    name = words[0] if words and words[0] in COMMANDS else None
    if name is None and words and not (with_help and words[0].startswith("-")):
        raise unknown_name("command", words[0], COMMANDS)
    if name == "slice":  # The space keeps an index such as -5: from being taken for an option.
        words = [f" {word}" if re.fullmatch(r"-\d[-\d:,. ]*", word) else word for word in words]
    program = f"sparsel {name}" if name else "sparsel"
    try:
        answer: Request | int = parser(name).main(
            words[1:] if name else words or ["--help"],
            program,
            standalone_mode=False,
            help_option_names=["--help", "-h"] if with_help else [],
        )
    except typer.TyperException as error:
        message = error.format_message().rstrip(".")
        raise UsageError(message[:1].lower() + message[1:], hint=f"see {program} --help") from None
    return answer if words else 2


@cache
def parser(name: str | None) -> Any:
    """Typer's parser for one command, or with None for the whole program."""
    app = typer.Typer(add_completion=name is None, rich_markup_mode="rich")
    if name is None:
        app.callback()(_program)
    for each in [name] if name else COMMANDS:
        app.command(each, rich_help_panel=COMMANDS[each])(_flattened(each))
    return typer.main.get_command(app)


def _function(name: str) -> Callable[..., Task]:
    function: Callable[..., Task] = import_module(f"sparsel_cli.commands.{name}").command
    return function


def _flattened(name: str) -> Callable[..., Request]:
    """A stand-in for a command's function, whose signature lists each group's options."""
    function, parameters = _function(name), list[inspect.Parameter]()
    for parameter in inspect.signature(function).parameters.values():
        if parameter.annotation in GROUPS:
            parameters += inspect.signature(parameter.annotation).parameters.values()
        else:
            parameters.append(parameter)

    def request(**values: Any) -> Request:
        return Request(name, values)

    request.__doc__ = function.__doc__
    vars(request)["__signature__"] = inspect.Signature(
        [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    )
    return request


def _print_version(wanted: bool) -> None:
    if wanted:
        terminal.print_version()
        raise typer.Exit


def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Convert sparse tensors between file formats and level encodings, and inspect them.

    \b
    Examples:
      sparsel convert visits.tns.gz -e csf:2,0,1 -o visits.spl
      sparsel show matrix.mtx -e csr
      sparsel advise matrix.mtx
    """
