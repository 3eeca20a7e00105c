/* CSR to Blocked-ELL: the rows of a row of blocks are merged, a block at a time. */
#include "internal.h"

SPECIALISED uint64_t head_of(spl_indices columns, uint64_t next, uint64_t end)
{
    return next < end ? index_load(columns, next) : UINT64_MAX;
}

/* Returns how many blocks there are. `size` is that of a value, or 0 if they are only counted. */
SPECIALISED uint64_t merge_row(const spl_padded_blocks *plan, uint64_t block_row, uint64_t own,
                               spl_indices columns, size_t size)
{
    static const char one = 1;
    const size_t height = plan->height, width = plan->width;
    const divider by_width = divider_for(width);
    uint64_t *restrict const next = plan->cursors, *restrict const ends = next + height;
    uint64_t *restrict const heads = ends + height;
    uint64_t least = UINT64_MAX, blocks = 0, place;

    for (size_t row = 0; row < height; row++) {
        next[row] = index_load(plan->positions, smaller(block_row * height + row, plan->rows));
        ends[row] = index_load(plan->positions, smaller(block_row * height + row + 1, plan->rows));
        heads[row] = head_of(columns, next[row], ends[row]);
        least = smaller(least, heads[row]);
    }
    for (; least != UINT64_MAX && blocks < plan->slots; blocks++) {
        const uint64_t block = divide(by_width, least, &place), left = least - place;

        if (size)
            index_store(plan->block_columns, own * plan->slots + blocks, block);
        least = UINT64_MAX;
        for (size_t row = 0; row < height; row++) {
            for (; heads[row] - left < width; heads[row] = head_of(columns, ++next[row], ends[row]))
                if (size) {
                    const uint64_t cell = ((own * height + row) * plan->slots + blocks) * width;
                    copy_item((char *)plan->block_values + (cell + heads[row] - left) * size,
                              plan->values ? (const char *)plan->values + next[row] * size : &one,
                              plan->values ? size : 1);
                }
            least = smaller(least, heads[row]);
        }
    }
    for (uint64_t slot = blocks; size && slot < plan->slots; slot++)
        index_store(plan->block_columns, own * plan->slots + slot, UINT64_MAX);
    return blocks;
}

SPECIALISED uint64_t merge_rows(const spl_padded_blocks *plan, uint64_t begin, uint64_t end,
                                spl_indices columns, size_t size)
{
    uint64_t most = 0;

    for (uint64_t block_row = begin; block_row < end; block_row++) {
        const uint64_t blocks = merge_row(plan, block_row, block_row - begin, columns, size);
        most = blocks > most ? blocks : most;
    }
    return most;
}

uint64_t spl_pad_blocks(const spl_padded_blocks *given, uint64_t begin, uint64_t end)
{
    const spl_padded_blocks plan = *given; /* A copy, which no store can alias. */
    const size_t size = plan.block_values ? plan.value_bytes : 0;

    if (plan.columns.bytes == 4 && size == 0)
        return merge_rows(&plan, begin, end, with_width(plan.columns, 4), 0);
    if (plan.columns.bytes == 4 && size == 8)
        return merge_rows(&plan, begin, end, with_width(plan.columns, 4), 8);
    return merge_rows(&plan, begin, end, plan.columns, size);
}
