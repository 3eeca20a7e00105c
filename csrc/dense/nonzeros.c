/* Counting and listing the non-zeros of a run of values. */
#include "marks.h"

SPECIALISED spl_nonzeros count_marks(scanner scan, spl_nonzeros found)
{
    size_t at = 0, last_block = 0;
    uint64_t marks = 0;

    while (at < scan.count && !(marks = marks_from(scan, at))) {
        prefetch_cells(scan, at, PREFETCH_BYTES);
        at += MARKS;
    }
    if (!marks)
        return found;
    found.first = at + lowest_mark(marks);
    for (; at < scan.count; at += MARKS) {
        prefetch_cells(scan, at, PREFETCH_BYTES);
        marks = marks_from(scan, at);
        found.count += (uint64_t)__builtin_popcountll(marks);
        last_block = either(marks != 0, at, last_block);
    }
    found.last = last_block + bit_length(marks_from(scan, last_block) | 1) - 1;
    return found;
}

SCANNING(spl_nonzeros, count_nonzeros, count_marks, spl_nonzeros)

spl_nonzeros spl_count_nonzeros(const spl_cells *cells)
{
    return count_nonzeros(cells, (spl_nonzeros){0});
}

typedef struct {
    uint64_t first;
    size_t most;
    uint64_t *places;
    char *values;
} listing;

/* Four at a time, needed or not, since a branch on each would be mispredicted. The first eight
 * need no branch at all, and at the usual densities they are all that there are. */
SPECIALISED void list_marks(uint64_t marks, uint64_t first, uint64_t *restrict places)
{
#pragma GCC unroll 8
    for (int step = 0; step < 8; step++, marks &= marks - 1)
        *places++ = first + lowest_mark(marks);
    while (marks) {
#pragma GCC unroll 4
        for (int step = 0; step < 4; step++, marks &= marks - 1)
            *places++ = first + lowest_mark(marks);
    }
}

/* Values are fetched a stretch at a time, while that is still in the nearest cache. */
SPECIALISED size_t list_stretches(scanner scan, listing out)
{
    const size_t stretch = 8192 / scan.size;
    size_t count = 0, fetched = 0;

    for (size_t at = 0; at < scan.count;) {
        for (const size_t end = smaller(at + stretch, scan.count); at < end; at += MARKS) {
            prefetch_cells(scan, at, PREFETCH_BYTES);
            const uint64_t marks = marks_from(scan, at);
            list_marks(marks, out.first + at, out.places + count);
            count += (size_t)__builtin_popcountll(marks);
            if (UNLIKELY(count > out.most))
                return count;
        }
#pragma GCC unroll 4
        for (; fetched < count; fetched++)
            copy_item(out.values + fetched * scan.size,
                      scan.values + (out.places[fetched] - out.first) * scan.size, scan.size);
    }
    return count;
}

SCANNING(size_t, list_nonzeros, list_stretches, listing)

size_t spl_list_nonzeros(const spl_cells *cells, uint64_t first, size_t most, uint64_t *places,
                         void *values)
{
    return list_nonzeros(cells, (listing){first, most, places, values});
}
