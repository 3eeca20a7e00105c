/* Apart from their callers, these loops have all the registers to themselves. */
#include "bins.h"

SPECIALISED void count_some(const uint16_t *bins, size_t count, uint32_t *counts)
{
    size_t own[HANDFUL];

    for (size_t at = 0; at < count; at++)
        own[at] = bins[at];
    for (size_t at = 0; at < count; at++)
        counts[own[at]]++;
}

void spl_count_bins(const uint16_t *bins, size_t count, uint32_t *counts)
{
    const uint16_t *const end = bins + count - count % HANDFUL;

#pragma GCC unroll 2
    for (; bins < end; bins += HANDFUL)
        count_some(bins, HANDFUL, counts);
    count_some(bins, count % HANDFUL, counts);
}

SPECIALISED void deal_some(const uint64_t *records, size_t count, size_t stride,
                           const uint16_t *bins, uint32_t *next, uint64_t *out, size_t ahead)
{
    uint64_t first_words[HANDFUL];
    size_t places[HANDFUL];

    for (size_t at = 0; at < count; at++) {
        first_words[at] = records[at * stride];
        places[at] = bins[at];
    }
    for (size_t at = 0; at < count; at++)
        places[at] = next[places[at]]++;
    for (size_t at = 0; at < count; at++) {
        uint64_t *const to = out + places[at] * stride;
        /* Stores that miss the cache wait for one another, but prefetches overlap. */
        __builtin_prefetch((const void *)((uintptr_t)out + ahead + places[at] * stride * 8), 1);
        if (stride == 1)
            *to = first_words[at];
        else
            copy_record(to, records + at * stride, stride);
    }
}

SPECIALISED void deal(const uint64_t *records, size_t count, size_t stride, const uint16_t *bins,
                      uint32_t *next, uint64_t *out, size_t ahead)
{
    const uint16_t *const end = bins + count - count % HANDFUL;

#pragma GCC unroll 2
    for (; bins < end; bins += HANDFUL, records += HANDFUL * stride)
        deal_some(records, HANDFUL, stride, bins, next, out, ahead);
    deal_some(records, count % HANDFUL, stride, bins, next, out, ahead);
}

void spl_deal_to_bins(const uint64_t *records, size_t count, size_t stride, const uint16_t *bins,
                      uint32_t *next, uint64_t *out, size_t ahead)
{
    switch (stride) {
    case 1: deal(records, count, 1, bins, next, out, ahead); break;
    case 2: deal(records, count, 2, bins, next, out, ahead); break;
    case 3: deal(records, count, 3, bins, next, out, ahead); break;
    default: deal(records, count, stride, bins, next, out, ahead); break;
    }
}
