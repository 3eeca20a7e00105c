/* Groups a run of records into ranges of keys: count, prefix-sum, scatter. */
#include "bins.h"

SPECIALISED size_t cell_of(uint64_t key, uint64_t low, uint32_t shift, uint64_t last)
{
    const uint64_t cell = (key - low) >> shift;
    return LIKELY(cell <= last && key >= low) ? cell : key < low ? 0 : last;
}

/* A heavy cell gets a bucket of its own, so that a second split narrows it. */
void spl_balance(const spl_splitter *splitter, const uint64_t *sample, size_t count, size_t stride,
                 uint32_t *weights)
{
    const size_t last = splitter->cells - 1, share = count / splitter->buckets + 1;
    uint16_t *const table = splitter->bucket_of_cell;
    size_t before = 0;

    for (size_t at = 0; at < count; at++)
        weights[cell_of(sample[at * stride + splitter->word], splitter->low, splitter->shift,
                        last)]++;
    table[0] = 0;
    for (size_t cell = 1; cell <= last; cell++) {
        const size_t after = before + weights[cell - 1];
        const bool heavy = 2 * weights[cell] >= share || 2 * weights[cell - 1] >= share;
        table[cell] = (uint16_t)(table[cell - 1] + (heavy || after / share != before / share));
        before = after;
    }
    if (table[last] == 0)
        table[last] = 1;
}

/* A table look-up, where comparing against splitters would take a step per halving. */
SPECIALISED void classify_some(spl_splitter splitter, const uint64_t *keys, size_t count,
                               size_t stride, bool covers_all, uint16_t *restrict ids,
                               uint32_t *restrict counts)
{
    size_t buckets[HANDFUL];

    for (size_t at = 0; at < count; at++) {
        const uint64_t key = keys[at * stride];
        const size_t cell = covers_all
                                ? key >> splitter.shift
                                : cell_of(key, splitter.low, splitter.shift, splitter.cells - 1);
        buckets[at] = splitter.bucket_of_cell[cell];
    }
    for (size_t at = 0; at < count; at++) {
        /* Volatile, or the compiler would spend more on joining the stores than they cost. */
        ((volatile uint16_t *)ids)[at] = (uint16_t)buckets[at];
        counts[buckets[at]]++;
    }
}

SPECIALISED void classify(spl_splitter splitter, const uint64_t *records, size_t count,
                          size_t stride, bool covers_all, uint16_t *ids, uint32_t *counts)
{
    const uint64_t *keys = records + splitter.word;

    for (; count >= HANDFUL; count -= HANDFUL, keys += HANDFUL * stride, ids += HANDFUL)
        classify_some(splitter, keys, HANDFUL, stride, covers_all, ids, counts);
    classify_some(splitter, keys, count, stride, covers_all, ids, counts);
}

static bool is_grouped(const uint16_t *ids, size_t count)
{
    for (size_t first = 1; first < count; first += SPL_BLOCK) {
        uint16_t descends = 0;
        for (size_t at = first; at < smaller(count, first + SPL_BLOCK); at++)
            descends |= ids[at] < ids[at - 1];
        if (descends)
            return false;
    }
    return true;
}

/* Takes the size of each bucket from the item of `starts` after its own. */
SPECIALISED void group(const uint64_t *records, size_t count, size_t stride, const uint16_t *ids,
                       size_t buckets, uint64_t *out, uint32_t *starts)
{
    uint32_t *const ends = starts + 1;
    uint32_t total = 0;

    const bool grouped = is_grouped(ids, count);
    for (size_t bucket = 0; bucket < buckets; bucket++) {
        const uint32_t size = ends[bucket];
        ends[bucket] = grouped ? total + size : total; /* Scattering moves each start to its end. */
        total += size;
    }

    if (grouped)
        memcpy(out, records, count * stride * 8);
    else /* There are more streams than the hardware follows, so each asks for its next line. */
        spl_deal_to_bins(records, count, stride, ids, ends, out, 64);
}

static void partition(const spl_splitter *splitter, const uint64_t *records, size_t count,
                      size_t stride, uint16_t *ids, uint64_t *out, uint32_t *starts)
{
    memset(starts, 0, (splitter->buckets + 1) * sizeof *starts);
    if (splitter->low == 0 && UINT64_MAX >> splitter->shift < splitter->cells)
        classify(*splitter, records, count, stride, true, ids, starts + 1);
    else
        classify(*splitter, records, count, stride, false, ids, starts + 1);
    group(records, count, stride, ids, splitter->buckets, out, starts);
}

WIDEST_PROCEDURE(spl_partition, partition,
                 (const spl_splitter *splitter, const uint64_t *records, size_t count,
                  size_t stride, uint16_t *ids, uint64_t *out, uint32_t *starts),
                 (splitter, records, count, stride, ids, out, starts))

/* Without branches, as those of a binary search cannot be predicted. */
SPECIALISED bool reaches(const uint64_t *key, const uint64_t *bound, size_t words)
{
    bool reached = true;

    for (size_t word = words; word-- > 0;)
        reached = (key[word] > bound[word]) | ((key[word] == bound[word]) & reached);
    return reached;
}

/* A handful of searches take each step together, so that none waits for its own loads. */
SPECIALISED void search(const uint64_t *bounds, size_t bound_count, size_t words,
                        const uint64_t *records, size_t count, size_t stride, uint16_t *ids,
                        uint32_t *counts)
{
    for (size_t first = 0; first < count; first += HANDFUL) {
        const uint64_t *const keys = records + first * stride;
        const size_t some = smaller(HANDFUL, count - first);
        size_t buckets[HANDFUL] = {0};

        for (size_t left = bound_count + 1; left > 1; left -= left / 2)
            for (size_t at = 0; at < some; at++) {
                const uint64_t *const bound = bounds + (buckets[at] + left / 2 - 1) * words;
                buckets[at] += left / 2 & -(size_t)reaches(keys + at * stride, bound, words);
            }
        for (size_t at = 0; at < some; at++) {
            ids[first + at] = (uint16_t)buckets[at];
            counts[buckets[at]]++;
        }
    }
}

void spl_partition_by_bounds(const uint64_t *bounds, size_t bound_count, size_t words,
                             const uint64_t *records, size_t count, size_t stride, uint16_t *ids,
                             uint64_t *out, uint32_t *starts)
{
    memset(starts, 0, (bound_count + 2) * sizeof *starts);
    if (words == 1)
        search(bounds, bound_count, 1, records, count, stride, ids, starts + 1);
    else
        search(bounds, bound_count, words, records, count, stride, ids, starts + 1);
    group(records, count, stride, ids, bound_count + 1, out, starts);
}
