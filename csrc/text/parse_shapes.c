/* The vector fast path. A file's lines come in few shapes: where the digits are, and what stands
 * between them. Each shape is worked out once. After that a line is looked up, compared with its
 * shape, and has all of its numbers converted at once, none waiting for the end of the one before.
 */
#include "shapes.h"

#ifdef HAS_VECTOR_CODE
#include <stdlib.h>

enum { LINES_TO_REPAY = 8 }; /* Learning a shape costs what it saves on this many lines. */

WITH_VECTORS SPECIALISED size_t slot_of_line(const char *line, const char *next, bool long_lines)
{
    return slot_of(line, next, mark_digits(line, long_lines), mark_byte(line, '-', long_lines));
}

/* A shape ends in its newline, so a line that fits it has its length too. */
WITH_VECTORS SPECIALISED bool fits(const char *line, const line_shape *shape, bool long_lines)
{
    return is_within(line, shape->text, shape->leeway, long_lines);
}

/* Finds where the next lines start, and returns how many there are, which may be a few too many. It
 * takes the text 64 bytes at a time, so that no line waits for the length of the one before. */
WITH_VECTORS SPECIALISED size_t find_lines(const char *text, const char *end, const char **starts)
{
    size_t count = 0;

    for (starts[0] = text; count < BLOCK_LINES && text < end; text += 64) {
        uint64_t found = mark_byte(text, '\n', true);
        const char **next = starts + count + 1;
        if (!found)
            break;
        count += (size_t)__builtin_popcountll(found);
        do { /* Six at a time, needed or not, since a branch on each would be mispredicted. */
#pragma GCC unroll 6
            for (int step = 0; step < 6; step++, found &= found - 1)
                *next++ = text + trailing_zeros(found) + 1;
        } while (found);
    }
    return count;
}

/* The shape of a line that may be new to the table, or NULL if it has none. */
WITH_VECTORS static const line_shape *find_shape(const char *line, const char *next,
                                                 const spl_line_format *format, shape_table *table,
                                                 size_t value_lanes)
{
    uint16_t *const slot = &table->slots[slot_of_line(line, next, table->long_lines)];

    if (next - line > (table->long_lines ? 64 : 32))
        return NULL;
    line_shape *const shape = &table->shapes[table->count];

    for (size_t at = table->count ? *slot : 0; at > 0; at = table->older[at])
        if (fits(line, &table->shapes[at], table->long_lines))
            return &table->shapes[at];
    if (!spl_learn_shape(line, (size_t)(next - line), format, value_lanes, shape))
        return NULL;
    if (table->count == 0)
        memset(table->slots, 0, sizeof table->slots);
    table->long_fields |=
        !spl_learn_picks(shape, format->rank, format->rank + format->value_fields * value_lanes);
    table->older[table->count] = *slot;
    *slot = (uint16_t)table->count++;
    return shape;
}

/* Guesses every line's shape from its hash, and then checks the guesses. */
WITH_VECTORS SPECIALISED size_t match_found(line_block *block, size_t lines,
                                            const spl_line_format *format, shape_table *table,
                                            size_t value_lanes, bool long_lines)
{
    const char *const *const starts = block->starts;
    size_t at;

    if (MAY_HAVE_AVX512 && table->has_avx512) {
        for (at = 0; (at = spl_guess_shapes_avx512(block, at, lines, table)) < lines; at++)
            if (!(block->shapes[at] =
                      find_shape(starts[at], starts[at + 1], format, table, value_lanes)))
                break;
        return at;
    }
#pragma GCC unroll 2
    for (at = 0; at < lines; at++)
        block->shapes[at] =
            &table->shapes[table->slots[slot_of_line(starts[at], starts[at + 1], long_lines)]];
#pragma GCC unroll 4
    for (at = 0; at < lines; at++)
        if (UNLIKELY(!fits(starts[at], block->shapes[at], long_lines)) &&
            !(block->shapes[at] =
                  find_shape(starts[at], starts[at + 1], format, table, value_lanes)))
            break;
    return at;
}

