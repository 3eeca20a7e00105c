/* Concatenation along a compressed last level, by copying fibres instead of sorting entries. */
#include "internal.h"

/* Fibres are mostly short. Copying a fixed number of entries, where there is room to overshoot,
 * replaces a loop whose length is mispredicted every time. */
enum { OVERSHOOT = 16 };

SPECIALISED void copy_entries(const spl_fibres *input, uint64_t from, const spl_fibres *out,
                              uint64_t to, uint64_t count, uint32_t index_bytes, size_t value_bytes)
{
    const char *restrict source = (const char *)input->coordinates.data + from * index_bytes;
    char *restrict target = (char *)out->coordinates.data + to * index_bytes;
    const uint64_t offset = input->offset;

    for (uint64_t at = 0; at < count; at++)
        store_bytes(target + at * index_bytes,
                    load_bytes(source + at * index_bytes, index_bytes) + offset, index_bytes);
    memcpy((char *)out->values + to * value_bytes, (const char *)input->values + from * value_bytes,
           count * value_bytes);
}

static uint64_t entries_before(const spl_fibres *inputs, size_t count, uint64_t fibre)
{
    uint64_t total = 0;

    for (size_t input = 0; input < count; input++)
        total += index_load(inputs[input].positions, fibre);
    return total;
}

SPECIALISED void splice(const spl_fibres *inputs, size_t count, uint64_t begin, uint64_t end,
                        const spl_fibres *out, uint32_t index_bytes, size_t value_bytes)
{
    const uint64_t first = entries_before(inputs, count, begin);
    const uint64_t limit = entries_before(inputs, count, end) - first;
    uint64_t to = 0;

    for (uint64_t fibre = begin; fibre < end; fibre++) {
        for (const spl_fibres *input = inputs; input < inputs + count; input++) {
            const uint64_t from = index_load(input->positions, fibre);
            const uint64_t length = index_load(input->positions, fibre + 1) - from;

            if (length <= OVERSHOOT && to + OVERSHOOT <= limit &&
                from + OVERSHOOT <= index_load(input->positions, end))
                copy_entries(input, from, out, to, OVERSHOOT, index_bytes, value_bytes);
            else
                copy_entries(input, from, out, to, length, index_bytes, value_bytes);
            to += length;
        }
        index_store(out->positions, fibre - begin, first + to);
    }
}

void spl_splice(const spl_fibres *inputs, size_t count, size_t value_bytes, uint64_t begin,
                uint64_t end, const spl_fibres *out)
{
    const uint32_t index_bytes = out->coordinates.bytes;

    if (index_bytes == 4 && value_bytes == 8)
        splice(inputs, count, begin, end, out, 4, 8);
    else if (index_bytes == 4 && value_bytes == 4)
        splice(inputs, count, begin, end, out, 4, 4);
    else
        splice(inputs, count, begin, end, out, index_bytes, value_bytes);
}
