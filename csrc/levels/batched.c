/* Positions under batch levels, which count from 0 again in each batch. */
#include "internal.h"

static inline spl_indices from_item(spl_indices items, uint64_t first)
{
    items.data = (char *)items.data + first * items.bytes;
    return items;
}

static inline void add_to_each(uint64_t *numbers, size_t count, uint64_t offset)
{
    for (size_t at = 0; at < count; at++)
        numbers[at] += offset;
}

void spl_restart_positions(spl_batching each, spl_indices joined, uint64_t joined_first,
                           uint64_t first, size_t count, spl_indices restarted)
{
    const uint64_t shared = each.positions - each.parents * each.scale;

    for (size_t done = 0; done < count;) {
        const uint64_t batch = (first + done) / each.positions;
        const size_t run = smaller(count - done, (batch + 1) * each.positions - (first + done));

        spl_copy_indices(from_item(joined, first + done - batch * shared - joined_first), run,
                         -(batch * each.nodes), from_item(restarted, done));
        done += run;
    }
}

void spl_find_batched_parents(spl_batching each, spl_indices positions, uint64_t *nodes,
                              size_t count)
{
    for (size_t done = 0, end = 0; done < count; done = end) {
        const uint64_t batch = nodes[done] / each.nodes, before = batch * each.nodes;

        for (; end < count && nodes[end] - before < each.nodes; end++)
            nodes[end] -= before;
        spl_find_parents(from_item(positions, batch * each.positions), each.parents, each.scale,
                         nodes + done, end - done);
        add_to_each(nodes + done, end - done, batch * each.parents);
    }
}

void spl_expand_batched_parents(spl_batching each, spl_indices positions, uint64_t first,
                                uint64_t *nodes, size_t count)
{
    for (size_t done = 0; done < count;) {
        const uint64_t batch = (first + done) / each.nodes, own = (first + done) % each.nodes;
        const size_t run = smaller(count - done, each.nodes - own);

        spl_expand_parents(from_item(positions, batch * each.positions), each.parents, each.scale,
                           own, nodes + done, run);
        add_to_each(nodes + done, run, batch * each.parents);
        done += run;
    }
}

uint64_t spl_find_bad_restart(spl_batching each, spl_indices positions, uint64_t begin,
                              uint64_t end)
{
    uint64_t own = begin < end ? begin % each.positions : 0;

    for (uint64_t at = begin; at < end; at++, own = own + 1 < each.positions ? own + 1 : 0) {
        const uint64_t position = index_load(positions, at);
        const uint64_t least = own ? index_load(positions, at - 1) : 0;
        const bool may_rise = own && (each.scale == 1 || own % 2);

        if (may_rise ? position < least : position != least)
            return at;
        if (own + 1 == each.positions && position != each.nodes)
            return at;
    }
    return end;
}

size_t spl_count_paced(spl_indices items, uint64_t stride, size_t count, uint64_t first,
                       uint64_t pace)
{
    size_t at = 0;

    while (at < count && index_load(items, at * stride) == first + at * pace)
        at++;
    return at;
}