/* Fills a block from `line`, as far as the lines have shapes. */
WITH_VECTORS __attribute__((noinline)) static void
match_lines(line_block *block, const char *line, const char *end, const spl_line_format *format,
            shape_table *table, size_t value_lanes)
{
    size_t lines = MAY_HAVE_AVX512 && table->has_avx512
                       ? spl_find_lines_avx512(line, end, block->starts)
                       : find_lines(line, end, block->starts);

    while (block->starts[lines] > end)
        lines--;
    lines = smaller(lines, BLOCK_LINES);
    if (table->count >= MOST_SHAPES - BLOCK_LINES) { /* Not later, when the block points into it. */
        table->gave_up = table->matched < LINES_TO_REPAY * table->count;
        table->count = table->matched = 0;
    }
    /* Empty slots lead to the first shape, so there must be one. */
    if (lines == 0 || table->gave_up ||
        (table->count == 0 && !find_shape(line, block->starts[1], format, table, value_lanes)))
        block->count = 0;
    else if (table->long_lines)
        block->count = match_found(block, lines, format, table, value_lanes, true);
    else
        block->count = match_found(block, lines, format, table, value_lanes, false);
    table->matched += block->count;
}

/* A step that takes a whole row gains nothing from being compiled for each kind of line. */
#define ONE_COPY WITH_VECTORS __attribute__((noinline)) static

SPECIALISED void collect_runs(const line_block *block, size_t count, size_t lanes,
                              block_numbers *restrict out)
{
    for (size_t at = 0; at < count; at++) {
        const char *const line = block->starts[at];
        const line_shape *const shape = block->shapes[at];
        fetch_ahead(line, 4096, 1);
#pragma GCC unroll 8
        for (size_t lane = 0; lane < lanes; lane++)
            out->runs[lane][at] = load_bytes(line + shape->starts[lane], 8) * shape->lifts[lane];
        out->scales[at] = shape->parts[0].scale;
    }
}

/* With few and short fields, one shuffle takes all of a line's digits, and leaves out any point. */
ONE_COPY void pick_numbers(const line_block *block, block_numbers *restrict out)
{
    for (size_t first = 0; first < BLOCK_LINES; first += 4) {
        const digit_picks *picks[4];

        for (size_t at = 0; at < 4; at++) {
            picks[at] = &block->shapes[first + at]->picks;
            out->scales[first + at] = block->shapes[first + at]->parts[0].scale;
        }
        fetch_ahead(block->starts[first], 4096, 4 * PICKED_BYTES);
        pick_from_four_lines(block->starts + first, picks, &out->numbers[0][first], BLOCK_LINES);
    }
}

ONE_COPY void convert_runs(const uint64_t *runs, size_t count, uint32_t *numbers)
{
    for (size_t at = 0; at < count; at += 8)
        convert_eight_runs(runs + at, numbers + at);
}

/* An index below the base wraps around to more than eight digits. */
SPECIALISED uint32_t greatest_less(const uint32_t *numbers, size_t count, uint32_t base)
{
    uint32_t greatest = 0;

    for (size_t at = 0; at < count; at++)
        greatest = numbers[at] - base > greatest ? numbers[at] - base : greatest;
    return greatest;
}

/* How many numbers there are before the first that, less `base`, is not below `limit`. */
ONE_COPY size_t count_below(const uint32_t *numbers, size_t count, uint32_t base, uint64_t limit)
{
    size_t at = 0;

    if (LIKELY(greatest_less(numbers, count, base) < limit))
        return count;
    while (at < count && numbers[at] - base < limit)
        at++;
    return at;
}

/* `lanes` points at the first of one line's lanes for this number. If it is a long one, `real` is
 * what convert_long_reals made of it. */
