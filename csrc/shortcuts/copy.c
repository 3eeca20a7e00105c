/* Index arrays that keep their order, but may change their width or move by an offset. */
#include "internal.h"

SPECIALISED void copy_with(spl_indices from, size_t count, uint64_t offset, spl_indices to)
{
    for (size_t at = 0; at < count; at++)
        index_store(to, at, index_load(from, at) + offset);
}

static void copy_indices(spl_indices from, size_t count, uint64_t offset, spl_indices to)
{
    if (from.is_signed)
        copy_with(from, count, offset, to);
    else if (from.bytes == 4 && to.bytes == 4)
        copy_with(with_width(from, 4), count, offset, with_width(to, 4));
    else if (from.bytes == 4 && to.bytes == 8)
        copy_with(with_width(from, 4), count, offset, with_width(to, 8));
    else if (from.bytes == 8 && to.bytes == 4)
        copy_with(with_width(from, 8), count, offset, with_width(to, 4));
    else if (from.bytes == 8 && to.bytes == 8)
        copy_with(with_width(from, 8), count, offset, with_width(to, 8));
    else
        copy_with(from, count, offset, to);
}

WIDEST_PROCEDURE(spl_copy_indices, copy_indices,
                 (spl_indices from, size_t count, uint64_t offset, spl_indices to),
                 (from, count, offset, to))

uint64_t spl_accumulate(uint32_t *counts, size_t count)
{
    uint64_t total = 0;

    for (size_t at = 0; at < count; at++)
        counts[at] = (uint32_t)(total += counts[at]);
    return total;
}
