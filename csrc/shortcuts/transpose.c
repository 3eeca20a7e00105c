/* Rows to columns by counting, with no keys: interface.h describes the steps. */
#include "internal.h"

enum { LOOK_AHEAD = 64 }; /* Bytes. There are more streams than the hardware follows. */

SPECIALISED void count_some(const unaligned32 *columns, size_t count, uint32_t shift,
                            uint32_t *counts)
{
    size_t bands[HANDFUL];

    for (size_t at = 0; at < count; at++)
        bands[at] = columns[at] >> shift;
    for (size_t at = 0; at < count; at++)
        counts[bands[at]]++;
}

void spl_count_bands(const spl_transposition *plan, size_t begin, size_t end, uint32_t *counts)
{
    const unaligned32 *const columns = plan->columns;
    const uint32_t shift = plan->shift;

    for (; begin + HANDFUL <= end; begin += HANDFUL)
        count_some(columns + begin, HANDFUL, shift, counts);
    count_some(columns + begin, end - begin, shift, counts);
}

void spl_start_bands(uint32_t *counts, size_t chunks, size_t bands, uint32_t *bounds)
{
    bounds[0] = 0;
    for (size_t band = 0; band < bands; band++) {
        uint32_t start = bounds[band];
        for (size_t chunk = 0; chunk < chunks; chunk++) {
            const uint32_t own = counts[chunk * bands + band];
            counts[chunk * bands + band] = start;
            start += own;
        }
        bounds[band + 1] = start;
    }
}

SPECIALISED void store_ahead(void *items, size_t place, const void *item, size_t bytes)
{
    __builtin_prefetch((const void *)((uintptr_t)items + place * bytes + LOOK_AHEAD), 1);
    copy_item((char *)items + place * bytes, item, bytes);
}

SPECIALISED void deal_some(spl_transposition plan, size_t first, size_t count, const uint64_t *rows,
                           uint32_t *next, size_t value_bytes)
{
    uint32_t columns[HANDFUL], places[HANDFUL];

    for (size_t at = 0; at < count; at++)
        columns[at] = ((const unaligned32 *)plan.columns)[first + at];
    for (size_t at = 0; at < count; at++)
        places[at] = next[columns[at] >> plan.shift]++;
    for (size_t at = 0; at < count; at++) {
        const uint16_t in_band = (uint16_t)(columns[at] & low_bits(plan.shift));
        store_ahead(plan.places, places[at], &in_band, 2);
        store_ahead(plan.new_rows, places[at], rows + at, 4);
        store_ahead(plan.new_values, places[at],
                    (const char *)plan.values + (first + at) * value_bytes, value_bytes);
    }
}

SPECIALISED void deal_bands_of(spl_transposition plan, size_t begin, size_t end,
                               const uint64_t *rows, uint32_t *next, size_t value_bytes)
{
    for (; begin + HANDFUL <= end; begin += HANDFUL, rows += HANDFUL)
        deal_some(plan, begin, HANDFUL, rows, next, value_bytes);
    deal_some(plan, begin, end - begin, rows, next, value_bytes);
}

static void deal_bands(const spl_transposition *plan, size_t begin, size_t end,
                       const uint64_t *rows, uint32_t *next)
{
    switch (plan->value_bytes) {
    case 8: deal_bands_of(*plan, begin, end, rows, next, 8); break;
    case 4: deal_bands_of(*plan, begin, end, rows, next, 4); break;
    default: deal_bands_of(*plan, begin, end, rows, next, plan->value_bytes); break;
    }
}

WIDEST_PROCEDURE(spl_deal_bands, deal_bands,
                 (const spl_transposition *plan, size_t begin, size_t end, const uint64_t *rows,
                  uint32_t *next),
                 (plan, begin, end, rows, next))

/* A band's entries, moved aside. */
typedef struct {
    const uint16_t *places;
    const uint32_t *rows;
    const char *values;
} band_copy;

SPECIALISED void order_some(spl_transposition plan, band_copy band, size_t first, size_t count,
                            uint32_t *next, size_t value_bytes)
{
    size_t places[HANDFUL];

    for (size_t at = 0; at < count; at++)
        places[at] = band.places[first + at];
    for (size_t at = 0; at < count; at++)
        places[at] = next[places[at]]++;
    for (size_t at = 0; at < count; at++) {
        plan.new_rows[places[at]] = band.rows[first + at];
        copy_item((char *)plan.new_values + places[at] * value_bytes,
                  band.values + (first + at) * value_bytes, value_bytes);
    }
}

SPECIALISED void order_copy(spl_transposition plan, band_copy band, size_t count, uint32_t *next,
                            size_t value_bytes)
{
    size_t at = 0;

    for (; at + HANDFUL <= count; at += HANDFUL)
        order_some(plan, band, at, HANDFUL, next, value_bytes);
    order_some(plan, band, at, count - at, next, value_bytes);
}

void spl_order_band(const spl_transposition *plan, size_t band, size_t width, size_t begin,
                    size_t end, void *spare)
{
    const size_t count = end - begin, size = plan->value_bytes;
    const band_copy copy = {
        plan->places + begin, memcpy(spare, plan->new_rows + begin, 4 * count),
        memcpy((char *)spare + 4 * count, (char *)plan->new_values + begin * size, count * size)};
    /* Each column's count becomes its start, which dealing its entries moves to its end. */
    uint32_t *const next = plan->new_positions + (band << plan->shift) + 1;

    for (size_t at = 0; at < count; at++)
        next[copy.places[at]]++;
    for (size_t column = 0; column < width; column++) {
        const uint32_t entries = next[column];
        next[column] = (uint32_t)begin;
        begin += entries;
    }
    switch (size) {
    case 8: order_copy(*plan, copy, count, next, 8); break;
    case 4: order_copy(*plan, copy, count, next, 4); break;
    default: order_copy(*plan, copy, count, next, size); break;
    }
}
