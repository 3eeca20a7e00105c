/* The vector fast path. A file's lines come in few shapes: where the digits are, and what stands
 * between them. Each shape is worked out once. After that a line is looked up, compared with its
 * shape, and has all of its numbers converted at once, none waiting for the end of the one before.
 */
#include "parse.h"

#ifdef __x86_64__
#include <immintrin.h>

/* Lanes per number: an integer has one, a short decimal a second for its fraction, and a long one
 * three for its fraction and one for its exponent. */
enum { INTEGER_LANES = 1, SHORT_LANES = 2, LONG_LANES = 5 };
enum { BLOCK_LINES = 64 };

/* A walk along a line that is being learned. */
typedef struct {
    const char *line, *text;
    line_shape *shape;
    size_t lane;
} learner;

/* Gives the next digits to `lanes` lanes, the last eight to the last, and returns how many. */
static size_t learn_digits(learner *walk, size_t lanes)
{
    size_t count = 0;

    while (count < 8 * lanes && is_digit(walk->text[count]))
        count++;
    for (size_t lane = lanes, left = count; lane-- > 0;) {
        const size_t own = smaller(left, 8);
        left -= own;
        walk->shape->starts[walk->lane + lane] =
            (uint8_t)((size_t)(walk->text - walk->line) + left);
        walk->shape->shifts[walk->lane + lane] = (uint8_t)(64 - 8 * own);
    }
    walk->text += count;
    walk->lane += lanes;
    return count;
}

static bool learn_sign(learner *walk)
{
    const bool negative = *walk->text == '-';

    walk->text += negative || *walk->text == '+';
    return negative;
}

static bool learn_number(learner *walk, size_t lanes, number_shape *shape)
{
    shape->negative = learn_sign(walk);
    if (learn_digits(walk, 1) == 0)
        return false;
    if (lanes == INTEGER_LANES)
        return true;

    const bool point = *walk->text == '.';
    if (!point && is_digit(*walk->text))
        return false;
    walk->text += point;
    const size_t decimals = learn_digits(walk, lanes == LONG_LANES ? 3 : 1);
    shape->decimals = (uint8_t)decimals;
    shape->whole_limit = (uint32_t)small_power_of_ten(smaller(8, 19 - smaller(decimals, 19)));
    if (lanes == SHORT_LANES)
        return true;

    if ((*walk->text | 0x21) != 'e')
        return learn_digits(walk, 1) == 0;
    walk->text++;
    shape->negative_exponent = learn_sign(walk);
    return learn_digits(walk, 1) > 0;
}

static bool learn_shape(const char *line, size_t length, const spl_line_format *format,
                        size_t value_lanes, line_shape *shape)
{
    learner walk = {line, skip_blanks(line), shape, 0};

    if (format->rank + format->value_fields * value_lanes > SHAPE_LANES)
        return false;
    memset(shape, 0, sizeof *shape);
    for (size_t field = 0; field < format->rank + format->value_fields; field++) {
        if (field > 0 && !(walk.text = skip_gap(walk.text, format->separator)))
            return false;
        if (field < format->rank
                ? learn_digits(&walk, 1) == 0
                : !learn_number(&walk, value_lanes, &shape->parts[field - format->rank]))
            return false;
    }
    for (size_t at = 0; at < length; at++)
        shape->text[at] = is_digit(line[at]) ? '0' : line[at];
    return skip_line_end(walk.text) != NULL;
}

static void forget_shapes(shape_table *table)
{
    memset(table->slots, 0, sizeof table->slots);
    memset(&table->shapes[0], 0,
           sizeof table->shapes[0]); /* It has no newline, so it fits no line. */
    table->count = 1;
}

/* Thirty-two bytes of a line with '0' for every digit, and a mask of where those and the signs are.
 */
typedef struct {
    __m256i text;
    uint64_t marks;
} half_line;

WITH_AVX2 SPECIALISED __m256i load_vector(const void *from)
{
    return _mm256_loadu_si256(from);
}

WITH_AVX2 SPECIALISED uint64_t mask_equal(__m256i a, __m256i b)
{
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b));
}

WITH_AVX2 SPECIALISED half_line look_at(const char *text)
{
    const __m256i bytes = load_vector(text), zeros = _mm256_set1_epi8('0');
    const __m256i values = _mm256_sub_epi8(bytes, zeros);
    const __m256i digits = _mm256_cmpeq_epi8(_mm256_min_epu8(values, _mm256_set1_epi8(9)), values);
    /* Minus signs are marked too, since nothing else tells 1e-5 from 1e+5. */
    const __m256i marks = _mm256_or_si256(digits, _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('-')));
    const uint64_t both = (uint32_t)_mm256_movemask_epi8(marks) |
                          (uint64_t)(uint32_t)_mm256_movemask_epi8(digits) << 32;

    return (half_line){_mm256_sub_epi8(bytes, _mm256_and_si256(values, digits)), both};
}