WITH_VECTORS SPECIALISED bool store_number(const uint32_t *lanes, size_t count, number_shape shape,
                                           const double *real, spl_type type, char *to)
{
    if (count == INTEGER_LANES)
        return store_signed(type, to, lanes[0], shape.scale < 0);

    uint64_t digits = lanes[0];
    const uint64_t fraction = lanes[BLOCK_LINES];
    int exponent = -shape.decimals;
    double value;

    if (UNLIKELY(digits >= exact_limit(type)))
        return false;
    if (count == SHORT_LANES) {
        digits = digits * shape.whole_unit + fraction;
    } else if (LIKELY(!isnan(*real))) {
        return store_rounded_again(type, to, *real);
    } else {
        if (UNLIKELY(digits >= shape.whole_limit || fraction >= 1000))
            return false;
        digits = digits * shape.whole_unit +
                 (fraction * 100000000 + lanes[2 * BLOCK_LINES]) * 100000000 +
                 lanes[3 * BLOCK_LINES];
        exponent += (int)lanes[4 * BLOCK_LINES] * shape.exponent_sign;
    }
    return make_double(digits, exponent, shape.scale < 0, &value) &&
           store_rounded_again(type, to, value);
}

/* Below 2^53, the digits without their point are exact, so one division rounds correctly. */
ONE_COPY size_t store_short_reals(const uint32_t *wholes, const int32_t *scales, size_t count,
                                  char *restrict to)
{
    const uint32_t *const fractions = wholes + BLOCK_LINES;
    uint32_t too_long = 0;

    for (size_t at = 0; at < count; at++) {
        const double scale = scales[at],
                     digits = (int32_t)wholes[at] * fabs(scale) + (int32_t)fractions[at];
        too_long |= (wholes[at] >= 90000000) & (abs(scales[at]) == 100000000);
        store_bytes(to + at * 8, bits_of(digits / scale), 8);
    }
    return too_long ? 0 : count;
}

ONE_COPY void store_picked_reals(const uint32_t *digits, const int32_t *scales, size_t count,
                                 char *restrict to)
{
    for (size_t at = 0; at < count; at++)
        store_bytes(to + at * 8, bits_of((double)(int32_t)digits[at] / scales[at]), 8);
}

/* A number with too many digits, or too great an exponent, gets a power that is NaN. */
SPECIALISED void look_up_powers(const line_block *block, const uint32_t *lanes, size_t count,
                                size_t part, long_numbers *restrict out)
{
    for (size_t at = 0; at < count; at++) {
        const number_shape *const shape = &block->shapes[at]->parts[part];
        const int32_t written = (int32_t)lanes[4 * BLOCK_LINES + at];
        size_t place =
            (size_t)(written * shape->exponent_sign - shape->decimals - LOWEST_SPLIT_POWER);

        if (UNLIKELY(place >= SPLIT_POWERS || lanes[at] >= shape->whole_limit ||
                     lanes[BLOCK_LINES + at] >= 1000))
            place = SPLIT_POWERS;
        out->digits[at] = lanes[at] * shape->whole_unit;
        out->signs[at] = (uint64_t)(int64_t)shape->scale;
        out->coarse[at] = spl_split_powers[place].coarse;
        out->fine[at] = spl_split_powers[place].fine;
    }
}

ONE_COPY bool convert_long_reals(const line_block *block, const uint32_t *lanes, size_t count,
                                 size_t part, double *restrict reals)
{
    long_numbers read;

    look_up_powers(block, lanes, count, part, &read);
    for (size_t at = 0; at < count; at++)
        read.digits[at] += lanes[BLOCK_LINES + at] * 10000000000000000u +
                           (uint64_t)lanes[2 * BLOCK_LINES + at] * 100000000u +
                           lanes[3 * BLOCK_LINES + at];
    return round_long_numbers(&read, count, reals);
}

