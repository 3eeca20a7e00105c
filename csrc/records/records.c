/* Moving records out of, and back into, the places where they wait. */
#include "batches/codes.h"

SPECIALISED void unpack_field(spl_field field, const uint64_t *restrict records, size_t count,
                              size_t stride, char *restrict column, size_t bytes)
{
    for (size_t at = 0; at < count; at++)
        store_bytes(column + at * bytes, field_of(field, records + at * stride), bytes);
}

SPECIALISED void unpack_blocks(const spl_keys *keys, const uint64_t *records, size_t total,
                               size_t stride, const spl_indices *columns, char *values)
{
    const size_t size = value_size(keys->type);

    for (size_t first = 0; first < total; first += SPL_BLOCK) {
        const size_t count = smaller(SPL_BLOCK, total - first);
        const uint64_t *const block = records + first * stride;

        for (size_t level = 0; level < keys->levels; level++) {
            char *const column = (char *)columns[level].data + first * columns[level].bytes;
            if (columns[level].bytes == 4)
                unpack_field(keys->fields[level], block, count, stride, column, 4);
            else
                unpack_field(keys->fields[level], block, count, stride, column, 8);
        }
        extract_values(keys, block, count, stride, values + first * size);
    }
}

static void unpack(const spl_keys *keys, const uint64_t *records, size_t count,
                   const spl_indices *columns, void *values)
{
    if (keys->stride == 1)
        unpack_blocks(keys, records, count, 1, columns, values);
    else
        unpack_blocks(keys, records, count, keys->stride, columns, values);
}

WIDEST_PROCEDURE(spl_unpack, unpack,
                 (const spl_keys *keys, const uint64_t *records, size_t count,
                  const spl_indices *columns, void *values),
                 (keys, records, count, columns, values))

typedef struct {
    uint64_t *words;
    size_t length;
} slice;

static inline slice slice_of(const spl_slices *slices, size_t run, size_t most_words)
{
    const uint32_t *const ends = slices->starts + run * slices->step;

    return (slice){(uint64_t *)(uintptr_t)slices->addresses[run] + ends[0] * slices->stride,
                   smaller((ends[1] - ends[0]) * slices->stride, most_words)};
}

/* Slices are too short for the processor to see the next one coming. */
static void prefetch_slice(slice next)
{
    for (size_t word = 0; word < next.length; word += 8)
        __builtin_prefetch(next.words + word);
}

void spl_gather(const spl_slices *slices, size_t count, uint64_t *buffer)
{
    for (size_t run = 0, left = count * slices->stride; run < slices->runs; run++) {
        const slice own = slice_of(slices, run, left);
        if (run + 1 < slices->runs)
            prefetch_slice(slice_of(slices, run + 1, 128));
        memcpy(buffer, own.words, own.length * 8);
        buffer += own.length;
        left -= own.length;
    }
}

void spl_scatter(const spl_slices *slices, size_t count, const uint64_t *buffer)
{
    for (size_t run = 0, left = count * slices->stride; run < slices->runs; run++) {
        const slice own = slice_of(slices, run, left);
        memcpy(own.words, buffer, own.length * 8);
        buffer += own.length;
        left -= own.length;
    }
}
