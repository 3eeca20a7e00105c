"""Reads a batch's file of command lines, and checks the usage of each."""

import io
import os
import shlex
from collections.abc import Iterator

from sparsel import SparselError, UsageError
from sparsel.frontend import NamedTuple, expand_file, open_input, quote
from sparsel_cli.parsing import Request, parse
from sparsel_cli.task import Task

_MOST_LINE_BYTES = 2**22
_SHELL_OPERATORS = {"|", "||", "&", "&&", ";", "<", ">", ">>", "2>"}
_SPECIAL = frozenset("\\'\"#|&;<>")


class JobLine(NamedTuple):
    line: int
    text: str
    request: Request
    task: Task


def read_jobs(
    path: str, skip_existing: bool, quiet: bool, has_stdin: bool
) -> tuple[list[JobLine], list[UsageError]]:
    """Return the good lines, and an error for each of the others."""
    jobs, errors, writers = [], [], dict[str, int]()
    for name, number, text in _lines(path):
        try:
            if words := _words(text):
                request = _request(words, skip_existing, quiet)
                _read_encoding(request, writers)
                task = request.prepare()
                writers |= dict.fromkeys(task.writes, number)
                if "-" in task.reads and not has_stdin:
                    raise UsageError("standard input is not there for this job to read")
                has_stdin = has_stdin and "-" not in task.reads
                jobs.append(JobLine(number, text, request, task))
        except SparselError as error:
            message = f"{error.location}: {error.message}" if error.location else error.message
            errors.append(UsageError(message, hint=error.hint, path=name, line=number, text=text))
    return jobs, errors


def _read_encoding(request: Request, writers: dict[str, int]) -> None:
    """Read an @file here and once, wherever the job will run."""
    encoding = request.values.get("encoding") or ""
    if not encoding.startswith("@"):
        return
    file = os.path.realpath(encoding[1:])
    for output, line in writers.items():
        if os.path.basename(output) == os.path.basename(file) and os.path.realpath(output) == file:
            raise UsageError(
                f"line {line} writes {encoding[1:]}, but encodings are read before any job runs",
                hint="write it before the batch",
            )
    request.values["encoding"] = expand_file(encoding)


def _lines(path: str) -> Iterator[tuple[str, int, str]]:
    with open_input(path) as file:
        for number, line in enumerate(iter(lambda: file.stream.readline(_MOST_LINE_BYTES), b""), 1):
            if b"\0" in line:
                raise UsageError("this is not text", line=number, hint="save the jobs as UTF-8")
            if len(line) == _MOST_LINE_BYTES:
                raise UsageError(
                    f"the line is longer than the limit of {_MOST_LINE_BYTES:,} bytes", line=number
                )
            yield file.name, number, os.fsdecode(line.removeprefix(b"\xef\xbb\xbf")).strip()


def _words(text: str) -> list[str]:
    if text.isprintable() and _SPECIAL.isdisjoint(text):  # shlex takes longer than a small job.
        return text.split()
    stream = io.StringIO(text)
    lexer = shlex.shlex(stream, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""  # It would start a comment inside a word too, which a shell does not.
    words = []
    while (rest := text[stream.tell() :].lstrip()) and rest[0] != "#":
        try:
            word = lexer.get_token() or ""
        except ValueError as error:
            raise UsageError(str(error).lower()) from None
        if word in _SHELL_OPERATORS and rest.startswith(word):
            raise UsageError(
                f"{quote(word)} needs a shell, and jobs run without one",
                hint="give each command its own line, and name its output with -o",
            )
        words.append(word)
    return words


def _request(words: list[str], skip_existing: bool, quiet: bool) -> Request:
    words = words[1:] if words[0] == "sparsel" else words
    if not words or words[0] == "batch":
        raise UsageError("a job must be one of sparsel's commands, other than batch")
    request = parse(words, with_help=False)
    assert isinstance(request, Request)
    if skip_existing and request.command == "convert" and len(request.values["paths"]) > 1:
        request.values["skip_existing"] = True  # It may have stopped part of the way through.
    if quiet:
        request.values["quiet"] = True
    return request
