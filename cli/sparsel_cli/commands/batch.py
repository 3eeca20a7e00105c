"""sparsel batch"""

import codecs
import json
from collections import Counter
from contextlib import closing
from typing import Annotated, Any

from sparsel.frontend import counted
from sparsel_cli import failures, terminal
from sparsel_cli.batch.attempt import Finished
from sparsel_cli.batch.job_file import JobLine, read_jobs
from sparsel_cli.batch.running import run_jobs
from sparsel_cli.journal import Journal
from sparsel_cli.options import Json, Quiet, Resources, SkipExisting, argument, option
from sparsel_cli.task import Task


def command(
    path: Annotated[
        str, argument("JOBS", "A text file of command lines, or - for standard input.")
    ],
    resources: Resources,
    jobs: Annotated[
        int | None,
        option("--jobs", "-j", value="N", help="Run up to N independent jobs at once.", least=1),
    ] = None,
    skip_existing: SkipExisting = False,
    as_json: Json = False,
    quiet: Quiet = False,
) -> Task:
    """Run a file of sparsel command lines in one process.

    Each line is one command, quoted as for a shell; # starts a comment.
    Nothing runs unless every line's usage is right. A job that fails does
    not stop the others, except those that read what it was to write, and
    makes the exit status 1.

    Examples:
      sparsel batch jobs.txt
      sparsel batch jobs.txt --jobs 4 --skip-existing
      sparsel batch jobs.txt --scheduler tcp://head:8786 --json
    """
    resources.check()

    def run() -> int:
        has_stdin = path != "-" and not resources.scheduler
        lines, errors = read_jobs(path, skip_existing, quiet, has_stdin)
        for error in errors:
            failures.report(error)
        if errors:
            return 2
        # Decided before any job runs, so that a line may still rewrite an earlier one's output.
        skipped = {job.line for job in lines if skip_existing and job.task.is_done}
        due = [job for job in lines if job.line not in skipped]
        tally: Counter[str] = Counter()
        with closing(run_jobs(due, jobs, resources, as_json, durable=skip_existing)) as answers:
            for job in lines:
                finished = None if job.line in skipped else next(answers)
                state = "skipped" if finished is None else "failed" if finished.status else "ok"
                tally[state] += 1
                report(job, state, finished or Finished(0, 0, Journal()))
            next(answers, None)  # Lets a cluster shut down in good order.
        if not as_json and not quiet:
            states = ", ".join(f"{tally[state]:,} {state}" for state in ("ok", "failed", "skipped"))
            terminal.print_err(f"{counted(len(lines), 'job')}: {states}")
        return 1 if tally["failed"] else 0

    def report(job: JobLine, state: str, finished: Finished) -> None:
        printed = finished.printed
        if printed:
            terminal.release(printed.err, to_stderr=True)
        if as_json:
            members = {
                "line": job.line,
                "command": job.text,
                "status": state,
                "exit_status": finished.status,
                "error": "\n".join(finished.journal.errors) or None,
                "seconds": round(finished.seconds, 4),
            }
            if finished.journal.warnings:
                members["warnings"] = finished.journal.warnings
            _print_with_stdout(members, printed)
            return
        if printed:
            terminal.release(printed.out)
        if state == "failed" or not quiet:
            name = "<stdin>" if path == "-" else path
            terminal.print_err(terminal.printable(f"{name}:{job.line}: {state}: {job.text}"))

    # The resources are for the jobs, which also show their own progress.
    return Task(run, Resources(), [path], quiet=True)


def _print_with_stdout(members: dict[str, Any], printed: terminal.Capture | None) -> None:
    """A line of JSON whose last member, `stdout`, may be too long to hold."""
    terminal.write(f'{json.dumps(members)[:-1]}, "stdout": "'.encode())
    for text in codecs.iterdecode(printed.out.drain() if printed else (), "utf-8", "replace"):
        terminal.write(json.dumps(text)[1:-1].encode())
    terminal.write(b'"}\n')
