/* From a compressed level to a padded or sliced one: counting slots, and filling any of them. */
#include "levels/slots.h"

enum { LANES = 128 }; /* Parents at a time, whose children stay in cache from slot to slot. */

spl_child_counts spl_measure_fibres(const spl_keys *keys, const uint64_t *records, size_t count,
                                    size_t depth, uint64_t most)
{
    const key_prefix parent = prefix_of(keys, depth), child = prefix_of(keys, depth + 1);
    spl_child_counts found = {.last = 1};

    for (size_t at = 1; at < count; at++, records += keys->stride) {
        if (!prefixes_differ(parent, records, records + keys->stride)) {
            found.last += prefixes_differ(child, records, records + keys->stride);
            continue;
        }
        if (found.first == 0) {
            found.first = found.last;
        } else if (found.last > found.longest) {
            if (found.longest <= most && found.last > most) {
                found.offender = at - 1;
                found.offending = found.last;
            }
            found.longest = found.last;
        }
        found.last = 1;
    }
    return found;
}

SPECIALISED uint64_t measure_slices(spl_indices positions, uint64_t parents, uint64_t height,
                                    uint64_t *starts)
{
    uint64_t total = 0;

    for (uint64_t parent = 0; parent < parents;) {
        const uint64_t end = parent + smaller(height, parents - parent);
        uint64_t longest = 0;

        for (; parent < end; parent++) {
            const uint64_t own = index_load(positions, parent + 1) - index_load(positions, parent);
            longest = own > longest ? own : longest;
        }
        total += longest;
        if (starts)
            *++starts = total * height;
    }
    return total;
}

uint64_t spl_measure_slices(spl_indices positions, uint64_t parents, uint64_t height,
                            uint64_t *starts)
{
    if (starts)
        starts[0] = 0;
    if (positions.bytes == 4)
        return measure_slices(with_width(positions, 4), parents, height, starts);
    return measure_slices(positions, parents, height, starts);
}

/* A window of slots that is being filled. Both sizes are constants in the usual cases. */
typedef struct {
    const spl_slots *level;
    const spl_children *children;
    uint64_t first, end;
    char *out;
} window;

SPECIALISED void fill_slot(char *to, size_t to_bytes, const char *from, size_t from_bytes)
{
    if (to_bytes == from_bytes)
        memcpy(to, from, to_bytes);
    else
        store_bytes(to, load_bytes(from, from_bytes), to_bytes);
}

/* The first item of a parent's children, and how many it has. One past the last has none. */
static inline const char *children_of(const window *into, uint64_t parent, uint64_t *count)
{
    const spl_children *const children = into->children;
    const uint64_t siblings = into->level->siblings;
    const uint64_t owner = siblings > 1 ? parent / siblings : parent;

    *count = 0;
    if (parent >= into->level->parents)
        return children->items;
    const uint64_t start = index_load(children->positions, owner);
    *count = index_load(children->positions, owner + 1) - start;
    return (const char *)children->items +
           (start * siblings + parent - owner * siblings) * children->stride;
}

/* In a slice of one parent, the children lie together. */
SPECIALISED void fill_row(const window *into, uint64_t parent, uint64_t start, uint64_t begin,
                          uint64_t end, size_t to_bytes, size_t from_bytes)
{
    const size_t step = into->children->stride * into->level->siblings;
    uint64_t count;
    const char *const from = children_of(into, parent, &count);
    const uint64_t real = count > begin ? smaller(count, end) - begin : 0;
    char *const to = into->out + (start + begin - into->first) * to_bytes;

    if (step == to_bytes && step == from_bytes && real > 0)
        memcpy(to, from + begin * step, real * step);
    else
        for (uint64_t slot = 0; slot < real; slot++)
            fill_slot(to + slot * to_bytes, to_bytes, from + (begin + slot) * step, from_bytes);
    memset(to + real * to_bytes, into->children->padding, (end - begin - real) * to_bytes);
}

/* Slots `begin` up to `end` of up to LANES neighbouring parents. The first one's slots start at
 * `start`. Whether a slot is padding is a coin toss, so that chooses an address and not a branch.
 */
SPECIALISED void fill_lanes(const window *into, uint64_t parent, size_t lanes, uint64_t start,
                            uint64_t begin, uint64_t end, size_t to_bytes, size_t from_bytes)
{
    const size_t step = into->children->stride;
    const uint64_t height = into->level->height;
    const uint64_t padding[2] = {into->children->padding ? UINT64_MAX : 0, 0};
    const char *from[LANES];
    uint64_t counts[LANES], longest = 0;

    for (size_t lane = 0; lane < lanes; lane++) {
        from[lane] = children_of(into, parent + lane, &counts[lane]);
        longest = counts[lane] > longest ? counts[lane] : longest;
    }
    for (uint64_t slot = begin; slot < end; slot++) {
        char *const to = into->out + (start + slot * height - into->first) * to_bytes;

        if (slot >= longest || to_bytes != from_bytes || to_bytes > sizeof padding) {
            memset(to, into->children->padding, lanes * to_bytes);
            for (size_t lane = 0; slot < longest && lane < lanes; lane++)
                if (slot < counts[lane])
                    fill_slot(to + lane * to_bytes, to_bytes, from[lane] + slot * step, from_bytes);
            continue;
        }
        for (size_t lane = 0; lane < lanes; lane++) {
            const uint64_t address = either(
                slot < counts[lane], (uintptr_t)from[lane] + slot * step, (uintptr_t)padding);
            memcpy(to + lane * to_bytes, (const void *)(uintptr_t)address, to_bytes);
        }
    }
}

SPECIALISED void pad(const window *into, uint64_t parent, uint64_t end, size_t to_bytes,
                     size_t from_bytes)
{
    const uint64_t height = into->level->height;

    for (uint64_t slice = parent / height; parent < end; slice++) {
        const uint64_t start = slice_start(into->level, slice), top = slice * height;
        const uint64_t low = into->first > start ? into->first : start;
        const uint64_t high = smaller(into->end, slice_start(into->level, slice + 1));
        const uint64_t stop = smaller(end - top, height);

        if (low < high && height == 1) {
            fill_row(into, parent, start, low - start, high - start, to_bytes, from_bytes);
        } else if (low < high) {
            /* A window may begin and end partway across, so earlier lanes have other slots in it.
             */
            const uint64_t begins = (low - start) / height, late = (low - start) % height;
            const uint64_t ends = (high - start) / height, longer = (high - start) % height;

            for (uint64_t lane = parent - top, next; lane < stop; lane = next) {
                next = smaller(smaller(stop, lane + LANES),
                               smaller(lane < late ? late : stop, lane < longer ? longer : stop));
                if (begins + (lane < late) < ends + (lane < longer))
                    fill_lanes(into, top + lane, next - lane, start + lane, begins + (lane < late),
                               ends + (lane < longer), to_bytes, from_bytes);
            }
        }
        parent = top + stop;
    }
}

void spl_pad(const spl_slots *level, const spl_children *children, uint64_t begin, uint64_t end,
             spl_window out)
{
    const window into = {level, children, out.first, out.first + out.count, out.items.data};

    if (out.items.bytes == 4 && children->bytes == 4)
        pad(&into, begin, end, 4, 4);
    else if (out.items.bytes == 8 && children->bytes == 8)
        pad(&into, begin, end, 8, 8);
    else
        pad(&into, begin, end, out.items.bytes, children->bytes);
}
