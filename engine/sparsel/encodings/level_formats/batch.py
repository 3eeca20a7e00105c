"""batch: dense, except that each batch is packed by itself, so positions below restart at 0."""

from sparsel.encodings.level_formats.dense import Dense


class Batch(Dense):
    name = "batch"
    letters = ""
    format_version = 2
    is_batch = True
