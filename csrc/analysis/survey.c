/* Facts about a chunk of entries, for reports and checks. */
#include "values.h"

void spl_survey_values(const void *values, spl_type type, size_t count, spl_value_survey *survey)
{
    const size_t size = value_size(type);
    number least = {0}, greatest = {0};

    *survey = (spl_value_survey){.least = count, .greatest = count};
    for (size_t at = 0; at < count; at++) {
        number value = spl_load_number(type, (const char *)values + at * size);
        if (is_nan(value)) {
            survey->nans++;
            continue;
        }
        survey->zeros += value.real == 0 && value.imaginary == 0;
        survey->infinities += isinf(value.real) || isinf(value.imaginary);
        if (is_complex(type))
            value.real = hypot(value.real, value.imaginary);
        if (survey->least == count || is_less(value, least)) {
            least = value;
            survey->least = at;
        }
        if (survey->greatest == count || is_less(greatest, value)) {
            greatest = value;
            survey->greatest = at;
        }
    }
}

void spl_survey_triangles(const spl_batch *batch, spl_mirror mirror, spl_triangle_survey *survey)
{
    const spl_indices rows = batch->columns[0], columns = batch->columns[1];
    const size_t size = value_size(batch->type), count = batch->count;
    spl_triangle_survey found = {.bad_diagonal = count};

    for (size_t at = 0; at < count; at++) {
        const uint64_t row = index_load(rows, at), column = index_load(columns, at);
        found.below += row > column;
        found.above += row < column;
        if (mirror != SPL_SAME && row == column && found.bad_diagonal == count) {
            const number value =
                spl_load_number(batch->type, (const char *)batch->values + at * size);
            if (!spl_numbers_equal(value, mirrored(value, mirror)))
                found.bad_diagonal = at;
        }
    }
    *survey = found;
}

uint64_t spl_find_decreasing(const spl_batch *batch, uint64_t tied)
{
    uint64_t decreasing = 0;

    for (size_t at = 1; at < batch->count; at++) {
        uint64_t changed = 0, fell = 0;
        for (size_t column = 0; column < batch->rank; column++) {
            const uint64_t before = index_load(batch->columns[column], at - 1);
            const uint64_t after = index_load(batch->columns[column], at);
            changed |= (uint64_t)(after != before) << column;
            fell |= (uint64_t)(after < before) << column;
        }
        decreasing |= changed & tied ? 0 : fell;
    }
    return decreasing;
}

void spl_bin(const spl_batch *batch, const uint64_t *steps, size_t grid_width, uint64_t *grid)
{
    const divider down = divider_for(steps[0]), across = divider_for(steps[1]);
    uint64_t unused;

    for (size_t at = 0; at < batch->count; at++) {
        const uint64_t row = divide(down, index_load(batch->columns[0], at), &unused);
        const uint64_t column = divide(across, index_load(batch->columns[1], at), &unused);
        grid[row * grid_width + column]++;
    }
}
