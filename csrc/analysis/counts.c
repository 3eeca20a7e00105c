/* Counts by tables as long as a dimension, where a sort would cost many times as much.
 * Coordinates are checked again, because the owner of shared arrays may have changed them. */
#include "columns.h"

/* Counters of one byte keep a million slices in the cache. The rare overflow is carried. */
SPECIALISED void count_each(spl_indices column, size_t count, uint64_t size, uint8_t *narrow,
                            uint64_t *wide)
{
    for (size_t at = 0; at < count; at++) {
        const uint64_t slice = index_load(column, at);
        if (LIKELY(slice < size) && UNLIKELY(++narrow[slice] == 0))
            __atomic_fetch_add(&wide[slice], 256, __ATOMIC_RELAXED);
    }
}

void spl_count_slices(spl_indices column, size_t count, uint64_t size, uint8_t *narrow,
                      uint64_t *wide)
{
    switch (column.bytes) {
    case 8: count_each(with_width(column, 8), count, size, narrow, wide); break;
    case 4: count_each(with_width(column, 4), count, size, narrow, wide); break;
    default: count_each(column, count, size, narrow, wide); break;
    }
}

size_t spl_tally_lengths(const void *wide, const uint8_t *const *narrow, size_t tables,
                         size_t count, uint64_t *short_tally, uint64_t *long_lengths)
{
    size_t listed = 0;

    for (size_t at = 0; at < count; at++) {
        uint64_t length = load_bytes((const char *)wide + 8 * at, 8);
        for (size_t table = 0; table < tables; table++)
            length += narrow[table][at];
        if (length < SPL_SHORT_SLICE)
            short_tally[length]++;
        else
            long_lengths[listed++] = length;
    }
    return listed;
}

void spl_fibre_lengths(spl_indices positions, size_t count, uint64_t *lengths)
{
    uint64_t start = index_load(positions, 0);

    widen(positions, 1, count, lengths);
    for (size_t at = 0; at < count; at++) {
        const uint64_t end = lengths[at];
        lengths[at] = end - start;
        start = end;
    }
}

void spl_mark_tuples(const spl_batch *batch, const uint64_t *sizes, uint64_t *marks)
{
    uint64_t places[SPL_BLOCK], coordinates[SPL_BLOCK];

    for (size_t begin = 0; begin < batch->count; begin += SPL_BLOCK) {
        const size_t count = smaller(SPL_BLOCK, batch->count - begin);
        memset(places, 0, sizeof places);
        for (size_t column = 0; column < batch->rank; column++) {
            widen(batch->columns[column], begin, count, coordinates);
            for (size_t at = 0; at < count; at++)
                places[at] =
                    places[at] * sizes[column] + smaller(coordinates[at], sizes[column] - 1);
        }
        for (size_t at = 0; at < count; at++)
            mark(marks, places[at]);
    }
}
