/* Indices that are signed, or count from 1. */
#include "internal.h"

SPECIALISED spl_indices signed_words(spl_indices indices)
{
    return (spl_indices){indices.data, 4, true};
}

uint64_t spl_greatest_index(spl_indices items, size_t count)
{
    uint64_t greatest = 0;

    for (size_t at = 0; at < count; at++) {
        const uint64_t item = index_load(items, at);
        if (item > greatest && !(items.is_signed && (int64_t)item < 0))
            greatest = item;
    }
    return greatest;
}

SPECIALISED size_t find_with(spl_indices items, size_t count, uint64_t least, uint64_t span)
{
    size_t at = 0;

    while (at < count && index_load(items, at) - least > span)
        at++;
    return at;
}

size_t spl_find_between(spl_indices items, size_t count, int64_t least, int64_t greatest)
{
    const uint64_t span = (uint64_t)greatest - (uint64_t)least;

    return items.bytes == 4 ? find_with(signed_words(items), count, (uint64_t)least, span)
                            : find_with(items, count, (uint64_t)least, span);
}

SPECIALISED void rebase_with(spl_indices from, size_t count, int64_t offset, spl_indices to)
{
    for (size_t at = 0; at < count; at++) {
        const uint64_t item = index_load(from, at);
        index_store(to, at, item + either((int64_t)item < 0, 0, (uint64_t)offset));
    }
}

void spl_rebase(spl_indices from, size_t count, int64_t offset, spl_indices to)
{
    if (from.bytes == 4 && to.bytes == 4)
        rebase_with(signed_words(from), count, offset, signed_words(to));
    else
        rebase_with(from, count, offset, to);
}