/* Consecutive lines and their shapes. The work on them is cut into short loops, because the
 * processor overlaps many more turns of those than of one long one. */
typedef struct {
    size_t count;
    const char *starts[BLOCK_LINES + 1 + 72]; /* With room for what find_lines overshoots. */
    const line_shape *shapes[BLOCK_LINES];
} line_block;

/* Finds where the next lines start, and returns how many there are. It takes the text 64 bytes at a
 * time, so that no line waits for the length of the one before. */
WITH_AVX2 SPECIALISED size_t find_lines(const char *text, const char *end, const char **starts)
{
    const __m256i newline = _mm256_set1_epi8('\n');
    size_t count = 0;

    for (starts[0] = text; count < BLOCK_LINES && text < end; text += 64) {
        uint64_t found = mask_equal(load_vector(text), newline) |
                         mask_equal(load_vector(text + 32), newline) << 32;
        const char **next = starts + count + 1;
        if (!found)
            break;
        count += (size_t)_mm_popcnt_u64(found);
        do { /* Six at a time, needed or not, since a branch on each would be mispredicted. */
#pragma GCC unroll 6
            for (int step = 0; step < 6; step++, found = _blsr_u64(found))
                *next++ = text + _tzcnt_u64(found) + 1;
        } while (found);
    }
    while (starts[count] > end)
        count--;
    return smaller(count, BLOCK_LINES);
}

/* Adds up to `lines` lines to the block while their shapes are known. Returns the length of the
 * first that has a shape yet to be learned, with its slot in the table, or else 0. */
WITH_AVX2 SPECIALISED size_t match_known(line_block *block, size_t lines, const shape_table *table,
                                         bool long_lines, size_t *slot_of_unknown)
{
    size_t count = block->count, unknown_length = 0;

    for (; count < lines; count++) {
        const char *const line = block->starts[count];
        const size_t length = (size_t)(block->starts[count + 1] - line);
        if (UNLIKELY(length > (long_lines ? 64 : 32)))
            break;

        const half_line front = look_at(line),
                        back = long_lines ? look_at(line + 32) : (half_line){0};
        const uint64_t within = _bzhi_u64(UINT64_MAX, (unsigned)length);
        uint64_t hash = (front.marks & (within << 32 | (uint32_t)within)) + length;
        if (long_lines)
            hash += (back.marks & (within >> 32) * 0x100000001) * 0xC2B2AE3D27D4EB4F;
        const size_t slot = (hash ^ hash >> 29) * 0x9E3779B97F4A7C15 >> (64 - SHAPE_SLOT_BITS);
        const line_shape *const shape = &table->shapes[table->slots[slot]];
        uint64_t same = mask_equal(front.text, load_vector(shape->text));
        if (long_lines)
            same |= mask_equal(back.text, load_vector(shape->text + 32)) << 32;
        if (UNLIKELY(within & ~same)) {
            *slot_of_unknown = slot;
            unknown_length = length;
            break;
        }
        block->shapes[count] = shape;
    }
    block->count = count;
    return unknown_length;
}

/* Fills a block from `line`, as far as the lines have shapes. */
WITH_AVX2 __attribute__((noinline)) static void match_lines(line_block *block, const char *line,
                                                            const char *end,
                                                            const spl_line_format *format,
                                                            shape_table *table, size_t value_lanes)
{
    const size_t lines = find_lines(line, end, block->starts);
    size_t slot = 0, length;

    if (table->count > MOST_SHAPES - BLOCK_LINES) /* Not later, when the block points into it. */
        forget_shapes(table);
    block->count = 0;
    while ((length = table->long_lines ? match_known(block, lines, table, true, &slot)
                                       : match_known(block, lines, table, false, &slot)) > 0 &&
           learn_shape(block->starts[block->count], length, format, value_lanes,
                       &table->shapes[table->count]))
        table->slots[slot] = (uint16_t)table->count++;
}

WITH_AVX2 SPECIALISED long long load_run(const char *line, const line_shape *shape, size_t lane,
                                         size_t lanes)
{
    return lane < lanes ? (long long)load_bytes(line + shape->starts[lane], 8) : 0;
}

