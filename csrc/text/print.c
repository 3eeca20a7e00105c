/* Entries as lines of text. */
#include "number_print.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { LINES = TEXT_BLOCK / 2 }; /* A complex value has two numbers. */

/* A column of short indices, each as its characters in a word and the length of those. */
typedef struct {
    uint64_t characters[LINES];
    uint64_t lengths[LINES];
} spelled_column;

#ifdef __x86_64__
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

/* Spells LINES indices, unless one of them has more than eight digits. */
WITH_AVX2 SPECIALISED bool spell_items(const char *coordinates, size_t bytes, uint64_t base,
                                       spelled_column *out)
{
    const __m256i zero = _mm256_setzero_si256(), ones = _mm256_set1_epi8(1);
    __m256i too_large = zero;

    for (size_t at = 0; at < LINES; at += 4) {
        const void *const four = coordinates + at * bytes;
        const __m256i loaded =
            bytes == 8 ? _mm256_loadu_si256(four) : _mm256_cvtepu32_epi64(_mm_loadu_si128(four));
        const __m256i values = _mm256_add_epi64(loaded, _mm256_set1_epi64x((long long)base));
        const __m256i digits = four_times_eight_digits(values);
        /* Subtracting 1 sets all bits of the leading zeros' bytes. The last digit always stays. */
        const __m256i marked = _mm256_or_si256(digits, _mm256_set1_epi64x((long long)1 << 56));
        const __m256i borrowed = _mm256_add_epi64(marked, _mm256_set1_epi64x(-1));
        const __m256i zeros =
            _mm256_sad_epu8(_mm256_and_si256(_mm256_cmpgt_epi8(zero, borrowed), ones), zero);
        const __m256i characters = _mm256_or_si256(digits, _mm256_set1_epi8('0'));

        _mm256_storeu_si256((void *)(out->characters + at),
                            _mm256_srlv_epi64(characters, _mm256_slli_epi64(zeros, 3)));
        _mm256_storeu_si256((void *)(out->lengths + at),
                            _mm256_sub_epi64(_mm256_set1_epi64x(8), zeros));
        too_large = _mm256_or_si256(
            too_large,
            _mm256_or_si256(values, _mm256_sub_epi64(_mm256_set1_epi64x(99999999), values)));
    }
    return _mm256_movemask_pd(_mm256_castsi256_pd(too_large)) == 0;
}

WITH_AVX2 static bool spell_column(spl_indices column, size_t first, uint64_t base,
                                   spelled_column *out)
{
    const char *const items = (const char *)column.data + first * column.bytes;
    uint64_t widened[LINES];

    if (column.bytes >= 4)
        return column.bytes == 4 ? spell_items(items, 4, base, out)
                                 : spell_items(items, 8, base, out);
    for (size_t at = 0; at < LINES; at++)
        widened[at] = index_load(column, first + at);
    return spell_items((const char *)widened, 8, base, out);
}
#endif

/* Spells the indices of LINES entries from `first` with vector code, where that applies. */
static bool spell_columns(const spl_batch *batch, size_t first, uint64_t base, spelled_column *out)
{
#ifdef __x86_64__
    if (!has_avx2() || batch->count - first < LINES)
        return false;
    for (size_t dimension = 0; dimension < batch->rank; dimension++)
        if (!spell_column(batch->columns[dimension], first, base, &out[dimension]))
            return false;
    return true;
#else
    (void)batch, (void)first, (void)base, (void)out;
    return false;
#endif
}

SPECIALISED char *print_lines(const spl_batch *batch, size_t rank, spl_type value_type,
                              uint64_t base, char *restrict end)
{
    const spl_type type = part_type(value_type);
    const size_t size = value_size(type), parts = part_count(value_type);
    spelled_column spelled[SPL_MAX_RANK];
    float_memo memo = {0};
    float_texts floats;

    for (size_t first = 0; first < batch->count; first += LINES) {
        const size_t count = smaller(LINES, batch->count - first);
        const char *const values = (const char *)batch->values + first * parts * size;
        const bool is_spelled = spell_columns(batch, first, base, spelled);

        if (!is_integer(type))
            spl_print_floats(values, type, count * parts, &memo, &floats);
        for (size_t at = 0; at < count; at++) {
            for (size_t dimension = 0; dimension < rank; dimension++) {
                if (LIKELY(is_spelled)) {
                    memcpy(end, &spelled[dimension].characters[at], 8);
                    end += spelled[dimension].lengths[at];
                } else {
                    end = print_unsigned(end,
                                         index_load(batch->columns[dimension], first + at) + base);
                }
                *end++ = ' ';
            }
            for (size_t part = at * parts; part < (at + 1) * parts; part++) {
                if (is_integer(type)) {
                    end = print_real(end, type, values + part * size);
                } else {
                    memcpy(end, floats.texts[part], FLOAT_CHARS);
                    end += floats.lengths[part];
                }
                *end++ = ' ';
            }
            end -= rank + parts > 0;
            *end++ = '\n';
        }
    }
    return end;
}

SPECIALISED char *print_by_rank(const spl_batch *batch, spl_type type, uint64_t base, char *text)
{
    switch (batch->rank) {
    case 2: return print_lines(batch, 2, type, base, text);
    case 3: return print_lines(batch, 3, type, base, text);
    default: return print_lines(batch, batch->rank, type, base, text);
    }
}

size_t spl_print_entries(const spl_batch *batch, uint64_t base, char *text)
{
    switch (batch->type) {
    case SPL_F64: return (size_t)(print_by_rank(batch, SPL_F64, base, text) - text);
    case SPL_I64: return (size_t)(print_by_rank(batch, SPL_I64, base, text) - text);
    case SPL_PATTERN: return (size_t)(print_by_rank(batch, SPL_PATTERN, base, text) - text);
    default: return (size_t)(print_lines(batch, batch->rank, batch->type, base, text) - text);
    }
}
