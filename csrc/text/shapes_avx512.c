/* The steps of parse_shapes.c that take far fewer instructions when a vector holds a whole line. */
#include "shapes.h"

#if MAY_HAVE_AVX512
#include "vectors_avx512.h"

WITH_AVX512 size_t spl_find_lines_avx512(const char *text, const char *end, const char **starts)
{
    const __m512i afters = _mm512_add_epi8(byte_places(), _mm512_set1_epi8(1));
    size_t count = 0;

    for (starts[0] = text; count < BLOCK_LINES && text < end; text += 64) {
        const __mmask64 found = _mm512_cmpeq_epi8_mask(load_line(text), _mm512_set1_epi8('\n'));
        const size_t total = count + (size_t)__builtin_popcountll(found);
        __m512i listed = _mm512_mask_compress_epi8(afters, found, afters);

        if (!found)
            break;
        fetch_ahead(text, 4096, 1);
        for (;; listed = _mm512_alignr_epi64(listed, listed, 1)) {
            const __m512i eight = _mm512_cvtepu8_epi64(_mm512_castsi512_si128(listed));
            _mm512_storeu_si512(starts + count + 1,
                                _mm512_add_epi64(eight, each_word((uintptr_t)text)));
            if (LIKELY((count += 8) >= total))
                break;
        }
        count = total;
    }
    return count;
}

/* These two return the slot's shape, or NULL if the line does not fit it. */
WITH_AVX512 SPECIALISED const line_shape *guess_long(const char *line, const char *next,
                                                     const shape_table *table)
{
    const __m512i text = load_line(line);
    const uint64_t digits =
        _mm512_cmple_epu8_mask(_mm512_sub_epi8(text, _mm512_set1_epi8('0')), _mm512_set1_epi8(9));
    const uint64_t signs = _mm512_cmpeq_epi8_mask(text, _mm512_set1_epi8('-'));
    const line_shape *const shape =
        &table->shapes[table->slots[slot_of(line, next, digits, signs)]];
    const __m512i above = _mm512_sub_epi8(text, load_line(shape->text));

    return _mm512_cmpgt_epu8_mask(above, load_line(shape->leeway)) ? NULL : shape;
}

WITH_AVX512 SPECIALISED const line_shape *guess_short(const char *line, const char *next,
                                                      const shape_table *table)
{
    const __m256i text = load_vector(line);
    const uint64_t digits = mask_digits(text), signs = mask_equal(text, _mm256_set1_epi8('-'));
    const line_shape *const shape =
        &table->shapes[table->slots[slot_of(line, next, digits, signs)]];
    const __m256i above = _mm256_sub_epi8(text, load_vector(shape->text));

    return _mm256_cmpgt_epu8_mask(above, load_vector(shape->leeway)) ? NULL : shape;
}

WITH_AVX512 SPECIALISED size_t guess_shapes(line_block *restrict block, size_t at, size_t lines,
                                            const shape_table *restrict table, bool long_lines)
{
    const char *line = block->starts[at];

#pragma GCC unroll 4
    for (; at < lines; at++) {
        const char *const next = block->starts[at + 1];
        const line_shape *const shape =
            long_lines ? guess_long(line, next, table) : guess_short(line, next, table);
        if (UNLIKELY(!shape))
            break;
        block->shapes[at] = shape;
        line = next;
    }
    return at;
}

WITH_AVX512 size_t spl_guess_shapes_avx512(line_block *block, size_t at, size_t lines,
                                           const shape_table *table)
{
    return table->long_lines ? guess_shapes(block, at, lines, table, true)
                             : guess_shapes(block, at, lines, table, false);
}

/* Eight lanes of a line, each as two numbers of four digits. Less its shape, a digit is its value
 * and the newline is 0. */
WITH_AVX512 SPECIALISED __m512i pick_fours(const line_block *block, size_t at, size_t lane)
{
    const line_shape *const shape = block->shapes[at];
    const __m512i digits = _mm512_sub_epi8(load_line(block->starts[at]), load_line(shape->text));

    return join_fours_widely(_mm512_permutexvar_epi8(load_line(shape->places[lane]), digits));
}

/* Each quarter has two lanes of one line, and then the same two of the next. */
WITH_AVX512 SPECIALISED __m512 pick_eights(const line_block *block, size_t at, size_t lane)
{
    return _mm512_castsi512_ps(
        join_eights_widely(pick_fours(block, at, lane), pick_fours(block, at + 1, lane)));
}

WITH_AVX512 SPECIALISED void store_in_alternate_rows(__m512 quarters, size_t lane, size_t at,
                                                     block_numbers *out)
{
    const __m512i numbers = _mm512_castps_si512(quarters);

    _mm_storeu_si128((void *)&out->numbers[lane][at], _mm512_castsi512_si128(numbers));
    _mm_storeu_si128((void *)&out->numbers[lane + 2][at], _mm512_extracti32x4_epi32(numbers, 1));
    _mm_storeu_si128((void *)&out->numbers[lane + 4][at], _mm512_extracti32x4_epi32(numbers, 2));
    _mm_storeu_si128((void *)&out->numbers[lane + 6][at], _mm512_extracti32x4_epi32(numbers, 3));
}

