/* Facts about a chunk of entries, for reports and checks. */
#include "columns.h"
#include "values.h"

/* What the bits of a real type mean. Integers have no `infinity`. */
typedef struct {
    size_t bytes;
    bool is_signed;
    int64_t infinity;
} real_format;

/* An integer that orders values as they order themselves; both zeros of a float give 0. */
SPECIALISED int64_t rank_of(const char *values, size_t at, real_format format, int64_t *magnitude)
{
    const uint64_t bits = load_bytes(values + at * format.bytes, format.bytes);
    const int64_t whole = (int64_t)sign_extend(bits, format.bytes);

    *magnitude =
        (int64_t)(format.infinity ? bits & low_bits(8 * (unsigned)format.bytes - 1) : bits);
    if (format.infinity)
        return whole < 0 ? -*magnitude : *magnitude;
    return format.is_signed ? whole : (int64_t)(bits ^ (uint64_t)1 << 63);
}

SPECIALISED size_t find_rank(const char *values, size_t at, size_t count, real_format format,
                             int64_t rank)
{
    int64_t magnitude;

    while (at < count && rank_of(values, at, format, &magnitude) != rank)
        at++;
    return at;
}

/* Whole blocks are surveyed without a branch, which vectorises. Only the two blocks that hold the
 * extremes are then searched for them. */
SPECIALISED void survey_reals(const char *values, size_t count, real_format format,
                              spl_value_survey *survey)
{
    enum { BLOCK = 128, AHEAD = 4096, CACHE_LINE = 64 };
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    uint64_t zeros = 0, negative_zeros = 0, nans = 0, infinities = 0;
    size_t least_from = 0, greatest_from = 0;

    for (size_t begin = 0; begin < count; begin += BLOCK) {
        const size_t end = smaller(begin + BLOCK, count);
        int64_t low = INT64_MAX, high = INT64_MIN, magnitude, own_zeros = 0;
        for (size_t line = 0; line < BLOCK * format.bytes; line += CACHE_LINE)
            __builtin_prefetch(
                (const void *)((uintptr_t)values + begin * format.bytes + AHEAD + line));
        for (size_t at = begin; at < end; at++) {
            const int64_t rank = rank_of(values, at, format, &magnitude);
            low = rank < low ? rank : low;
            high = rank > high ? rank : high;
            own_zeros += magnitude == 0;
        }
        zeros += (uint64_t)own_zeros;
        if (format.infinity && own_zeros) {
            const uint64_t sign = (uint64_t)1 << (8 * format.bytes - 1);
            for (size_t at = begin; at < end; at++)
                negative_zeros += load_bytes(values + at * format.bytes, format.bytes) == sign;
        }
        if (format.infinity && (low <= -format.infinity || high >= format.infinity)) {
            low = INT64_MAX, high = INT64_MIN;
            for (size_t at = begin; at < end; at++) {
                const int64_t rank = rank_of(values, at, format, &magnitude);
                const bool is_number = magnitude <= format.infinity;
                low = is_number && rank < low ? rank : low;
                high = is_number && rank > high ? rank : high;
                nans += !is_number;
                infinities += magnitude == format.infinity;
            }
        }
        if (low < least)
            least = low, least_from = begin;
        if (high > greatest)
            greatest = high, greatest_from = begin;
    }
    *survey = (spl_value_survey){zeros, nans, infinities, count, count, negative_zeros};
    if (nans < count) {
        survey->least = find_rank(values, least_from, count, format, least);
        survey->greatest = find_rank(values, greatest_from, count, format, greatest);
    }
}

static void survey_numbers(const void *values, spl_type type, size_t count,
                           spl_value_survey *survey)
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

static void survey_values(const void *values, spl_type type, size_t count, spl_value_survey *survey)
{
    switch (type) {
    case SPL_F64:
        survey_reals(values, count, (real_format){8, true, 0x7FF0000000000000}, survey);
        break;
    case SPL_F32: survey_reals(values, count, (real_format){4, true, 0x7F800000}, survey); break;
    case SPL_F16: survey_reals(values, count, (real_format){2, true, 0x7C00}, survey); break;
    case SPL_BF16: survey_reals(values, count, (real_format){2, true, 0x7F80}, survey); break;
    case SPL_I64: survey_reals(values, count, (real_format){8, true, 0}, survey); break;
    case SPL_I32: survey_reals(values, count, (real_format){4, true, 0}, survey); break;
    case SPL_I16: survey_reals(values, count, (real_format){2, true, 0}, survey); break;
    case SPL_I8: survey_reals(values, count, (real_format){1, true, 0}, survey); break;
    case SPL_U64: survey_reals(values, count, (real_format){8, false, 0}, survey); break;
    case SPL_U32: survey_reals(values, count, (real_format){4, false, 0}, survey); break;
    case SPL_U16: survey_reals(values, count, (real_format){2, false, 0}, survey); break;
    case SPL_U8:
    case SPL_BOOL: survey_reals(values, count, (real_format){1, false, 0}, survey); break;
    case SPL_PATTERN: *survey = (spl_value_survey){0}; break;
    default: survey_numbers(values, type, count, survey); break;
    }
}

WIDEST_PROCEDURE(spl_survey_values, survey_values,
                 (const void *values, spl_type type, size_t count, spl_value_survey *survey),
                 (values, type, count, survey))

/* Odd, so that negating a value negates it. NaN counts as a zero does: for nothing. */
static inline uint64_t odd_digest(double value)
{
    const uint64_t bits = isnan(value) ? 0 : bits_of(value), magnitude = bits << 1;
    const uint64_t digest = magnitude ^ magnitude >> 29 ^ magnitude >> 53;
    return either(bits >> 63, -digest, digest);
}

void spl_weigh_triangles(const spl_batch *batch, uint64_t bound, spl_triangle_weights *weights)
{
    const size_t size = value_size(batch->type);
    uint64_t rows[SPL_BLOCK], columns[SPL_BLOCK];
    spl_triangle_weights sums = {0};

    for (size_t begin = 0; begin < batch->count; begin += SPL_BLOCK) {
        const size_t count = smaller(SPL_BLOCK, batch->count - begin);
        widen(batch->columns[0], begin, count, rows);
        widen(batch->columns[1], begin, count, columns);
        for (size_t at = 0; at < count; at++) {
            const uint64_t row = rows[at], column = columns[at];
            if (row >= bound || column >= bound)
                continue;
            const number value =
                load_number(batch->type, (const char *)batch->values + (begin + at) * size);
            const uint64_t place = ((row + column) << 32 ^ row * column) * 0x9E3779B97F4A7C15;
            const uint64_t weight = (place ^ place >> 32) | 1;
            const uint64_t real = weight * odd_digest(value.real);
            const uint64_t imaginary = weight * odd_digest(value.imaginary);
            sums.real_below += either(row > column, real, 0);
            sums.real_above += either(row < column, real, 0);
            sums.imaginary_below += either(row > column, imaginary, 0);
            sums.imaginary_above += either(row < column, imaginary, 0);
        }
    }
    *weights = sums;
}

size_t spl_find_unequal(const void *values, spl_type type, size_t count, const void *value)
{
    const size_t size = value_size(type);
    const number expected = spl_load_number(type, value);

    for (size_t at = 0; at < count; at++) {
        const char *const item = (const char *)values + at * size;
        if (memcmp(item, value, size) != 0 &&
            !spl_numbers_equal(spl_load_number(type, item), expected))
            return at;
    }
    return count;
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
