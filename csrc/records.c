/* Moving records out of, and back into, the places where they wait. */
#include "values.h"

void spl_unpack(const spl_keys *keys, const uint64_t *records, size_t count, uint64_t *columns,
                void *values)
{
    const size_t size = value_size(keys->type), stride = keys->stride, words = keys->words;

    for (size_t level = 0; level < keys->levels; level++) {
        const spl_field field = keys->fields[level];
        for (size_t at = 0; at < count; at++)
            columns[level * count + at] = field_of(field, records + at * stride);
    }
    for (size_t at = 0; at < count; at++)
        copy_item((char *)values + at * size, records + at * stride + words, size);
}

/* Slices are too short for the processor to see the next one coming. */
static void prefetch_slice(uint64_t address, uint64_t size)
{
    for (uint64_t offset = 0; offset < smaller(size, 1024); offset += 64)
        __builtin_prefetch((const void *)(uintptr_t)(address + offset));
}

void spl_gather(const uint64_t *addresses, const uint64_t *sizes, size_t count, void *buffer)
{
    char *to = buffer;

    for (size_t slice = 0; slice < count; to += sizes[slice++]) {
        if (slice + 1 < count)
            prefetch_slice(addresses[slice + 1], sizes[slice + 1]);
        memcpy(to, (const void *)(uintptr_t)addresses[slice], sizes[slice]);
    }
}

void spl_scatter(const uint64_t *addresses, const uint64_t *sizes, size_t count, const void *buffer)
{
    const char *from = buffer;

    for (size_t slice = 0; slice < count; from += sizes[slice++])
        memcpy((void *)(uintptr_t)addresses[slice], from, sizes[slice]);
}
