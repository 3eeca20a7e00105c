/* Rows to blocks of rows, by merging the few sorted rows of each block instead of sorting entries.
 */
#include "internal.h"

SPECIALISED uint64_t column_at(const uint32_t *columns, uint64_t at, uint64_t end)
{
    /* A row that has ended rereads its last column, which saves a branch that would be a coin toss.
     */
    return columns[at - (at == end && at > 0)] | -(uint64_t)(at == end);
}

/* Merges one row of blocks, and returns the number of blocks so far. Writes them only if `fills`.
 */
SPECIALISED uint64_t merge_rows(const spl_blocking *plan, uint64_t block_row, uint64_t blocks,
                                size_t height, size_t value_bytes, bool fills)
{
    const uint32_t *const positions = plan->positions + block_row * height, *const columns =
                                                                                plan->columns;
    const uint64_t width = plan->width, row_step = plan->row_step, column_step = plan->column_step;
    const divider by_width = divider_for(width);
    const char *const values = plan->values;
    char *const restrict block_values = plan->block_values;
    uint32_t *const restrict block_columns = plan->block_columns;
    uint64_t next[SPL_MAX_BLOCK_HEIGHT], current = UINT64_MAX;

    for (size_t row = 0; row < height; row++)
        next[row] = positions[row];
    for (uint64_t left = positions[height] - positions[0]; left > 0; left--) {
        uint64_t least = UINT64_MAX, entry = 0, place;

        for (size_t row = 0; row < height; row++) {
            const uint64_t key = column_at(columns, next[row], positions[row + 1]) << 2 | row;
            least = key < least ? key : least;
        }
        for (size_t row = 0; row < height; row++) {
            const uint64_t taken = (least & 3) == row;
            entry |= next[row] & -taken;
            next[row] += taken;
        }

        const uint64_t block_column = divide(by_width, least >> 2, &place);
        blocks += block_column != current;
        current = block_column;
        if (fills) {
            const uint64_t cell =
                (blocks - 1) * height * width + (least & 3) * row_step + place * column_step;
            block_columns[blocks - 1] = (uint32_t)block_column;
            copy_item(block_values + cell * value_bytes, values + entry * value_bytes, value_bytes);
        }
    }
    return blocks;
}

SPECIALISED void merge_range(const spl_blocking *plan, uint64_t begin, uint64_t end, size_t height,
                             size_t value_bytes)
{
    for (uint64_t block_row = begin; block_row < end; block_row++) {
        if (plan->block_values)
            merge_rows(plan, block_row, plan->block_positions[block_row], height, value_bytes,
                       true);
        else
            plan->block_positions[block_row + 1] =
                (uint32_t)merge_rows(plan, block_row, 0, height, 0, false);
    }
}

void spl_merge_blocks(const spl_blocking *plan, uint64_t begin, uint64_t end)
{
    if (plan->height == 2 && plan->value_bytes == 8)
        merge_range(plan, begin, end, 2, 8);
    else if (plan->height == 2)
        merge_range(plan, begin, end, 2, plan->value_bytes);
    else if (plan->height == 4)
        merge_range(plan, begin, end, 4, plan->value_bytes);
    else
        merge_range(plan, begin, end, smaller(plan->height, SPL_MAX_BLOCK_HEIGHT),
                    plan->value_bytes);
}
