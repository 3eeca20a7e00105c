"""Comments in an encoding. `//` starts one, except where it divides: `i // 2 : dense`."""

import re

_MARK = re.compile(r"//|->|[][(),:]")
_DIVIDEND = re.compile(r"(?:\s*+[\w.$]++\s*+=)?[\s(]*+[\w.$]++[\s)]*+")
_DIVISOR = re.compile(r"[\s(]*+\d++\s*+(?:[:,)]|//)")


def without_comments(text: str) -> str:
    kept, at = "", 0
    depth = None  # Of brackets, from a map's arrow to the end of its levels.
    coordinate = None  # Where the current level starts in `kept`, until its colon.
    while found := _MARK.search(text, at):
        kept, at, mark = kept + text[at : found.start()], found.end(), found[0]
        if mark == "//" and not (
            coordinate and _DIVISOR.match(text, at) and _DIVIDEND.fullmatch(kept, coordinate)
        ):
            at = len(text) if (end := text.find("\n", at)) < 0 else end
            continue
        kept += mark
        if mark == "->":
            depth = 0
        elif depth is not None:
            depth += (mark in "([") - (mark in ")]")
            if depth <= 0:
                depth = coordinate = None
            elif depth == 1 and mark in "(,:":
                coordinate = None if mark == ":" else len(kept)
    return kept + text[at:]
