/* Walking and checking padded and sliced levels. */
#include "levels/slots.h"
#include "values.h"

/* The parent that a walk has reached: its turns, and the slot of the first. */
typedef struct {
    const spl_slots *level;
    uint64_t slice, parent, begin, end, first_slot;
} cursor;

static void seek(cursor *at, uint64_t turn)
{
    const spl_slots *const level = at->level;

    at->slice = slice_of(level, at->slice, turn);
    const uint64_t start = slice_start(level, at->slice);
    const uint64_t slots = (slice_start(level, at->slice + 1) - start) / level->height;
    const uint64_t lane = (turn - start) / slots;

    at->parent = at->slice * level->height + lane;
    at->begin = start + lane * slots;
    at->end = at->begin + slots;
    at->first_slot = level->siblings > 1 ? at->parent / level->siblings * slots : start + lane;
}

void spl_find_slot_parents(const spl_slots *level, uint64_t *turns, size_t count)
{
    cursor reached = {.level = level};

    for (size_t at = 0; at < count; at++) {
        if (turns[at] >= reached.end)
            seek(&reached, turns[at]);
        turns[at] = smaller(reached.parent, level->parents - 1);
    }
}

SPECIALISED void take_slots(const spl_slots *level, const char *items, size_t bytes, uint64_t cell,
                            const uint64_t *turns, size_t count, uint64_t begin, uint64_t end,
                            char *taken)
{
    const divider by_cell = divider_for(cell);
    cursor reached = {.level = level};

    for (size_t at = 0; at < count; at++) {
        uint64_t place = 0;
        const uint64_t turn = cell == 1 ? turns[at] : divide(by_cell, turns[at], &place);
        if (turn >= reached.end)
            seek(&reached, turn);
        const uint64_t slot = reached.first_slot + (turn - reached.begin) * level->height;
        if (slot >= begin && slot < end)
            copy_item(taken + at * bytes, items + (slot * cell + place) * bytes, bytes);
    }
}

void spl_take_slots(const spl_slots *level, const void *items, size_t bytes, uint64_t cell,
                    const uint64_t *turns, size_t count, uint64_t begin, uint64_t end, void *taken)
{
    if (cell == 1 && bytes == 4)
        take_slots(level, items, 4, 1, turns, count, begin, end, taken);
    else if (cell == 1 && bytes == 8)
        take_slots(level, items, 8, 1, turns, count, begin, end, taken);
    else if (count > 0)
        take_slots(level, items, bytes, cell, turns, count, begin, end, taken);
}

uint64_t spl_find_indivisible(spl_indices items, uint64_t divisor, uint64_t begin, uint64_t end)
{
    while (begin < end && index_load(items, begin) % divisor == 0)
        begin++;
    return begin;
}

SPECIALISED uint64_t find_misplaced(const spl_slots *level, spl_indices coordinates, uint64_t begin,
                                    uint64_t end)
{
    const uint64_t height = level->height;

    for (uint64_t slice = 0, at = begin; at < end;) {
        slice = slice_of(level, slice, at);
        const uint64_t start = slice_start(level, slice);
        const uint64_t stop = smaller(slice_start(level, slice + 1), end);
        const uint64_t lanes = level->parents - slice * height;

        /* Padding is the greatest unsigned number, so one test refuses a child that follows it. */
        for (; at < stop; at++) {
            const uint64_t own = index_load(coordinates, at);
            const bool misplaced = at - start < height
                                       ? at - start >= lanes
                                       : own <= index_load(coordinates, at - height);
            if (misplaced & (own != UINT64_MAX))
                return at;
        }
        slice++;
    }
    return end;
}

uint64_t spl_find_misplaced(const spl_slots *level, spl_indices coordinates, uint64_t begin,
                            uint64_t end)
{
    if (coordinates.bytes == 4)
        return find_misplaced(level, (spl_indices){coordinates.data, 4, true}, begin, end);
    return find_misplaced(level, coordinates, begin, end);
}

uint64_t spl_find_valued_padding(const spl_slots *level, spl_indices coordinates,
                                 const void *values, spl_type type, uint64_t cell, uint64_t begin,
                                 uint64_t end)
{
    const size_t size = value_size(type);

    for (uint64_t slot = begin / cell, at = begin; at < end; slot++) {
        const uint64_t stop = smaller((slot + 1) * cell, end);
        const uint64_t item =
            level->siblings == 1
                ? slot
                : slot / (level->slots * level->siblings) * level->slots + slot % level->slots;
        if (index_load(coordinates, item) == UINT64_MAX)
            for (; at < stop; at++)
                if (!is_zero(type, (const char *)values + at * size))
                    return at;
        at = stop;
    }
    return end;
}