/* Returns how many lines, from the first, have had their values stored. */
WITH_VECTORS SPECIALISED size_t store_values(const line_block *block, const block_numbers *read,
                                             size_t count, size_t rank, spl_type type, size_t lanes,
                                             char *restrict to)
{
    const size_t size = value_size(type), parts = part_count(type);
    const uint32_t *const numbers = (const uint32_t *)read->numbers + rank * BLOCK_LINES;
    double reals[2][BLOCK_LINES];

    fetch_ahead(to, 2 * size * BLOCK_LINES, size * BLOCK_LINES);
    if (type == SPL_I64) {
        for (size_t at = 0; at < count; at++)
            store_bytes(to + at * 8, (uint64_t)(int64_t)((int32_t)numbers[at] * read->scales[at]),
                        8);
        return count;
    }
    if (type == SPL_F64 && read->is_picked) {
        store_picked_reals(numbers, read->scales, count, to);
        return count;
    }
    if (type == SPL_F64 && lanes == SHORT_LANES &&
        store_short_reals(numbers, read->scales, count, to))
        return count;
    for (size_t part = 0; part < parts && lanes == LONG_LANES; part++) {
        const uint32_t *const own = numbers + part * lanes * BLOCK_LINES;
        const bool is_sure = MAY_HAVE_AVX512 && read->has_avx512
                                 ? spl_convert_long_reals_avx512(block, own, part, reals[part])
                                 : convert_long_reals(block, own, count, part, reals[part]);
        if (is_sure && type == SPL_F64) {
            memcpy(to, reals[0], count * 8);
            return count;
        }
    }
    for (size_t at = 0; at < count; at++)
        for (size_t part = 0; part < parts; part++)
            if (UNLIKELY(!store_number(numbers + part * lanes * BLOCK_LINES + at, lanes,
                                       block->shapes[at]->parts[part], reals[part] + at,
                                       part_type(type), to + at * size + part * size / 2)))
                return at;
    return count;
}

SPECIALISED void store_less(const uint32_t *numbers, size_t count, uint32_t base, size_t bytes,
                            char *restrict to)
{
    fetch_ahead(to, 2 * bytes * BLOCK_LINES, bytes * BLOCK_LINES);
    for (size_t at = 0; at < count; at++)
        store_bytes(to + at * bytes, numbers[at] - base, bytes);
}

ONE_COPY void store_indices(const uint32_t *numbers, size_t count, uint32_t base, size_t dimension,
                            spl_parsed *parsed)
{
    const uint32_t own = greatest_less(numbers, count, base);
    char *const column = column_of(parsed, dimension).data;

    if (parsed->is_narrow)
        store_less(numbers, count, base, 4, column + 4 * parsed->entries);
    else
        store_less(numbers, count, base, 8, column + 8 * parsed->entries);
    if (own > parsed->greatest[dimension])
        parsed->greatest[dimension] = own;
}

WITH_VECTORS SPECIALISED const char *scan_shapes(const char *line, const char *end,
                                                 const spl_line_format *format, spl_parsed *parsed,
                                                 shape_table *table, size_t rank, spl_type type,
                                                 size_t value_lanes)
{
    const size_t lanes = rank + part_count(type) * value_lanes;
    const uint32_t base = (uint32_t)format->base;

    for (size_t count = BLOCK_LINES; count == BLOCK_LINES && line < end && lanes <= SHAPE_LANES;) {
        const size_t entry = parsed->entries;
        block_numbers read;
        line_block block;

        match_lines(&block, line, end, format, table, value_lanes);
        count = smaller(block.count, parsed->capacity - entry);
        read.is_picked = count == BLOCK_LINES && !table->long_lines && !table->long_fields &&
                         (is_integer(type) || (type == SPL_F64 && value_lanes == SHORT_LANES));
        read.has_avx512 = count == BLOCK_LINES && table->has_avx512;
        parsed->avx512_blocks += read.has_avx512;
        if (read.is_picked) {
            pick_numbers(&block, &read);
        } else if (MAY_HAVE_AVX512 && read.has_avx512) {
            spl_read_lanes_avx512(&block, lanes, &read);
        } else {
            collect_runs(&block, count, lanes, &read);
            for (size_t lane = 0; lane < lanes; lane++)
                convert_runs(read.runs[lane], count, read.numbers[lane]);
        }
        for (size_t dimension = 0; dimension < rank; dimension++)
            count = count_below(read.numbers[dimension], count, base,
                                smaller(format->sizes[dimension], 100000000));
        count = store_values(&block, &read, count, rank, type, value_lanes,
                             (char *)parsed->values + entry * value_size(type));
        for (size_t dimension = 0; dimension < rank; dimension++)
            store_indices(read.numbers[dimension], count, base, dimension, parsed);
        count_lines(parsed, entry + count);
        line = block.starts[count];
    }
    return line;
}

