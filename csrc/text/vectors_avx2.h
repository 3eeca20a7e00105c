/* The operations of vectors.h, for x86-64. */
#pragma once

#include <immintrin.h>

#include "internal.h"

WITH_AVX2 SPECIALISED __m256i load_vector(const void *from)
{
    return _mm256_loadu_si256(from);
}

WITH_AVX2 SPECIALISED uint64_t mask_equal(__m256i a, __m256i b)
{
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b));
}

WITH_AVX2 SPECIALISED uint64_t mask_digits(__m256i bytes)
{
    const __m256i lifted = _mm256_add_epi8(bytes, _mm256_set1_epi8(INT8_MAX - '9'));
    return (uint32_t)_mm256_movemask_epi8(
        _mm256_cmpgt_epi8(lifted, _mm256_set1_epi8(INT8_MAX - 10)));
}

WITH_AVX2 SPECIALISED uint64_t mark_byte(const char *text, char byte, bool wide)
{
    const __m256i wanted = _mm256_set1_epi8(byte);
    const uint64_t front = mask_equal(load_vector(text), wanted);

    return wide ? front | mask_equal(load_vector(text + 32), wanted) << 32 : front;
}

WITH_AVX2 SPECIALISED uint64_t mark_digits(const char *text, bool wide)
{
    const uint64_t front = mask_digits(load_vector(text));

    return wide ? front | mask_digits(load_vector(text + 32)) << 32 : front;
}

WITH_AVX2 SPECIALISED uint64_t trailing_zeros(uint64_t word)
{
    return _tzcnt_u64(word);
}

WITH_AVX2 SPECIALISED uint64_t hash_of(uint64_t small, uint64_t marks)
{
    return _mm_crc32_u64(small, marks);
}

WITH_AVX2 SPECIALISED bool is_within(const char *text, const char *least, const uint8_t *leeway,
                                     bool wide)
{
    __m256i excess = _mm256_setzero_si256();

    for (size_t at = 0; at < (wide ? 64 : 32); at += 32) {
        const __m256i above = _mm256_sub_epi8(load_vector(text + at), load_vector(least + at));
        excess = _mm256_or_si256(excess, _mm256_subs_epu8(above, load_vector(leeway + at)));
    }
    return _mm256_testz_si256(excess, excess);
}

WITH_AVX2 SPECIALISED __m256i join_fours(__m256i runs)
{
    const __m256i digits = _mm256_and_si256(runs, _mm256_set1_epi8(15));
    const __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    return _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
}

/* Joins digits into pairs, fours and eights. Each half has two of `a`, then two of `b`. */
WITH_AVX2 SPECIALISED __m256i join_eights(__m256i a, __m256i b)
{
    const __m256i fours = _mm256_packus_epi32(join_fours(a), join_fours(b));
    return _mm256_madd_epi16(fours, _mm256_set1_epi32(1 << 16 | 10000));
}

WITH_AVX2 SPECIALISED void convert_eight_runs(const uint64_t *runs, uint32_t *numbers)
{
    const __m256i eights = join_eights(load_vector(runs), load_vector(runs + 4));

    _mm256_storeu_si256((void *)numbers, _mm256_permute4x64_epi64(eights, 0xD8));
}

/* A shuffle reaches 16 bytes, so each half of the line has its own. */
static inline digit_picks picks_for(const uint8_t *places)
{
    digit_picks picks;

    for (size_t at = 0; at < PICKED_BYTES; at++) {
        picks.front[at] = places[at] < 16 ? places[at] : UINT8_MAX;
        picks.back[at] = (uint8_t)(places[at] - 16);
    }
    return picks;
}

WITH_AVX2 SPECIALISED __m256i pick_digits(const char *line, const digit_picks *picks)
{
    const __m256i front = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)line));
    const __m256i back = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(line + 16)));

    return _mm256_or_si256(_mm256_shuffle_epi8(front, load_vector(picks->front)),
                           _mm256_shuffle_epi8(back, load_vector(picks->back)));
}

