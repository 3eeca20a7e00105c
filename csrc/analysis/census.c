/* Counts the blocks, diagonals and crowded n:m groups of a matrix in one walk along its rows.
 *
 * The columns are cut into strips that every block size divides. A strip's stamp says where its
 * last entry was. In a sparse matrix that is mostly too far up to share any block, so one look
 * settles all the counts. Only entries with close neighbours need the strip's masks. */
#include "columns.h"

enum { STEP = 64 };                         /* Entries at a time: each has a bit of one word. */
enum { TALLEST = 16, FOUR = 2, EIGHT = 4 }; /* The last two index `sides`. */
static const int64_t sides[SPL_BLOCK_SIDES] = {2, 3, 4, 6, 8, 16};

/* A stamp is (row + TALLEST, column in the strip, LONE). Zero is thus too far above any row.
 * LONE says that the strip's masks are stale, and the stamp's own entry is all they would hold. */
enum { LONE = 1, COLUMN_SHIFT = 1, ROW_SHIFT = 7 };

/* Every block size has a lane, so that they are counted side by side. */
typedef int64_t lanes __attribute__((vector_size(32)));
typedef uint32_t ell_lanes __attribute__((vector_size(4 * SPL_ELL_SIDES)));
enum { LANES = 4, VECTORS = SPL_SIDE_LANES / LANES };

/* For each place in a strip: how far it is into its block of each size, and that block's bits. */
typedef struct {
    lanes depth[SPL_STRIP][VECTORS], bits[SPL_STRIP][VECTORS];
} block_table;

typedef struct {
    lanes square[VECTORS], tall[VECTORS], wide[VECTORS];
} lane_counts;

static void fill_block_table(block_table *blocks)
{
    memset(blocks, 0, sizeof *blocks);
    for (int64_t place = 0; place < SPL_STRIP; place++)
        for (size_t at = 0; at < SPL_BLOCK_SIDES; at++) {
            const int64_t side = sides[at], depth = place % side;
            blocks->depth[place][at / LANES][at % LANES] = depth;
            blocks->bits[place][at / LANES][at % LANES] = ((1 << side) - 1LL) << (place - depth);
        }
}

