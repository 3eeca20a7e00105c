/* What the steps of the vector parser share. parse_shapes.c says how it works. */
#pragma once

#include "parse.h"
#include "vectors.h"

/* Lanes per number: an integer has one, a short decimal a second for its fraction, and a long one
 * three for its fraction and one for its exponent. */
enum { INTEGER_LANES = 1, SHORT_LANES = 2, LONG_LANES = 5 };
enum { BLOCK_LINES = 64 };
enum { SHAPE_BYTES = 64, SHAPE_LANES = 16, SHAPE_SLOT_BITS = 13, MOST_SHAPES = 512 };

/* How one real number is spelled. Its first two words are all that a long one needs. */
typedef struct {
    uint64_t whole_unit;  /* 10^decimals, for up to 19 of them. */
    uint32_t whole_limit; /* A whole part this large would make too many digits. */
    uint16_t decimals;
    int8_t exponent_sign, sign;
    int32_t scale; /* 10^decimals for up to eight of them, with the number's sign. */
} number_shape;

/* A line with its digits taken out. Each lane is a run of up to eight of them. */
typedef struct {
    _Alignas(64) char text[SHAPE_BYTES]; /* With '0' for every digit. */
    uint8_t leeway[SHAPE_BYTES];         /* How far above that each byte of a line may be. */
    uint8_t starts[SHAPE_LANES];
    number_shape parts[2];
    uint64_t lifts[SHAPE_LANES];    /* Each moves a run to the end of a word, by multiplying. */
    uint8_t places[SHAPE_LANES][8]; /* Of each run's digits. The newline's gives a leading 0. */
    digit_picks picks;
} line_shape;

typedef struct {
    bool long_lines, long_values;
    bool long_fields; /* Some shape has no picks. */
    bool has_avx512;
    bool may_have_skeleton; /* Until a try at one ends early. */
    bool gave_up;           /* The lines come in too many shapes. */
    size_t matched;         /* Lines, since it was last empty. */
    size_t count;           /* At 0, the slots mean nothing. */
    uint16_t slots[1 << SHAPE_SLOT_BITS];
    uint16_t older[MOST_SHAPES]; /* The shape that had each one's slot before, or 0. */
    line_shape shapes[MOST_SHAPES];
} shape_table;

/* Consecutive lines and their shapes. The work on them is cut into short loops, because the
 * processor overlaps many more turns of those than of one long one. */
typedef struct {
    size_t count;
    const char *starts[BLOCK_LINES + 1 + 72]; /* With room for what find_lines overshoots. */
    const line_shape *shapes[BLOCK_LINES];
} line_block;

/* The numbers of a block, a row per lane, so that each step below is a loop that vectorises. */
typedef struct {
    uint64_t runs[SHAPE_LANES][BLOCK_LINES];
    uint32_t numbers[SHAPE_LANES][BLOCK_LINES];
    int32_t scales[BLOCK_LINES]; /* Of each line's first value. */
    bool is_picked;              /* A value's first lane has all of its digits. */
    bool has_avx512;             /* Which takes only whole blocks. */
} block_numbers;

/* Long numbers, each as its digits times a signed power of ten in two parts. */
typedef struct {
    uint64_t digits[BLOCK_LINES], signs[BLOCK_LINES];
    double coarse[BLOCK_LINES], fine[BLOCK_LINES];
} long_numbers;

/* The leading product is exact, and the sum of the others is out by less than 2^-75 of it. So where
 * more than that, either way, leaves the rounded sum the same, that is the nearest double.
 * Elsewhere it gives NaN, and then returns false. */
SPECIALISED bool round_long_numbers(const long_numbers *read, size_t count, double *restrict reals)
{
    uint64_t any_unsure = 0;

    for (size_t at = 0; at < count; at++) {
        const double high = small_as_double(read->digits[at] >> 32) * 0x1p32,
                     low = small_as_double(read->digits[at] & UINT32_MAX);
        const double head = leading_half(high + low), tail = high - head + low;
        const double most = head * read->coarse[at], doubt = most * 0x1p-72;
        const double rest = tail * read->coarse[at] + (high + low) * read->fine[at];
        const double above = most + (rest + doubt), below = most + (rest - doubt);
        const uint64_t unsure = above == below ? 0 : UINT64_MAX;

        reals[at] = double_from(bits_of(above) | read->signs[at] >> 63 << 63 | unsure);
        any_unsure |= unsure;
    }
    return !any_unsure;
}

const char *spl_scan_shapes(const char *line, const char *end, const spl_line_format *format,
                            spl_parsed *parsed, shape_table *table);

#ifdef HAS_VECTOR_CODE
/* Hashes where the digits are, and the minus signs, since nothing else tells 1e-5 from 1e+5. */
WITH_VECTORS SPECIALISED size_t slot_of(const char *line, const char *next, uint64_t digits,
                                        uint64_t signs)
{
    const uint64_t beyond = (uint64_t)(line - next) & 63;

    return hash_of(beyond, (digits ^ signs << 1) << beyond) & low_bits(SHAPE_SLOT_BITS);
}

/* ---- shape_learning.c ---- */

bool spl_learn_shape(const char *line, size_t length, const spl_line_format *format,
                     size_t value_lanes, line_shape *shape);

/* Notes where each field's digits are, those after a point too. Fails if any has over eight. */
bool spl_learn_picks(line_shape *shape, size_t rank, size_t lanes);
#endif

/* ---- shapes_avx512.c ---- */

size_t spl_find_lines_avx512(const char *text, const char *end, const char **starts);

/* Guesses the shapes of lines from `at` on, and returns the first that its guess does not fit. */
size_t spl_guess_shapes_avx512(line_block *block, size_t at, size_t lines,
                               const shape_table *table);

/* These two take a whole block. */
void spl_read_lanes_avx512(const line_block *block, size_t lanes, block_numbers *out);
bool spl_convert_long_reals_avx512(const line_block *block, const uint32_t *lanes, size_t part,
                                   double *reals);
