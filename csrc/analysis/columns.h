/* Reads a batch's coordinates a block at a time, so that one loop serves every width. */
#pragma once

#include "values.h"

SPECIALISED void widen_from(spl_indices column, size_t begin, size_t count, uint64_t *out)
{
    for (size_t at = 0; at < count; at++)
        out[at] = index_load(column, begin + at);
}

/* Coordinates are never negative, so whether their type is signed does not matter. */
static inline void widen(spl_indices column, size_t begin, size_t count, uint64_t *out)
{
    switch (column.bytes) {
    case 8: widen_from(with_width(column, 8), begin, count, out); break;
    case 4: widen_from(with_width(column, 4), begin, count, out); break;
    case 2: widen_from(with_width(column, 2), begin, count, out); break;
    default: widen_from(with_width(column, 1), begin, count, out); break;
    }
}

/* Spares the commonest type a call. */
SPECIALISED number load_number(spl_type type, const void *from)
{
    return type == SPL_F64 ? (number){.real = double_from(load_bytes(from, 8))}
                           : spl_load_number(type, from);
}

SPECIALISED void mark_handful(uint64_t *marks, const uint64_t *places, size_t count)
{
    uint64_t own[HANDFUL];

    for (size_t at = 0; at < count; at++)
        own[at] = places[at];
    for (size_t at = 0; at < count; at++)
        marks[own[at] / 64] |= (uint64_t)1 << own[at] % 64;
}

static inline void mark_all(uint64_t *marks, const uint64_t *places, size_t count)
{
    size_t at = 0;

    for (; at + HANDFUL <= count; at += HANDFUL)
        mark_handful(marks, places + at, HANDFUL);
    for (; at < count; at++)
        mark_handful(marks, places + at, 1);
}
