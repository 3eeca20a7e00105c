/* A bucket's records where they wait, in a slice of each run for each of its compartments. */
#include "internal.h"

enum { PREFETCHED_WORDS = 128 };

typedef struct {
    uint64_t *words;
    size_t length;
} slice;

static inline slice slice_of(const spl_slices *slices, size_t compartment, size_t run,
                             size_t most_words)
{
    const uint32_t *const ends = slices->starts + run * slices->step + compartment;

    return (slice){(uint64_t *)(uintptr_t)slices->addresses[run] + ends[0] * slices->stride,
                   smaller((ends[1] - ends[0]) * slices->stride, most_words)};
}

/* Slices are too short for the processor to see the next one coming. */
static void prefetch_slice(slice next)
{
    for (size_t word = 0; word < next.length; word += 8)
        __builtin_prefetch(next.words + word);
}

/* These two return how many words they have copied, which is `most` at most. */
static size_t gather_compartment(const spl_slices *slices, size_t compartment, size_t most,
                                 uint64_t *buffer)
{
    size_t done = 0;

    for (size_t run = 0; run < slices->runs; run++) {
        const slice own = slice_of(slices, compartment, run, most - done);
        if (run + 1 < slices->runs)
            prefetch_slice(slice_of(slices, compartment, run + 1, PREFETCHED_WORDS));
        memcpy(buffer + done, own.words, own.length * 8);
        done += own.length;
    }
    return done;
}

static size_t scatter_compartment(const spl_slices *slices, size_t compartment, size_t most,
                                  const uint64_t *buffer)
{
    size_t done = 0;

    for (size_t run = 0; run < slices->runs; run++) {
        const slice own = slice_of(slices, compartment, run, most - done);
        memcpy(own.words, buffer + done, own.length * 8);
        done += own.length;
    }
    return done;
}

void spl_gather(const spl_slices *slices, size_t count, uint64_t *buffer)
{
    for (size_t at = 0, done = 0; at < slices->compartments; at++)
        done += gather_compartment(slices, at, count * slices->stride - done, buffer + done);
}

void spl_scatter(const spl_slices *slices, size_t count, const uint64_t *buffer)
{
    for (size_t at = 0, done = 0; at < slices->compartments; at++)
        done += scatter_compartment(slices, at, count * slices->stride - done, buffer + done);
}

/* Counts in a compartment that follows `*last`, unless it is the first. */
static void add_changes(const spl_keys *keys, const uint64_t *records, size_t count,
                        const uint64_t *last, const spl_sorted_slices *found)
{
    for (size_t at = 0; at < found->span_count; at++) {
        const size_t span = found->spans[at];
        found->changes[at] += spl_count_changes(keys, records, count, span) +
                              (last && prefixes_differ(prefix_of(keys, span), last, records));
    }
}

void spl_sort_slices(const spl_keys *keys, const spl_slices *slices, size_t count, uint64_t *room,
                     const spl_sorted_slices *found)
{
    const size_t stride = keys->stride;
    uint64_t *const last = found->ends + stride;

    for (size_t at = 0, done = 0; at < slices->compartments; at++) {
        const size_t words = gather_compartment(slices, at, count * stride - done, room);
        bool moved;

        if (words == 0)
            continue;
        const uint64_t *const sorted = spl_sort(keys, room, room + words, words / stride, &moved);
        if (moved)
            scatter_compartment(slices, at, words, sorted);
        add_changes(keys, sorted, words / stride, done ? last : NULL, found);
        if (done == 0)
            copy_record(found->ends, sorted, stride);
        copy_record(last, sorted + words - stride, stride);
        done += words;
    }
}
