/* Where the slices of a padded or sliced level lie. */
#pragma once

#include "internal.h"

static inline uint64_t slice_start(const spl_slots *level, uint64_t slice)
{
    return level->starts.data ? index_load(level->starts, slice)
                              : slice * level->height * level->slots;
}

/* The slice that holds a slot, which is not before slice `low`. */
static inline uint64_t slice_of(const spl_slots *level, uint64_t low, uint64_t slot)
{
    if (!level->starts.data)
        return slot / (level->height * level->slots);
    if (slot < index_load(level->starts, low + 1))
        return low;

    uint64_t high = (level->parents - 1) / level->height;
    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        if (index_load(level->starts, middle + 1) <= slot)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