WITH_VECTORS SPECIALISED const char *scan_by_rank(const char *line, const char *end,
                                                  const spl_line_format *format, spl_parsed *parsed,
                                                  shape_table *table, spl_type type,
                                                  size_t value_lanes)
{
    if (format->rank == 2)
        return scan_shapes(line, end, format, parsed, table, 2, type, value_lanes);
    if (format->rank == 3)
        return scan_shapes(line, end, format, parsed, table, 3, type, value_lanes);
    return scan_shapes(line, end, format, parsed, table, format->rank, type, value_lanes);
}

WITH_VECTORS static const char *scan_by_type(const char *line, const char *end,
                                             const spl_line_format *format, spl_parsed *parsed,
                                             shape_table *table)
{
    const spl_type type = format->type;
    const size_t lanes = is_integer(type)     ? INTEGER_LANES
                         : table->long_values ? LONG_LANES
                                              : SHORT_LANES;

    if (type == SPL_PATTERN)
        return scan_by_rank(line, end, format, parsed, table, SPL_PATTERN, INTEGER_LANES);
    if (type == SPL_I64)
        return scan_by_rank(line, end, format, parsed, table, SPL_I64, INTEGER_LANES);
    if (type == SPL_F64 && lanes == SHORT_LANES)
        return scan_by_rank(line, end, format, parsed, table, SPL_F64, SHORT_LANES);
    if (type == SPL_F64)
        return scan_by_rank(line, end, format, parsed, table, SPL_F64, LONG_LANES);
    if (type == SPL_C128 && lanes == LONG_LANES)
        return scan_shapes(line, end, format, parsed, table, format->rank, SPL_C128, LONG_LANES);
    return scan_shapes(line, end, format, parsed, table, format->rank, type, lanes);
}

/* Short lines and short values are quicker, so the table assumes them until a line says otherwise.
 */
static bool widen_table(shape_table *table, const char *line, const spl_line_format *format)
{
    const char *const newline = memchr(line, '\n', SHAPE_BYTES);
    line_shape unused;

    if (!newline)
        return false;
    if (newline - line >= 32 && !table->long_lines)
        table->long_lines = true;
    else if (!table->long_values && !is_integer(format->type) &&
             spl_learn_shape(line, 0, format, LONG_LANES, &unused) &&
             !spl_learn_shape(line, 0, format, SHORT_LANES, &unused))
        table->long_values = true;
    else
        return false;
    table->count = 0;
    return true;
}

const char *spl_scan_shapes(const char *line, const char *end, const spl_line_format *format,
                            spl_parsed *parsed, shape_table *table)
{
    if (table->gave_up || !has_vectors() || (format->whole && !is_integer(format->type)))
        return line;
    do
        line = scan_by_type(line, end, format, parsed, table);
    while (line < end && !table->gave_up && widen_table(table, line, format));
    return line;
}

#else

const char *spl_scan_shapes(const char *line, const char *end, const spl_line_format *format,
                            spl_parsed *parsed, shape_table *table)
{
    (void)end, (void)format, (void)parsed, (void)table;
    return line;
}

#endif
