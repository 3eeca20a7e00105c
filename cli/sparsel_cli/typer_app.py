"""The Typer application: help, completion, and any command line that is not plain."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any

import typer

from sparsel import UsageError
from sparsel_cli import terminal
from sparsel_cli.options import Declared
from sparsel_cli.parameters import COMMANDS, REQUIRED, function_of, parameters_of


def read_fully(name: str | None, words: list[str], with_help: bool) -> dict[str, Any] | int:
    """The values of a command's parameters, or the exit status once help has been printed."""
    program = f"sparsel {name}" if name else "sparsel"
    try:
        answer: dict[str, Any] | int = parser(name).main(
            words[1:] if name else words or ["--help"],
            program,
            standalone_mode=False,
            help_option_names=["--help", "-h"] if with_help else [],
        )
    except typer.TyperException as error:
        message = error.format_message().rstrip(".")
        raise UsageError(message[:1].lower() + message[1:], hint=f"see {program} --help") from None
    return answer


@cache
def parser(name: str | None) -> Any:
    """Typer's parser for one command, or with None for the whole program."""
    app = typer.Typer(add_completion=name is None, rich_markup_mode="rich")
    if name is None:
        app.callback()(_program)
    for each in [name] if name else COMMANDS:
        app.command(each, rich_help_panel=COMMANDS[each])(_flattened(each))
    return typer.main.get_command(app)


def _flattened(name: str) -> Callable[..., dict[str, Any]]:
    """A stand-in for a command's function, whose signature lists each group's options."""

    def collect(**values: Any) -> dict[str, Any]:
        return values

    collect.__doc__ = function_of(name).__doc__
    vars(collect)["__signature__"] = inspect.Signature(
        [
            inspect.Parameter(
                each.name,
                inspect.Parameter.KEYWORD_ONLY,
                default=inspect.Parameter.empty if each.default is REQUIRED else each.default,
                annotation=Annotated[each.kind, _for_typer(each.declared)],
            )
            for each in parameters_of(name)
        ]
    )
    return collect


def _for_typer(declared: Declared) -> Any:
    if declared.names is None:
        return typer.Argument(metavar=declared.value, help=declared.help, show_default=False)
    choices = list(declared.suggest() if callable(declared.suggest) else declared.suggest)
    return typer.Option(
        *declared.names,
        help=declared.help.replace("{choices}", ", ".join(choices)),
        metavar=declared.value,
        rich_help_panel=declared.panel,
        autocompletion=(lambda: choices) if choices else None,
        min=declared.least,
        show_default=False,
    )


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
