"""range: dense along a diagonal. The remap drops its slots that lie outside the tensor."""

from sparsel.encodings.level_formats.dense import Dense


class Range(Dense):
    name = "range"
    letters = ""
    is_full = False
    follows_diagonal = must_be_last = True
