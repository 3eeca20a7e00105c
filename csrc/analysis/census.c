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

/* The owner of shared arrays may have changed them, so coordinates are kept inside the tables. */
static inline void load_within(spl_indices column, size_t begin, size_t count, uint64_t size,
                               uint64_t *out)
{
    uint64_t outside = 0;

    widen(column, begin, count, out);
    for (size_t at = 0; at < count; at++)
        outside |= out[at] | (size - 1 - out[at]);
    if (outside >> 63)
        memset(out, 0, count * sizeof *out);
}

static inline void count_rows(const uint64_t *rows, size_t count, spl_census *census)
{
    uint64_t opened = rows[0] + 1 != census->rows_used;

    for (size_t at = 1; at < count; at++)
        opened += rows[at] != rows[at - 1];
    census->rows += opened;
    census->rows_used = rows[count - 1] + 1;
}

/* Stamps the strips, and lists the entries that have a neighbour with the stamps that they found.
 * It takes no branch, since in many matrices having a neighbour is a coin toss. */
static inline size_t stamp_strips(const uint64_t *rows, const uint64_t *columns, size_t count,
                                  uint64_t *stamps, size_t *listed, uint64_t *found)
{
    size_t length = 0;

    for (size_t at = 0; at < count; at++) {
        const uint64_t strip = columns[at] / SPL_STRIP, across = columns[at] % SPL_STRIP;
        const uint64_t stamp = stamps[strip], row = rows[at] + TALLEST;
        const bool is_lone = row - (stamp >> ROW_SHIFT) >= TALLEST;

        stamps[strip] = row << ROW_SHIFT | across << COLUMN_SHIFT | is_lone;
        listed[length] = at;
        found[length] = stamp;
        length += !is_lone;
    }
    return length;
}

static void take_census(const spl_batch *batch, const spl_census_tables *given, spl_census *total)
{
    const spl_census_tables tables = *given;
    uint64_t rows[SPL_BLOCK], columns[SPL_BLOCK], stamps[SPL_BLOCK];
    size_t listed[SPL_BLOCK];
    spl_census census = *total;
    block_starts blocks;

    find_block_starts(&blocks);
    for (size_t begin = 0; begin < batch->count; begin += SPL_BLOCK) {
        const size_t count = smaller(SPL_BLOCK, batch->count - begin);
        load_within(batch->columns[0], begin, count, tables.height, rows);
        load_within(batch->columns[1], begin, count, tables.width, columns);
        count_rows(rows, count, &census);
        for (size_t at = 0; at < count; at++) {
            const uint64_t row = rows[at], column = columns[at];
            mark(tables.columns, column);
            mark(tables.diagonals, column + tables.height - 1 - row);
            mark(tables.antidiagonals, column + row);
        }
        const size_t close = stamp_strips(rows, columns, count, tables.stamps, listed, stamps);
        for (size_t at = 0; at < close; at++) {
            const uint64_t row = rows[listed[at]], column = columns[listed[at]], stamp = stamps[at];
            spl_strip *const strip = &tables.strips[column / SPL_STRIP];
            if (stamp & LONE)
                restart_strip(strip, (uint64_t)1 << (stamp >> COLUMN_SHIFT & 63));
            meet_neighbours(strip, &blocks, row % SPL_STRIP, column % SPL_STRIP,
                            row + TALLEST - (stamp >> ROW_SHIFT), &census);
        }
    }
    *total = census;
}

WIDEST_PROCEDURE(spl_take_census, take_census,
                 (const spl_batch *batch, const spl_census_tables *tables, spl_census *census),
                 (batch, tables, census))
