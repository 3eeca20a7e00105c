/* Checks on arrays from elsewhere. They read only within the range that they are given. */
#include "internal.h"

SPECIALISED uint64_t find_descent(spl_indices items, uint64_t begin, uint64_t end)
{
    for (uint64_t at = begin > 0 ? begin : 1; at < end; at++)
        if (index_load(items, at) < index_load(items, at - 1))
            return at;
    return end;
}

uint64_t spl_find_descent(spl_indices items, uint64_t begin, uint64_t end)
{
    if (items.bytes == 4 && !items.is_signed)
        return find_descent(with_width(items, 4), begin, end);
    return find_descent(items, begin, end);
}

SPECIALISED uint64_t find_outside(spl_indices items, uint64_t bias, uint64_t size, uint64_t begin,
                                  uint64_t end)
{
    for (uint64_t at = begin; at < end; at++)
        if (index_load(items, at) + bias >= size)
            return at;
    return end;
}

uint64_t spl_find_outside(spl_indices items, uint64_t bias, uint64_t size, uint64_t begin,
                          uint64_t end)
{
    if (items.bytes == 4 && !items.is_signed)
        return find_outside(with_width(items, 4), bias, size, begin, end);
    return find_outside(items, bias, size, begin, end);
}

static inline int compare_with_elder(const spl_indices *coordinates, size_t run, uint64_t node)
{
    for (size_t level = 0; level < run; level++) {
        const int64_t own = (int64_t)index_load(coordinates[level], node);
        const int64_t elder = (int64_t)index_load(coordinates[level], node - 1);
        if (own != elder)
            return own < elder ? -1 : 1;
    }
    return 0;
}

uint64_t spl_find_disorder(const spl_indices *coordinates, size_t run, bool unique,
                           const uint64_t *parent_of, uint64_t begin, uint64_t end)
{
    for (uint64_t node = begin + 1; node < end; node++) {
        const bool siblings = parent_of[node - begin] == parent_of[node - begin - 1];
        if (siblings & (compare_with_elder(coordinates, run, node) < unique))
            return node;
    }
    return end;
}
