/* The non-zeros of a dense matrix by columns, though it is stored by rows. */
#include "marks.h"

enum { ROWS_AHEAD = 4 }; /* No prefetcher follows a strip from one row to the next. */

typedef struct {
    uint64_t rows, pitch, first;
    uint32_t *cursors; /* For each column: its count; or its next item, and its end. */
    uint64_t *places;
    char *values;
} dealing;

/* Marks may come from past the strip's edge, where there is more, which keeps them at once. */
SPECIALISED uint64_t marks_in_row(scanner top, dealing plan, uint64_t row, size_t at)
{
    scanner all = top;

    all.count += (plan.rows - 1) * plan.pitch;
    prefetch_cells(all, row * plan.pitch + at, ROWS_AHEAD * plan.pitch * top.size);
    return marks_from(all, row * plan.pitch + at) &
           low_bits((unsigned)smaller(MARKS, top.count - at));
}

/* Needs no marks: the compiler makes a vector loop of it, which adds to many counts at once. */
SPECIALISED void count_row(const char *restrict values, scanner top, uint32_t *restrict counts)
{
    for (size_t at = 0; at < top.count; at++) {
        const char *const value = values + at * top.size;
        const uint64_t bits =
            load_bytes(value, top.size) | (top.size > 8 ? load_bytes(value + 8, 8) : 0);
        counts[at] += top.size <= 4 ? ((uint32_t)bits & (uint32_t)top.magnitude) != 0
                                    : (bits & top.magnitude) != 0;
    }
}

SPECIALISED bool count_by_columns(scanner top, dealing plan)
{
    for (uint64_t row = 0; row < plan.rows; row++) {
        for (size_t at = 0; at < top.count; at += MARKS)
            prefetch_cells(top, row * plan.pitch + at, plan.pitch * top.size);
        count_row(top.values + row * plan.pitch * top.size, top, plan.cursors);
    }
    return true;
}

SCANNING(bool, count_columns, count_by_columns, dealing)

void spl_count_columns(const spl_dense_strip *strip, uint32_t *counts)
{
    count_columns(&strip->top, (dealing){strip->rows, strip->pitch, 0, counts, NULL, NULL});
}

SPECIALISED bool deal_to_columns(scanner top, dealing plan)
{
    for (uint64_t row = 0; row < plan.rows; row++)
        for (size_t at = 0; at < top.count; at += MARKS)
            for (uint64_t marks = marks_in_row(top, plan, row, at); marks; marks &= marks - 1) {
                const size_t column = at + lowest_mark(marks), cell = row * plan.pitch + column;
                const size_t item = plan.cursors[2 * column]++;
                if (UNLIKELY(item == plan.cursors[2 * column + 1]))
                    return false;
                __builtin_prefetch(plan.places + item, 1);
                __builtin_prefetch(plan.values + item * top.size, 1);
                plan.places[item] = plan.first + cell;
                copy_item(plan.values + item * top.size, top.values + cell * top.size, top.size);
            }
    return true;
}

SCANNING(bool, list_columns, deal_to_columns, dealing)

bool spl_list_columns(const spl_dense_strip *strip, uint64_t first, const uint32_t *counts,
                      uint32_t *cursors, uint64_t *places, void *values)
{
    uint32_t total = 0;

    for (size_t column = 0; column < strip->top.count; column++) {
        cursors[2 * column] = total;
        cursors[2 * column + 1] = total += counts[column];
    }
    bool agrees = list_columns(
        &strip->top, (dealing){strip->rows, strip->pitch, first, cursors, places, values});
    for (size_t column = 0; column < strip->top.count; column++)
        agrees &= cursors[2 * column] == cursors[2 * column + 1];
    return agrees;
}