WITH_AVX2 SPECIALISED void pick_from_four_lines(const char *const *lines,
                                                const digit_picks *const *picks, uint32_t *rows,
                                                size_t stride)
{
    const __m256 first = _mm256_castsi256_ps(
        join_eights(pick_digits(lines[0], picks[0]), pick_digits(lines[1], picks[1])));
    const __m256 second = _mm256_castsi256_ps(
        join_eights(pick_digits(lines[2], picks[2]), pick_digits(lines[3], picks[3])));

    _mm256_storeu2_m128i((void *)(rows + 2 * stride), (void *)rows,
                         _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0x88)));
    _mm256_storeu2_m128i((void *)(rows + 3 * stride), (void *)(rows + stride),
                         _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0xDD)));
}

/* The steps of eight_digits, on four numbers at once. */
WITH_AVX2 static inline __m256i four_times_eight_digits(__m256i values)
{
    const __m256i upper =
        _mm256_srli_epi64(_mm256_mul_epu32(values, _mm256_set1_epi64x(0xD1B71759)), 45);
    const __m256i lower =
        _mm256_sub_epi64(values, _mm256_mul_epu32(upper, _mm256_set1_epi64x(10000)));
    const __m256i fours = _mm256_or_si256(upper, _mm256_slli_epi64(lower, 32));
    const __m256i hundreds =
        _mm256_srli_epi16(_mm256_mulhi_epu16(fours, _mm256_set1_epi16(5243)), 3);
    const __m256i rest =
        _mm256_sub_epi16(fours, _mm256_mullo_epi16(hundreds, _mm256_set1_epi16(100)));
    const __m256i twos = _mm256_or_si256(hundreds, _mm256_slli_epi32(rest, 16));
    const __m256i tens = _mm256_mulhi_epu16(twos, _mm256_set1_epi16(6554));
    const __m256i ones = _mm256_sub_epi16(twos, _mm256_mullo_epi16(tens, _mm256_set1_epi16(10)));
    return _mm256_or_si256(tens, _mm256_slli_epi16(ones, 8));
}

WITH_AVX2 SPECIALISED void spread_digits(uint64_t *numbers, size_t count)
{
    for (size_t at = 0; at < count; at += 4)
        _mm256_storeu_si256((void *)(numbers + at),
                            four_times_eight_digits(load_vector(numbers + at)));
}

WITH_AVX2 SPECIALISED bool spell_numbers(const char *items, size_t bytes, size_t count,
                                         uint64_t base, uint64_t *texts, uint64_t *lengths)
{
    const __m256i zero = _mm256_setzero_si256(), ones = _mm256_set1_epi8(1);
    __m256i too_large = zero;

    for (size_t at = 0; at < count; at += 4) {
        const void *const four = items + at * bytes;
        const __m256i loaded =
            bytes == 8 ? _mm256_loadu_si256(four) : _mm256_cvtepu32_epi64(_mm_loadu_si128(four));
        const __m256i values = _mm256_add_epi64(loaded, _mm256_set1_epi64x((long long)base));
        const __m256i digits = four_times_eight_digits(values);
        /* Subtracting 1 sets all bits of the leading zeros' bytes. The last digit always stays. */
        const __m256i marked = _mm256_or_si256(digits, _mm256_set1_epi64x((long long)1 << 56));
        const __m256i borrowed = _mm256_add_epi64(marked, _mm256_set1_epi64x(-1));
        const __m256i zeros =
            _mm256_sad_epu8(_mm256_and_si256(_mm256_cmpgt_epi8(zero, borrowed), ones), zero);
        /* A digit's character is a space's with these bits, and the shift brings in plain spaces.
         */
        const __m256i marks = _mm256_srlv_epi64(
            _mm256_or_si256(digits, _mm256_set1_epi8('0' - ' ')), _mm256_slli_epi64(zeros, 3));

        _mm256_storeu_si256((void *)(texts + at), _mm256_or_si256(marks, _mm256_set1_epi8(' ')));
        _mm256_storeu_si256((void *)(lengths + at), _mm256_sub_epi64(_mm256_set1_epi64x(9), zeros));
        too_large = _mm256_or_si256(
            too_large,
            _mm256_or_si256(values, _mm256_sub_epi64(_mm256_set1_epi64x(99999999), values)));
    }
    return _mm256_movemask_pd(_mm256_castsi256_pd(too_large)) == 0;
}
