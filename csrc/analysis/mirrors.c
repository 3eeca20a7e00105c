/* Tests a stored matrix's symmetry by looking up each entry's opposite, with no transpose.
 * Indices are checked again, because the owner of shared arrays may have changed them. */
#include "columns.h"

enum { LOOK_AHEAD = 16 };

/* The last of `count` ascending items from `first` that is at most `wanted`, or else the first. */
SPECIALISED uint64_t last_up_to(spl_indices items, uint64_t first, uint64_t count, uint64_t wanted)
{
    for (; count > 1; count -= count / 2)
        first += either(index_load(items, first + count / 2) <= wanted, count / 2, 0);
    return first;
}

static inline unsigned mirrors_between(number a, number b, unsigned possible)
{
    if (!a.is_integer && a.real == b.real && a.imaginary == 0 && b.imaginary == 0 && a.real != 0)
        return possible & ~(1u << SPL_NEGATED);
    for (spl_mirror mirror = SPL_SAME; mirror <= SPL_CONJUGATED; mirror++)
        if (possible >> mirror & 1 && !spl_numbers_equal(a, mirrored(b, mirror)))
            possible &= ~(1u << mirror);
    return possible;
}

SPECIALISED unsigned probe(const spl_square *matrix, spl_indices positions, spl_indices columns,
                           spl_type type, uint64_t begin, uint64_t end, unsigned possible,
                           int64_t *excess)
{
    const uint64_t size = matrix->size, entries = matrix->leaves.count, bytes = value_size(type);
    const char *const values = matrix->leaves.values;
    uint64_t row = last_up_to(positions, 0, size, begin);
    int64_t below = 0;

    for (uint64_t at = begin; at < end && possible; at++) {
        /* Opposites may be anywhere, so their rows are fetched well before they are searched. */
        if (at + 2 * LOOK_AHEAD < entries) {
            const uint64_t far = smaller(index_load(columns, at + 2 * LOOK_AHEAD), row);
            const uint64_t near = smaller(index_load(columns, at + LOOK_AHEAD), row);
            const uint64_t start = smaller(index_load(positions, near), entries);
            __builtin_prefetch((const char *)positions.data + far * positions.bytes);
            __builtin_prefetch((const char *)columns.data + start * columns.bytes);
            __builtin_prefetch(values + start * bytes);
        }
        while (row + 1 < size && index_load(positions, row + 1) <= at)
            row++;
        const uint64_t column = index_load(columns, at);
        if (is_zero(type, values + at * bytes))
            continue;
        below += (column < row) - (column > row);
        if (column > row)
            continue;

        const uint64_t first = index_load(positions, column);
        const uint64_t stop = smaller(index_load(positions, column + 1), entries);
        if (first >= stop)
            return 0;
        const uint64_t opposite = last_up_to(columns, first, stop - first, row);
        if (index_load(columns, opposite) != row)
            return 0;
        possible = mirrors_between(load_number(type, values + at * bytes),
                                   load_number(type, values + opposite * bytes), possible);
    }
    *excess = below;
    return possible;
}

unsigned spl_probe_mirrors(const spl_square *matrix, uint64_t begin, uint64_t end,
                           unsigned possible, int64_t *excess)
{
    const spl_indices positions = matrix->positions, columns = matrix->leaves.columns[0];
    const spl_type type = matrix->leaves.type;

    if (positions.bytes != 4 || columns.bytes != 4)
        return probe(matrix, positions, columns, type, begin, end, possible, excess);
    if (type == SPL_F64)
        return probe(matrix, with_width(positions, 4), with_width(columns, 4), SPL_F64, begin, end,
                     possible, excess);
    return probe(matrix, with_width(positions, 4), with_width(columns, 4), type, begin, end,
                 possible, excess);
}
