/* Rows to blocks of rows, by merging the few sorted rows of each block instead of sorting entries.
 */
#include "internal.h"

/* A row of blocks in the making. Its plan is a copy, whose constant members the compiler can see.
 */
typedef struct {
    spl_blocking plan;
    divider by_width;
    bool fills;
    uint64_t blocks, current;
} merger;

/* Takes the entry that comes next in the order of the columns. */
SPECIALISED void take(merger *merge, uint64_t row, uint64_t column, uint64_t entry)
{
    const spl_blocking *const plan = &merge->plan;
    uint64_t place = column % 2;
    const uint64_t block_column =
        plan->width == 2 ? column / 2 : divide(merge->by_width, column, &place);

    merge->blocks += block_column != merge->current;
    merge->current = block_column;
    if (merge->fills) {
        const uint64_t block = merge->blocks - 1, size = plan->value_bytes;
        const uint64_t cell =
            block * plan->height * plan->width + row * plan->row_step + place * plan->column_step;
        plan->block_columns[block] = (uint32_t)block_column;
        copy_item((char *)plan->block_values + cell * size,
                  (const char *)plan->values + entry * size, size);
    }
}

/* Which row is next is a coin toss, so it is chosen by arithmetic and never by a branch. */
SPECIALISED void merge_two_rows(merger *merge, const unaligned32 *positions)
{
    const unaligned32 *const columns = merge->plan.columns;
    const uint64_t upper_end = positions[1], lower_end = positions[2];
    uint64_t upper = positions[0], lower = upper_end;

    while (upper < upper_end && lower < lower_end) {
        const uint64_t a = columns[upper], b = columns[lower], row = b < a;
        take(merge, row, smaller(a, b), either(row, lower, upper));
        upper += 1 - row;
        lower += row;
    }
    const uint64_t row = upper == upper_end;
    for (uint64_t entry = either(row, lower, upper); entry < positions[1 + row]; entry++)
        take(merge, row, columns[entry], entry);
}

SPECIALISED uint64_t column_at(const unaligned32 *columns, uint64_t at, uint64_t end)
{
    /* A row that has ended rereads its last column, which saves a branch. */
    return columns[at - (at == end && at > 0)] | -(uint64_t)(at == end);
}

SPECIALISED void merge_any_rows(merger *merge, const unaligned32 *positions, size_t height)
{
    uint64_t next[SPL_MAX_BLOCK_HEIGHT];

    for (size_t row = 0; row < height; row++)
        next[row] = positions[row];
    for (uint64_t left = positions[height] - positions[0]; left > 0; left--) {
        uint64_t least = UINT64_MAX, entry = 0;

        for (size_t row = 0; row < height; row++) {
            const uint64_t key =
                column_at(merge->plan.columns, next[row], positions[row + 1]) << 2 | row;
            least = key < least ? key : least;
        }
        for (size_t row = 0; row < height; row++) {
            const uint64_t taken = (least & 3) == row;
            entry |= next[row] & -taken;
            next[row] += taken;
        }
        take(merge, least & 3, least >> 2, entry);
    }
}

SPECIALISED void merge_rows(spl_blocking plan, uint64_t begin, uint64_t end, bool fills)
{
    const divider by_width = divider_for(plan.width);
    const unaligned32 *const positions = plan.positions;

    for (uint64_t block_row = begin; block_row < end; block_row++) {
        merger merge = {plan, by_width, fills,
                        fills ? plan.block_positions[block_row] - plan.block_positions[begin] : 0,
                        UINT64_MAX};
        if (plan.height == 2)
            merge_two_rows(&merge, positions + block_row * 2);
        else
            merge_any_rows(&merge, positions + block_row * plan.height, plan.height);
        if (!fills)
            plan.block_positions[block_row + 1] = (uint32_t)merge.blocks;
    }
}

SPECIALISED void merge_range(spl_blocking plan, uint64_t begin, uint64_t end, size_t height,
                             size_t width, size_t value_bytes)
{
    plan.height = height;
    plan.width = width;
    plan.value_bytes = value_bytes;
    if (plan.block_values)
        merge_rows(plan, begin, end, true);
    else
        merge_rows(plan, begin, end, false);
}

void spl_merge_blocks(const spl_blocking *plan, uint64_t begin, uint64_t end)
{
    if (plan->height == 2 && plan->width == 2 && plan->value_bytes == 8)
        merge_range(*plan, begin, end, 2, 2, 8);
    else if (plan->height == 2)
        merge_range(*plan, begin, end, 2, plan->width, plan->value_bytes);
    else if (plan->height == 4)
        merge_range(*plan, begin, end, 4, plan->width, plan->value_bytes);
    else
        merge_range(*plan, begin, end, smaller(plan->height, SPL_MAX_BLOCK_HEIGHT), plan->width,
                    plan->value_bytes);
}
