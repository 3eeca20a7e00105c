/* Walking storage from the values up. Any range of values can be walked by itself, so the cursor is
 * one number, and chunks go to different threads. */
#include "internal.h"

static inline uint64_t end_of(spl_indices positions, uint64_t scale, uint64_t parent)
{
    return index_load(positions, parent * scale + 1);
}

/* The first parent from `low` that ends after `node`. Gallops, since it is usually near. */
static uint64_t search_from(spl_indices positions, uint64_t parents, uint64_t scale, uint64_t low,
                            uint64_t node)
{
    uint64_t high = low;

    for (uint64_t step = 1; high < parents - 1 && end_of(positions, scale, high) <= node;
         step *= 2) {
        low = high + 1;
        high += smaller(step, parents - 1 - high);
    }
    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        if (end_of(positions, scale, middle) <= node)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void spl_find_parents(spl_indices positions, uint64_t parents, uint64_t scale, uint64_t *nodes,
                      size_t count)
{
    uint64_t parent = 0, end = 0;

    for (size_t at = 0; at < count; at++) {
        if (nodes[at] >= end) {
            parent = search_from(positions, parents, scale, parent, nodes[at]);
            end = end_of(positions, scale, parent);
        }
        nodes[at] = parent;
    }
}

void spl_expand_parents(spl_indices positions, uint64_t parents, uint64_t scale, uint64_t first,
                        uint64_t *nodes, size_t count)
{
    if (count == 0)
        return;
    uint64_t parent = search_from(positions, parents, scale, 0, first);
    const uint64_t last = search_from(positions, parents, scale, parent, first + count - 1);

    /* Mark where each parent starts, then carry the marks on: no branch on a fibre's length.
     * The bound only matters if the owner of shared positions has changed them. */
    memset(nodes, 0, count * 8);
    for (uint64_t before = parent; before < last; before++)
        nodes[smaller(end_of(positions, scale, before) - first, count - 1)] = before + 1;
    for (size_t at = 0; at < count; at++) {
        parent = nodes[at] > parent ? nodes[at] : parent;
        nodes[at] = parent;
    }
}

void spl_divide_nodes(uint64_t fanout, uint64_t *nodes, size_t count, uint64_t *places)
{
    if (count == 0)
        return;
    const divider by = divider_for(fanout);
    for (size_t at = 0; at < count; at++)
        nodes[at] = divide(by, nodes[at], &places[at]);
}

void spl_count_up(uint64_t first, uint64_t step, size_t count, uint64_t *numbers)
{
    for (size_t at = 0; at < count; at++, first += step)
        numbers[at] = first;
}

SPECIALISED void take_items(const char *items, size_t bytes, const uint64_t *nodes, size_t count,
                            char *taken)
{
    for (size_t at = 0; at < count; at++)
        memcpy(taken + at * bytes, items + nodes[at] * bytes, bytes);
}

void spl_take(spl_indices items, const uint64_t *nodes, size_t count, void *taken)
{
    if (items.bytes == 4)
        take_items(items.data, 4, nodes, count, taken);
    else if (items.bytes == 8)
        take_items(items.data, 8, nodes, count, taken);
    else
        take_items(items.data, items.bytes, nodes, count, taken);
}
