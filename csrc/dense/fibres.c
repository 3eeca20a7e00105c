/* The cells of non-zeros to a compressed level, with no division. */
#include "internal.h"

/* Strides to the first of the ascending places that is not below `end`. */
static inline size_t end_of_fibre(const uint64_t *places, size_t at, size_t count, uint64_t end)
{
    while (at + 16 <= count && places[at + 15] < end)
        at += 16;
    while (at < count && places[at] < end)
        at++;
    return at;
}

SPECIALISED void split(const uint64_t *restrict places, size_t count, uint64_t length,
                       uint64_t before, spl_fibre_ends positions, spl_indices coordinates)
{
    size_t at = 0;

    /* The last turn takes the fibre that ends in a later window. */
    for (uint64_t parent = 0; parent <= positions.count; parent++) {
        const uint64_t end = (positions.first + parent) * length;
        for (const size_t stop = end_of_fibre(places, at, count, end); at < stop; at++)
            index_store(coordinates, at, places[at] - (end - length));
        if (parent < positions.count)
            index_store(positions.items, parent, before + at);
    }
}

static void split_fibres(const uint64_t *places, size_t count, uint64_t length, uint64_t before,
                         spl_fibre_ends positions, spl_indices coordinates)
{
    switch (coordinates.bytes) {
    case 1: split(places, count, length, before, positions, with_width(coordinates, 1)); break;
    case 2: split(places, count, length, before, positions, with_width(coordinates, 2)); break;
    case 4: split(places, count, length, before, positions, with_width(coordinates, 4)); break;
    default: split(places, count, length, before, positions, with_width(coordinates, 8)); break;
    }
}

WIDEST_PROCEDURE(spl_split_fibres, split_fibres,
                 (const uint64_t *places, size_t count, uint64_t length, uint64_t before,
                  spl_fibre_ends positions, spl_indices coordinates),
                 (places, count, length, before, positions, coordinates))