/* Shifts four runs of digits to the ends of their lanes, then joins pairs, fours and eights. */
WITH_AVX2 SPECIALISED void convert_lanes(const char *line, const line_shape *shape, size_t first,
                                         size_t lanes, uint64_t *numbers)
{
    const __m256i runs = _mm256_set_epi64x(
        load_run(line, shape, first + 3, lanes), load_run(line, shape, first + 2, lanes),
        load_run(line, shape, first + 1, lanes), load_run(line, shape, first, lanes));
    const __m256i shifts =
        _mm256_cvtepu8_epi64(_mm_cvtsi32_si128((int)load_bytes(shape->shifts + first, 4)));
    const __m256i digits = _mm256_and_si256(_mm256_sllv_epi64(runs, shifts), _mm256_set1_epi8(15));
    const __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    const __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
    const __m256i eights = _mm256_add_epi64(_mm256_mul_epu32(fours, _mm256_set1_epi64x(10000)),
                                            _mm256_srli_epi64(fours, 32));

    _mm256_storeu_si256((void *)(numbers + first), eights);
}

WITH_AVX2 SPECIALISED bool store_number(const uint64_t *lanes, size_t count, number_shape shape,
                                        spl_type type, char *to)
{
    if (count == INTEGER_LANES)
        return store_signed(type, to, lanes[0], shape.negative);

    uint64_t digits = lanes[0], decimals = shape.decimals;
    int exponent = -shape.decimals;
    double value;

    if (UNLIKELY(digits >= exact_limit(type)))
        return false;
    if (count == SHORT_LANES) {
        digits = digits * small_power_of_ten(decimals) + lanes[1];
    } else {
        if (UNLIKELY(digits >= shape.whole_limit || lanes[1] >= 1000))
            return false;
        digits = digits * small_power_of_ten(smaller(decimals, 19)) +
                 (lanes[1] * 100000000 + lanes[2]) * 100000000 + lanes[3];
        exponent += (int)lanes[4] * (1 - 2 * shape.negative_exponent);
    }
    return make_double(digits, exponent, shape.negative, &value) &&
           store_rounded_again(type, to, value);
}

WITH_AVX2 SPECIALISED const char *scan_shapes(const char *line, const char *end,
                                              const spl_line_format *format, spl_parsed *parsed,
                                              shape_table *table, size_t rank, spl_type type,
                                              size_t value_lanes)
{
    const size_t capacity = parsed->capacity, size = value_size(type);
    const size_t parts = type == SPL_PATTERN ? 0
                         : is_complex(type)  ? 2
                                             : 1,
                 lanes = rank + parts * value_lanes;
    const uint64_t base = format->base, *const restrict sizes = format->sizes;
    uint64_t *const restrict coordinates = parsed->coordinates;
    char *const restrict values = parsed->values;
    size_t entry = parsed->entries;

    while (line < end) {
        uint64_t numbers[BLOCK_LINES][SHAPE_LANES];
        line_block block;

        match_lines(&block, line, end, format, table, value_lanes);
        const size_t count = smaller(block.count, capacity - entry);
        for (size_t at = 0; at < count; at++)
#pragma GCC unroll 4
            for (size_t first = 0; first < lanes; first += 4)
                convert_lanes(block.starts[at], block.shapes[at], first, lanes, numbers[at]);

        for (size_t at = 0; at < count; at++, entry++) {
            bool fits = true;
#pragma GCC unroll 5
            for (size_t dimension = 0; dimension < rank; dimension++) {
                fits &= numbers[at][dimension] - base < sizes[dimension];
                coordinates[dimension * capacity + entry] = numbers[at][dimension] - base;
            }
            for (size_t part = 0; part < parts; part++)
                fits = fits && store_number(numbers[at] + rank + part * value_lanes, value_lanes,
                                            block.shapes[at]->parts[part], part_type(type),
                                            values + entry * size + part * size / 2);
            if (UNLIKELY(!fits)) {
                line = block.starts[at];
                goto done;
            }
        }
        line = block.starts[count];
        if (count < BLOCK_LINES)
            break;
    }
done:
    count_lines(parsed, entry);
    return line;
}

WITH_AVX2 SPECIALISED const char *scan_by_rank(const char *line, const char *end,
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

WITH_AVX2 static const char *scan_by_type(const char *line, const char *end,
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
             learn_shape(line, 0, format, LONG_LANES, &unused) &&
             !learn_shape(line, 0, format, SHORT_LANES, &unused))
        table->long_values = true;
    else
        return false;
    forget_shapes(table);
    return true;
}

const char *spl_scan_shapes(const char *line, const char *end, const spl_line_format *format,
                            spl_parsed *parsed, shape_table *table)
{
    if (!has_avx2() || (format->whole && !is_integer(format->type)))
        return line;
    if (table->count == 0)
        forget_shapes(table);
    do
        line = scan_by_type(line, end, format, parsed, table);
    while (line < end && widen_table(table, line, format));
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
