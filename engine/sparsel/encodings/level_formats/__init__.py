"""The formats that a level can have. Other code asks a format, and never compares its name."""

from sparsel.encodings.level_formats.batch import Batch
from sparsel.encodings.level_formats.compressed import Compressed
from sparsel.encodings.level_formats.dense import Dense
from sparsel.encodings.level_formats.diagonal_run import Range
from sparsel.encodings.level_formats.loose import LooseCompressed
from sparsel.encodings.level_formats.padded import Padded
from sparsel.encodings.level_formats.singleton import Singleton
from sparsel.encodings.level_formats.sliced import Sliced
from sparsel.encodings.level_formats.structured import Structured

FORMATS = {
    each.name: each
    for each in (
        *(Dense(), Compressed(), LooseCompressed(), Singleton(), Structured(), Range()),
        *(Padded(), Sliced(), Batch()),
    )
}
