"""Write the table of powers of ten that float parsing and printing share. The build runs this."""

import sys
from fractions import Fraction
from math import ceil
from pathlib import Path

LOWEST, HIGHEST = -342, 324


def leading_bits(exponent: int) -> int:
    """Return the first 128 bits of 10**exponent, rounded up."""
    power = Fraction(10) ** exponent
    scaled = power * Fraction(2) ** (
        128 - power.numerator.bit_length() + power.denominator.bit_length()
    )
    return ceil(scaled if scaled < 2**128 else scaled / 2)


def main() -> None:
    halves = (divmod(leading_bits(exponent), 2**64) for exponent in range(LOWEST, HIGHEST + 1))
    rows = "".join(f"    {{{high:#x}u, {low:#x}u}},\n" for high, low in halves)
    Path(sys.argv[1]).write_text(
        f'#include "text/powers.h"\n\nconst power_bits spl_powers_of_ten[] = {{\n{rows}}};\n'
    )


if __name__ == "__main__":
    main()
