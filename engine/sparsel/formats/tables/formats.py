"""The four formats of tables. pyarrow is imported only when one is read or written."""

from functools import partial
from importlib.util import find_spec

from sparsel.formats.base import Reading, Scanned
from sparsel.formats.file_format import COMPLEX, NO_SCALARS, FileFormat
from sparsel.formats.tables import writing
from sparsel.model.errors import missing_extra
from sparsel.runtime.job import Job
from sparsel.streams.inputs import Input


def require_pyarrow(*_: object) -> None:
    if find_spec("pyarrow") is None:
        raise missing_extra("pyarrow", "tables", "reading or writing a table")


def _scan(name: str, file: Input, options: Reading, job: Job) -> Scanned:
    require_pyarrow()
    if name in ("csv", "tsv"):
        from sparsel.formats.tables import delimited

        return delimited.scan(name, file, options, job)
    from sparsel.formats.tables import typed

    return (typed.scan_parquet if name == "parquet" else typed.scan_arrow)(file, options, job)


FORMATS = tuple(
    FileFormat(
        name,
        about,
        partial(_scan, name),
        write,
        ranks=NO_SCALARS,
        lacks=COMPLEX,
        check=require_pyarrow,
        holds_labels=True,
        lists_entries=True,
        is_table=True,
        takes_labels=True,
    )
    for name, about, write in (
        ("csv", "A [table](tables.md) with commas or semicolons", writing.write_csv),
        ("tsv", "A table with tabs", writing.write_tsv),
        ("parquet", "A table in Apache Parquet", writing.write_parquet),
        ("arrow", "A table as an Arrow file or stream, or Feather", writing.write_arrow),
    )
)