static inline void restart_strip(spl_strip *strip, uint64_t bit)
{
    const lanes everywhere = (lanes){0} + (int64_t)bit;

    for (size_t at = 0; at < VECTORS; at++)
        memcpy(strip->in_band + at * LANES, &everywhere, sizeof everywhere);
    strip->in_row = bit;
    memset(strip->more_in_four, 0, sizeof strip->more_in_four);
    memset(strip->more_in_eight, 0, sizeof strip->more_in_eight);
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
SPECIALISED void meet_neighbours(spl_strip *strip, const block_table *blocks, uint64_t down,
                                 uint64_t across, uint64_t gap, lane_counts *counts,
                                 spl_census *census, uint32_t *shares)
{
    lanes in_square[VECTORS];

    const uint64_t bit = (uint64_t)1 << across, in_row = either(gap == 0, strip->in_row, 0);
    const uint64_t keep_four = -(uint64_t)(gap <= down % 4),
                   keep_eight = -(uint64_t)(gap <= down % 8);

    census->crowd_tall[0] +=
        count_in_column(strip->more_in_four, 1, keep_four, strip->in_band[FOUR] & keep_four & bit);
    census->crowd_tall[1] += count_in_column(strip->more_in_eight, 3, keep_eight,
                                             strip->in_band[EIGHT] & keep_eight & bit);
    census->crowd_wide[0] += __builtin_popcountll(in_row >> (across & ~3u)) >= 2;
    census->crowd_wide[1] += __builtin_popcountll(in_row >> (across & ~7u)) >= 4;
    strip->in_row = in_row | bit;
#pragma GCC unroll 2
    for (size_t at = 0; at < VECTORS; at++) {
        const lanes block = blocks->bits[across][at];
        lanes in_band;

        memcpy(&in_band, strip->in_band + at * LANES, sizeof in_band);
        in_band &= blocks->depth[down][at] >= (int64_t)gap;
        in_square[at] = (in_band & block) > 0;
        counts->square[at] -= in_square[at]; /* A true lane is -1. */
        counts->tall[at] -= (in_band & (int64_t)bit) > 0;
        counts->wide[at] -= (block & (int64_t)in_row) > 0;
        in_band |= (int64_t)bit;
        memcpy(strip->in_band + at * LANES, &in_band, sizeof in_band);
    }
    if (shares) {
        ell_lanes own;
        memcpy(&own, shares, sizeof own);
        own -= (ell_lanes){(uint32_t)in_square[0][0], (uint32_t)in_square[0][2],
                           (uint32_t)in_square[1][0], (uint32_t)in_square[1][1]};
        memcpy(shares, &own, sizeof own);
    }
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

static inline void mark_lines(const uint64_t *rows, const uint64_t *columns, size_t count,
                              const spl_census_tables *tables)
{
    uint64_t diagonals[STEP], antidiagonals[STEP];

    for (size_t at = 0; at < count; at++) {
        diagonals[at] = columns[at] + tables->height - 1 - rows[at];
        antidiagonals[at] = columns[at] + rows[at];
    }
    mark_all(tables->columns, columns, count);
    mark_all(tables->diagonals, diagonals, count);
    mark_all(tables->antidiagonals, antidiagonals, count);
}

/* Stamps a handful of entries on their strips. Returns, as bits, those that have a neighbour. */
SPECIALISED uint64_t stamp_handful(const uint64_t *rows, const uint64_t *columns, size_t count,
                                   uint64_t *stamps, uint64_t *found)
{
    uint64_t own[HANDFUL], close = 0;

    for (size_t at = 0; at < count; at++)
        own[at] = columns[at];
#pragma GCC unroll 4
    for (size_t at = 0; at < count; at++) {
        const uint64_t strip = own[at] / SPL_STRIP, across = own[at] % SPL_STRIP;
        const uint64_t stamp = stamps[strip], row = rows[at] + TALLEST;
        const bool is_lone = row - (stamp >> ROW_SHIFT) >= TALLEST;

        stamps[strip] = row << ROW_SHIFT | across << COLUMN_SHIFT | is_lone;
        found[at] = stamp;
        close |= (uint64_t)!is_lone << at;
    }
    return close;
}

/* The same for up to a step. It takes no branch, since having a neighbour may be a coin toss. */
static inline uint64_t stamp_strips(const uint64_t *rows, const uint64_t *columns, size_t count,
                                    uint64_t *stamps, uint64_t *found)
{
    uint64_t close = 0;
    size_t at = 0;

    for (; at + HANDFUL <= count; at += HANDFUL)
        close |= stamp_handful(rows + at, columns + at, HANDFUL, stamps, found + at) << at;
    for (; at < count; at++)
        close |= stamp_handful(rows + at, columns + at, 1, stamps, found + at) << at;
    return close;
}

static void take_census(const spl_batch *batch, const spl_census_tables *given, spl_census *total)
{
    const spl_census_tables tables = *given;
    uint64_t rows[STEP], columns[STEP], stamps[STEP];
    const uint64_t *const lines = tables.lines.are_columns ? columns : rows;
    spl_census census = *total;
    lane_counts counts = {0};
    block_table blocks;

    fill_block_table(&blocks);
    for (size_t begin = 0; begin < batch->count; begin += STEP) {
        const size_t count = smaller(STEP, batch->count - begin);
        load_within(batch->columns[0], begin, count, tables.height, rows);
        load_within(batch->columns[1], begin, count, tables.width, columns);
        count_rows(rows, count, &census);
        mark_lines(rows, columns, count, &tables);
        for (size_t at = 0; tables.lines.lengths && at < count; at++)
            tables.lines.lengths[lines[at]]++;
        for (uint64_t close = stamp_strips(rows, columns, count, tables.stamps, stamps); close;
             close &= close - 1) {
            const int at = __builtin_ctzll(close);
            const uint64_t row = rows[at], column = columns[at], stamp = stamps[at];
            spl_strip *const strip = &tables.strips[column / SPL_STRIP];
            uint32_t *const shares =
                tables.lines.lengths ? tables.lines.shares + lines[at] / 2 * SPL_ELL_SIDES : NULL;
            if (stamp & LONE)
                restart_strip(strip, (uint64_t)1 << (stamp >> COLUMN_SHIFT & 63));
            meet_neighbours(strip, &blocks, row % SPL_STRIP, column % SPL_STRIP,
                            row + TALLEST - (stamp >> ROW_SHIFT), &counts, &census, shares);
        }
    }
    const lane_counts sums = counts; /* Indexing `counts` would keep it out of the registers. */
    for (size_t at = 0; at < SPL_BLOCK_SIDES; at++) {
        census.share_square[at] += (uint64_t)sums.square[at / LANES][at % LANES];
        census.share_tall[at] += (uint64_t)sums.tall[at / LANES][at % LANES];
        census.share_wide[at] += (uint64_t)sums.wide[at / LANES][at % LANES];
    }
    *total = census;
}

WIDEST_PROCEDURE(spl_take_census, take_census,
                 (const spl_batch *batch, const spl_census_tables *tables, spl_census *census),
                 (batch, tables, census))
