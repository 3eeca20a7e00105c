/* Whole columns of integers: their range, and narrower copies of them. */
#include "internal.h"

void spl_clear(void *buffer, size_t bytes)
{
    memset(buffer, 0, bytes);
}

SPECIALISED void copy_items(const char *restrict from, size_t from_bytes, size_t count,
                            char *restrict to, size_t to_bytes)
{
    for (size_t at = 0; at < count; at++)
        store_bytes(to + at * to_bytes, load_bytes(from + at * from_bytes, from_bytes), to_bytes);
}

static void narrow(spl_indices from, size_t count, spl_indices to)
{
    if (from.bytes == to.bytes)
        memcpy(to.data, from.data, count * to.bytes);
    else if (from.bytes == 8 && to.bytes == 4)
        copy_items(from.data, 8, count, to.data, 4);
    else if (from.bytes == 8 && to.bytes == 2)
        copy_items(from.data, 8, count, to.data, 2);
    else if (from.bytes == 4 && to.bytes == 2)
        copy_items(from.data, 4, count, to.data, 2);
    else if (from.bytes == 4 && to.bytes == 1)
        copy_items(from.data, 4, count, to.data, 1);
    else
        copy_items(from.data, from.bytes, count, to.data, to.bytes);
}

WIDEST_PROCEDURE(spl_narrow, narrow, (spl_indices from, size_t count, spl_indices to),
                 (from, count, to))

static inline spl_extremes including(spl_extremes found, uint64_t item)
{
    return (spl_extremes){item < found.least ? item : found.least,
                          item > found.greatest ? item : found.greatest};
}

/* Kept in several lanes, so that no comparison waits for the one before. */
SPECIALISED spl_extremes extremes_of(const char *items, size_t bytes, size_t step, size_t count,
                                     uint64_t mask)
{
    enum { LANES = 16 };
    /* Vectors compare only signed words, so the top bit is turned over meanwhile. */
    const uint64_t top = (uint64_t)1 << 63, first = load_bytes(items, bytes) & mask;
    spl_extremes found = {first, first};
    int64_t least[LANES], greatest[LANES];
    size_t at = 0;

    for (size_t lane = 0; lane < LANES; lane++)
        least[lane] = greatest[lane] = (int64_t)(first ^ top);
    for (; at + LANES <= count; at += LANES) {
#pragma GCC unroll 1
        for (size_t lane = 0; lane < LANES; lane++) {
            const int64_t item =
                (int64_t)((load_bytes(items + (at + lane) * step, bytes) & mask) ^ top);
            least[lane] = item < least[lane] ? item : least[lane];
            greatest[lane] = item > greatest[lane] ? item : greatest[lane];
        }
    }
    for (; at < count; at++)
        found = including(found, load_bytes(items + at * step, bytes) & mask);
    for (size_t lane = 0; lane < LANES; lane++)
        found = including(including(found, (uint64_t)least[lane] ^ top),
                          (uint64_t)greatest[lane] ^ top);
    return found;
}

static spl_extremes column_extremes(spl_indices column, size_t count)
{
    if (column.bytes == 8)
        return extremes_of(column.data, 8, 8, count, UINT64_MAX);
    if (column.bytes == 4)
        return extremes_of(column.data, 4, 4, count, UINT64_MAX);
    return extremes_of(column.data, column.bytes, column.bytes, count, UINT64_MAX);
}

WIDEST_FUNCTION(spl_extremes, spl_column_extremes, column_extremes,
                (spl_indices column, size_t count), (column, count))

static spl_extremes field_extremes(spl_field field, const uint64_t *records, size_t count,
                                   size_t stride)
{
    const char *const words = (const char *)(records + field.word);
    const unsigned shift = field.shift & 63;
    const spl_extremes found = stride == 1
                                   ? extremes_of(words, 8, 8, count, field.mask << shift)
                                   : extremes_of(words, 8, 8 * stride, count, field.mask << shift);

    return (spl_extremes){found.least >> shift, found.greatest >> shift};
}

WIDEST_FUNCTION(spl_extremes, spl_field_extremes, field_extremes,
                (spl_field field, const uint64_t *records, size_t count, size_t stride),
                (field, records, count, stride))
