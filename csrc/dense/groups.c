/* Dense values to n:m. A word of marks covers as many whole groups as fit in it. */
#include "marks.h"

typedef struct {
    unsigned slots, group;
    spl_indices coordinates;
    char *values;
} grouping;

/* Neighbouring counts are added until each is a group's, and then all are compared at once. */
static inline bool fours_overflow(uint64_t marks, unsigned slots)
{
    const uint64_t twos = marks - (marks >> 1 & 0x5555555555555555);
    const uint64_t fours = (twos & 0x3333333333333333) + (twos >> 2 & 0x3333333333333333);

    return (fours + (uint64_t)(7 - slots) * 0x1111111111111111) & 0x8888888888888888;
}

SPECIALISED bool check_groups(scanner scan, grouping plan)
{
    const unsigned covered = MARKS / plan.group * plan.group;
    const uint64_t own = low_bits(plan.group);
    bool overflows = false;

    for (size_t at = 0; at < scan.count && !overflows; at += covered) {
        prefetch_cells(scan, at, PREFETCH_BYTES);
        const uint64_t marks = marks_from(scan, at);
        if (plan.group == 4)
            overflows = fours_overflow(marks, plan.slots);
        else
            for (unsigned shift = 0; shift < covered; shift += plan.group)
                overflows |= (unsigned)__builtin_popcountll(marks >> shift & own) > plan.slots;
    }
    return !overflows;
}

SCANNING(bool, groups_fit, check_groups, grouping)

bool spl_groups_fit(const spl_cells *cells, uint32_t slots, uint32_t group)
{
    return groups_fit(cells, (grouping){.slots = slots, .group = group});
}

/* Marks the lowest free cells of each short group too. */
static inline uint64_t padded(uint64_t marks, unsigned covered, unsigned slots, unsigned group)
{
    for (unsigned shift = 0; shift < covered; shift += group) {
        uint64_t own = marks >> shift & low_bits(group);
        const unsigned filled = (unsigned)__builtin_popcountll(own);
        for (unsigned slot = 0; slot < slots; slot++)
            own |= either(slot >= filled, own + 1, 0);
        marks |= own << shift;
    }
    return marks;
}

SPECIALISED void widen_coordinates(const uint8_t *restrict narrow, size_t count, spl_indices wide,
                                   size_t first)
{
    for (size_t at = 0; at < count; at++)
        index_store(wide, first + at, narrow[at]);
}

static inline void store_coordinates(const uint8_t *narrow, size_t count, spl_indices to,
                                     size_t first)
{
    switch (to.bytes) {
    case 1: memcpy((char *)to.data + first, narrow, count); break;
    case 2: widen_coordinates(narrow, count, with_width(to, 2), first); break;
    case 4: widen_coordinates(narrow, count, with_width(to, 4), first); break;
    default: widen_coordinates(narrow, count, with_width(to, 8), first); break;
    }
}

/* Once padded, the marks are the slots in order, so groups need no loop of their own. */
SPECIALISED size_t fill_slots(scanner scan, grouping plan)
{
    enum { WAITING = 2048 };
    static const uint64_t zero[2];
    const unsigned per_word = MARKS / plan.group;
    uint8_t coordinate_of[MARKS], waiting[WAITING + MARKS];
    size_t stored = 0, count = 0;

    for (unsigned cell = 0; cell < MARKS; cell++)
        coordinate_of[cell] = (uint8_t)(cell % plan.group);
    for (size_t at = 0, left = scan.count / plan.group; left > 0;) {
        const unsigned groups = (unsigned)smaller(per_word, left);
        const unsigned covered = groups * plan.group, slots = groups * plan.slots;
        const uint64_t nonzero = marks_from(scan, at) & low_bits(covered);
        const uint64_t chosen = (unsigned)__builtin_popcountll(nonzero) >= slots
                                    ? nonzero
                                    : padded(nonzero, covered, plan.slots, plan.group);
        const char *const from = scan.values + at * scan.size;
        char *const to = plan.values + (stored + count) * scan.size;
        uint64_t marks = chosen;

        prefetch_cells(scan, at, PREFETCH_BYTES);
#pragma GCC unroll 8
        for (size_t slot = 0; slot < slots; slot++, marks &= marks - 1) {
            const size_t cell = (size_t)__builtin_ctzll(marks);
            waiting[count + slot] = coordinate_of[cell];
            copy_item(to + slot * scan.size, from + cell * scan.size, scan.size);
        }
        /* Padding is never -0.0. */
        for (marks = chosen ^ nonzero; marks; marks &= marks - 1) {
            const size_t slot = (size_t)__builtin_popcountll(chosen & (marks - 1) & ~marks);
            if (slot < slots)
                copy_item(to + slot * scan.size, zero, scan.size);
        }
        at += covered, left -= groups, count += slots;
        if (count >= WAITING || left == 0) {
            store_coordinates(waiting, count, plan.coordinates, stored);
            stored += count, count = 0;
        }
    }
    return stored;
}

SCANNING(size_t, fill_groups, fill_slots, grouping)

void spl_fill_groups(const spl_cells *cells, uint32_t slots, uint32_t group,
                     spl_indices coordinates, void *values)
{
    fill_groups(cells, (grouping){slots, group, coordinates, values});
}