WITH_AVX512 void spl_read_lanes_avx512(const line_block *restrict block, size_t lanes,
                                       block_numbers *restrict out)
{
    for (size_t lane = 0; lane < lanes; lane += 8)
        for (size_t at = 0; at < BLOCK_LINES; at += 4) {
            const __m512 first = pick_eights(block, at, lane);
            const __m512 second = pick_eights(block, at + 2, lane);

            store_in_alternate_rows(_mm512_shuffle_ps(first, second, 0x88), lane, at, out);
            store_in_alternate_rows(_mm512_shuffle_ps(first, second, 0xDD), lane + 1, at, out);
            for (size_t line = at; line < at + 4; line++)
                out->scales[line] = block->shapes[line]->parts[0].scale;
        }
}

typedef struct {
    __m512i first, second;
} word_pairs;

/* Two words from each of eight places. Gather instructions are slower on most processors. */
WITH_AVX512 SPECIALISED word_pairs load_pairs(const uintptr_t *addresses, uintptr_t offset)
{
    __m512i halves[2];

    for (size_t odd = 0; odd < 2; odd++) {
        __m512i four = _mm512_castsi128_si512(_mm_loadu_si128((void *)(addresses[odd] + offset)));
        four = _mm512_inserti32x4(four, _mm_loadu_si128((void *)(addresses[odd + 2] + offset)), 1);
        four = _mm512_inserti32x4(four, _mm_loadu_si128((void *)(addresses[odd + 4] + offset)), 2);
        four = _mm512_inserti32x4(four, _mm_loadu_si128((void *)(addresses[odd + 6] + offset)), 3);
        halves[odd] = four;
    }
    return (word_pairs){_mm512_unpacklo_epi64(halves[0], halves[1]),
                        _mm512_unpackhi_epi64(halves[0], halves[1])};
}

WITH_AVX512 SPECIALISED __m512i load_lane(const uint32_t *lanes, size_t lane)
{
    return _mm512_cvtepu32_epi64(load_vector(lanes + lane * BLOCK_LINES));
}

/* Stores the digits and signs of eight numbers, and returns where in the table their powers are. */
WITH_AVX512 SPECIALISED __m512i join_lanes(const uint32_t *lanes, word_pairs shapes,
                                           uint64_t *digits, uint64_t *signs)
{
    const __m512i whole = load_lane(lanes, 0), top = load_lane(lanes, 1);
    const __m512i written = load_lane(lanes, 4), unit = each_word(100000000);
    const __m512i limit = shapes.second & each_word(UINT32_MAX);
    const __m512i decimals = _mm512_srli_epi64(shapes.second, 32) & each_word(UINT16_MAX);
    const __mmask8 divides = _mm512_test_epi64_mask(shapes.second, each_word((uint64_t)1 << 55));
    const __m512i exponent = _mm512_mask_sub_epi64(written, divides, each_word(0), written);
    const __m512i place = exponent - decimals + each_word(-LOWEST_SPLIT_POWER);
    const __mmask8 is_short =
        _mm512_mask_cmplt_epu64_mask(_mm512_cmplt_epu64_mask(whole, limit), top, each_word(1000));
    const __m512i upper = _mm512_add_epi64(_mm512_mul_epu32(top, unit), load_lane(lanes, 2));
    const __m512i fraction = _mm512_add_epi64(_mm512_mullo_epi64(upper, unit), load_lane(lanes, 3));

    _mm512_storeu_si512(digits,
                        _mm512_add_epi64(_mm512_mullo_epi64(whole, shapes.first), fraction));
    _mm512_storeu_si512(signs, shapes.second);
    return _mm512_mask_min_epu64(each_word(SPLIT_POWERS), is_short, place, each_word(SPLIT_POWERS));
}

WITH_AVX512 bool spl_convert_long_reals_avx512(const line_block *block, const uint32_t *lanes,
                                               size_t part, double *reals)
{
    _Static_assert(offsetof(number_shape, sign) == 15 && sizeof(split_double) == 16,
                   "each is loaded as a pair of words");
    const uintptr_t offset = offsetof(line_shape, parts) + part * sizeof(number_shape);
    uintptr_t places[BLOCK_LINES];
    long_numbers read;

    memcpy(places, block->shapes, sizeof places);
    for (size_t at = 0; at < BLOCK_LINES; at += 8) {
        const word_pairs shapes = load_pairs(places + at, offset);
        const __m512i found = join_lanes(lanes + at, shapes, read.digits + at, read.signs + at);
        _mm512_storeu_si512(places + at, _mm512_slli_epi64(found, 4));
    }
    for (size_t at = 0; at < BLOCK_LINES; at += 8) {
        const word_pairs powers = load_pairs(places + at, (uintptr_t)spl_split_powers);
        _mm512_storeu_si512(read.coarse + at, powers.first);
        _mm512_storeu_si512(read.fine + at, powers.second);
    }
    return round_long_numbers(&read, BLOCK_LINES, reals);
}

#endif
