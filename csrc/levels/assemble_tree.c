/* A fast path for the commonest layouts. A block of records climbs from the values to the root, and
 * at each level only those go on that open a node in the level above. */
#include "batches/codes.h"
#include "openers.h"

enum { BLOCK = 2 * SPL_BLOCK };

typedef struct {
    const spl_keys *keys;
    const spl_level_plan *levels;
    size_t top; /* The first level that is not dense. */
    uint64_t opened[SPL_MAX_LEVELS];
} tree;

static bool suits(const spl_keys *keys, const spl_level_plan *levels, size_t top, uint32_t bytes)
{
    for (size_t depth = top; depth < keys->levels; depth++) {
        const spl_level_plan *const level = &levels[depth];
        const bool has_shared_parents = depth == top || level[-1].span == depth;

        if (level->bias != 0 || level->coordinates.items.bytes != bytes)
            return false;
        if (level->format == SPL_SINGLETON
                ? depth == top || level->span + level[-1].span > 0
                : level->format != SPL_COMPRESSED || !has_shared_parents ||
                      level->positions.items.bytes != bytes)
            return false;
    }
    return levels[keys->levels - 1].span == 0;
}

/* Where item `index` of an array is. Counting has put it, and the rest of the block, in the window.
 */
static inline char *place_of(spl_window window, uint64_t index)
{
    return (char *)window.items.data + (index - window.first) * window.items.bytes;
}

SPECIALISED void store_coordinates(openers nodes, spl_field field, char *restrict out,
                                   uint32_t bytes)
{
    for (size_t at = 0; at < nodes.count; at++)
        store_bytes(out + at * bytes, field_of(field, nodes.keys + at * nodes.stride), bytes);
}

/* Under a dense level or the root, each node writes where its parent ends, and the last one wins.
 */
SPECIALISED void mark_top_ends(const tree *growing, openers nodes, uint32_t bytes)
{
    const spl_field parent = growing->top ? growing->keys->fields[0] : (spl_field){0};
    const spl_window window = growing->levels[growing->top].positions;
    const uint64_t end_of_first = growing->opened[growing->top] + 1;

#pragma GCC unroll 4
    for (size_t at = 0; at < nodes.count; at++) {
        const uint64_t slot = field_of(parent, nodes.keys + at * nodes.stride) + 1 - window.first;
        if (LIKELY(slot < window.count))
            index_store(with_width(window.items, bytes), slot, end_of_first + at);
    }
}

/* Stores the nodes of one level, and returns those that they open in the level above. */
SPECIALISED openers climb(tree *growing, size_t depth, openers nodes, const uint64_t *previous,
                          uint64_t *kept, uint32_t bytes)
{
    const spl_level_plan *const level = &growing->levels[depth];
    const uint64_t first = growing->opened[depth];
    openers parents = nodes;

    store_coordinates(nodes, growing->keys->fields[depth], place_of(level->coordinates, first),
                      bytes);
    if (depth == growing->top) {
        mark_top_ends(growing, nodes, bytes);
    } else if (level->format == SPL_COMPRESSED) {
        char *const positions = place_of(level->positions, growing->opened[depth - 1]);
        uint32_t starts[BLOCK];

        parents = keep_openers(nodes, prefix_of(growing->keys, depth), previous, kept, starts);
        for (size_t at = 0; at < parents.count; at++)
            store_bytes(positions + at * bytes, first + starts[at], bytes);
    }
    growing->opened[depth] += nodes.count;
    return parents;
}

/* Carries the top level's ends over its empty parents. In the last piece, ends the other levels. */
SPECIALISED void close_positions(const tree *growing, uint32_t bytes)
{
    const spl_level_plan *const top = &growing->levels[growing->top];

    carry_ends(with_width(top->positions.items, bytes), top->positions.count, top->nodes_before);
    for (size_t depth = growing->top + 1; depth < growing->keys->levels; depth++) {
        const spl_window window = growing->levels[depth].positions;
        const uint64_t parents = growing->opened[depth - 1];
        if (parents - window.first < window.count)
            store_bytes(place_of(window, parents), growing->opened[depth], bytes);
    }
}

SPECIALISED void grow(tree *growing, const uint64_t *records, size_t count,
                      const uint64_t *previous, spl_window values, size_t words, size_t stride,
                      uint32_t bytes)
{
    const spl_keys *const keys = growing->keys;
    uint64_t kept[BLOCK * MOST_WORDS];

    for (size_t first = 0; first < count; first += BLOCK) {
        const uint64_t *const block = records + first * stride;
        openers nodes = {block, smaller(BLOCK, count - first), stride};
        size_t depth = keys->levels;

        if (values.count > 0)
            extract_values(keys, block, nodes.count, stride,
                           place_of(values, values.first + first));

        /* Three loops, so that the stride is a constant in each. */
        while (depth > growing->top && nodes.keys == block)
            nodes = climb(growing, --depth, (openers){block, nodes.count, stride}, previous, kept,
                          bytes);
        while (depth > growing->top && words == 2 && nodes.stride == 2)
            nodes = climb(growing, --depth, (openers){kept, nodes.count, 2}, previous, kept, bytes);
        while (depth > growing->top)
            nodes = climb(growing, --depth, (openers){kept, nodes.count, 1}, previous, kept, bytes);
        previous = records + (smaller(first + BLOCK, count) - 1) * stride;
    }
    close_positions(growing, bytes);
}

static bool assemble_tree(const spl_keys *keys, const uint64_t *records, size_t count,
                          const uint64_t *previous, const spl_level_plan *levels, spl_window values)
{
    tree growing = {keys, levels, keys->levels > 0 && levels[0].format == SPL_DENSE, {0}};

    if (growing.top == keys->levels || keys->words > MOST_WORDS)
        return false;
    const uint32_t bytes = levels[growing.top].positions.items.bytes;
    if (bytes < 4 || !suits(keys, levels, growing.top, bytes))
        return false;
    for (size_t depth = 0; depth < keys->levels; depth++)
        growing.opened[depth] = levels[depth].nodes_before;

    if (bytes == 8)
        grow(&growing, records, count, previous, values, keys->words, keys->stride, 8);
    else if (keys->stride == 1)
        grow(&growing, records, count, previous, values, 1, 1, 4);
    else if (keys->stride == 2)
        grow(&growing, records, count, previous, values, keys->words, 2, 4);
    else
        grow(&growing, records, count, previous, values, keys->words, keys->stride, 4);
    return true;
}

WIDEST_FUNCTION(bool, spl_assemble_tree, assemble_tree,
                (const spl_keys *keys, const uint64_t *records, size_t count,
                 const uint64_t *previous, const spl_level_plan *levels, spl_window values),
                (keys, records, count, previous, levels, values))
