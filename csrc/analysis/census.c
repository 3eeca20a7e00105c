/* Counts the blocks, diagonals and crowded n:m groups of a matrix in one walk along its rows.
 *
 * The columns are cut into strips that every block size divides. A strip's stamp says where its
 * last entry was. In a sparse matrix that is mostly too far up to share any block, so one look
 * settles all the counts. Only entries with close neighbours need the strip's masks. */
#include "columns.h"

enum { TALLEST = 16, FOUR = 2, EIGHT = 4 }; /* The last two index `sides`. */
static const uint64_t sides[SPL_BLOCK_SIDES] = {2, 3, 4, 6, 8, 16};

/* A stamp is (row + TALLEST, column in the strip, LONE). Zero is thus too far above any row.
 * LONE says that the strip's masks are stale, and the stamp's own entry is all they would hold. */
enum { LONE = 1, COLUMN_SHIFT = 1, ROW_SHIFT = 7 };

/* For each place in a strip, the first place of its block of each size. */
typedef struct {
    uint8_t start[SPL_STRIP][SPL_BLOCK_SIDES];
} block_starts;

static void find_block_starts(block_starts *blocks)
{
    for (uint64_t place = 0; place < SPL_STRIP; place++)
        for (size_t side = 0; side < SPL_BLOCK_SIDES; side++)
            blocks->start[place][side] = (uint8_t)(place - place % sides[side]);
}

static inline void restart_strip(spl_strip *strip, uint64_t bit)
{
    *strip = (spl_strip){.in_row = bit};
    for (size_t side = 0; side < SPL_BLOCK_SIDES; side++)
        strip->in_band[side] = bit;
}

/* Adds one to a column's count, of which `more[k]` marks those above k + 1, if the column was
 * `seen`. Returns whether it was past the last of them already. */
SPECIALISED bool count_in_column(uint64_t *more, size_t masks, uint64_t keep, uint64_t seen)
{
    for (size_t at = 0; at < masks; at++) {
        const uint64_t before = more[at] & keep;
        more[at] = before | seen;
        seen &= before;
    }
    return seen != 0;
}

/* Counts what an entry shares with those before it, the last of which was `gap` rows up. */
SPECIALISED void meet_neighbours(spl_strip *strip, const block_starts *blocks, uint64_t down,
                                 uint64_t across, uint64_t gap, spl_census *census)
{
    const uint64_t bit = (uint64_t)1 << across, in_row = gap ? 0 : strip->in_row;

#pragma GCC unroll 6
    for (size_t side = 0; side < SPL_BLOCK_SIDES; side++) {
        const uint64_t keep = -(uint64_t)(gap + blocks->start[down][side] <= down);
        const uint64_t block = low_bits((unsigned)sides[side]) << blocks->start[across][side];
        const uint64_t in_band = strip->in_band[side] & keep, seen = in_band & bit;

        census->share_square[side] += (in_band & block) != 0;
        census->share_tall[side] += seen != 0;
        census->share_wide[side] += (in_row & block) != 0;
        strip->in_band[side] = in_band | bit;
        if (side == FOUR) {
            census->crowd_wide[0] += __builtin_popcountll(in_row & block) >= 2;
            census->crowd_tall[0] += count_in_column(strip->more_in_four, 1, keep, seen);
        } else if (side == EIGHT) {
            census->crowd_wide[1] += __builtin_popcountll(in_row & block) >= 4;
            census->crowd_tall[1] += count_in_column(strip->more_in_eight, 3, keep, seen);
        }
    }
    strip->in_row = in_row | bit;
}

static void take_census(const spl_batch *batch, const spl_census_tables *given, spl_census *total)
{
    const spl_census_tables tables = *given;
    uint64_t rows[SPL_BLOCK], columns[SPL_BLOCK];
    spl_census census = *total;
    block_starts blocks;

    find_block_starts(&blocks);
    for (size_t begin = 0; begin < batch->count; begin += SPL_BLOCK) {
        const size_t count = smaller(SPL_BLOCK, batch->count - begin);
        widen(batch->columns[0], begin, count, rows);
        widen(batch->columns[1], begin, count, columns);
        for (size_t at = 0; at < count; at++) {
            const uint64_t row = rows[at], column = columns[at];
            if (UNLIKELY(row >= tables.height || column >= tables.width))
                continue; /* The owner of shared arrays has changed them. */
            census.rows += row + 1 != census.rows_used;
            census.rows_used = row + 1;
            mark(tables.columns, column);
            mark(tables.diagonals, column + tables.height - 1 - row);
            mark(tables.antidiagonals, column + row);

            const uint64_t strip = column / SPL_STRIP, across = column % SPL_STRIP;
            const uint64_t stamp = tables.stamps[strip], gap = row + TALLEST - (stamp >> ROW_SHIFT);
            const bool is_lone = gap >= TALLEST;
            tables.stamps[strip] = (row + TALLEST) << ROW_SHIFT | across << COLUMN_SHIFT | is_lone;
            if (is_lone)
                continue;
            if (stamp & LONE)
                restart_strip(&tables.strips[strip], (uint64_t)1 << (stamp >> COLUMN_SHIFT & 63));
            meet_neighbours(&tables.strips[strip], &blocks, row % SPL_STRIP, across, gap, &census);
        }
    }
    *total = census;
}

WIDEST_PROCEDURE(spl_take_census, take_census,
                 (const spl_batch *batch, const spl_census_tables *tables, spl_census *census),
                 (batch, tables, census))
