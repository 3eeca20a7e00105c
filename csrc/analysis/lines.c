/* The slots that ELL and its kin need, from the lengths of the rows that a census has counted. */
#include "internal.h"

enum { TALLEST = 32, LOWEST = 8 };

static inline uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static void measure_lines(const spl_lines *tables, size_t count, uint64_t size,
                          spl_slot_counts *found)
{
    for (uint64_t top = 0; top < size; top += TALLEST) {
        uint32_t lengths[TALLEST] = {0}, shares[TALLEST / 2][SPL_ELL_SIDES] = {{0}};
        uint64_t longest = 0;

        for (size_t table = 0; table < count; table++) {
            for (size_t line = 0; line < TALLEST; line++)
                lengths[line] += tables[table].lengths[top + line];
            for (size_t pair = 0; pair < TALLEST / 2; pair++)
                for (size_t side = 0; side < SPL_ELL_SIDES; side++)
                    shares[pair][side] +=
                        tables[table].shares[(top / 2 + pair) * SPL_ELL_SIDES + side];
        }
        for (size_t first = 0; first < TALLEST; first += LOWEST) {
            uint64_t own = 0;
            for (size_t line = first; line < first + LOWEST; line++)
                own = larger(own, lengths[line]);
            found->slices[0] += own;
            longest = larger(longest, own);
        }
        found->slices[1] += longest;
        found->longest = larger(found->longest, longest);
        for (size_t side = 0; side < SPL_ELL_SIDES; side++)
            for (size_t pair = 0; pair < TALLEST / 2;) {
                uint32_t blocks = 0;
                for (const size_t end = pair + ((size_t)1 << side); pair < end; pair++)
                    blocks += lengths[2 * pair] + lengths[2 * pair + 1] - shares[pair][side];
                found->blocks[side] = larger(found->blocks[side], blocks);
            }
    }
}

WIDEST_PROCEDURE(spl_measure_lines, measure_lines,
                 (const spl_lines *tables, size_t count, uint64_t size, spl_slot_counts *found),
                 (tables, count, size, found))
