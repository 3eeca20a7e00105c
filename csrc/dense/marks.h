/* Which of 64 values are not zero, as the bits of a word. Every dense kernel is built on that. */
#pragma once

#include "values.h"

enum { MARKS = 64 };

/* The bits of a word of values that are not signs of floats. */
static inline uint64_t magnitude_bits(spl_type type)
{
    switch (part_type(type)) {
    case SPL_F64: return 0x7FFFFFFFFFFFFFFF;
    case SPL_F32: return 0x7FFFFFFF7FFFFFFF;
    case SPL_F16:
    case SPL_BF16: return 0x7FFF7FFF7FFF7FFF;
    default: return UINT64_MAX;
    }
}

static inline uint64_t mark_one_by_one(const char *values, size_t count, size_t size,
                                       uint64_t magnitude)
{
    uint64_t marks = 0;

    for (size_t at = 0; at < count; at++, values += size) {
        const uint64_t bits = load_bytes(values, size) | (size > 8 ? load_bytes(values + 8, 8) : 0);
        marks |= (uint64_t)((bits & magnitude) != 0) << at;
    }
    return marks;
}

#if defined(__x86_64__)
#include <immintrin.h>

/* A lane of ones for each value that is zero. The widest take two vectors to fill one. */
WITH_AVX2 SPECIALISED __m256i zero_lanes(const char *values, size_t size, uint64_t magnitude)
{
    const __m256i zero = _mm256_setzero_si256();
    __m256i bits = _mm256_loadu_si256((const void *)values);

    if (size == 16) {
        const __m256i more = _mm256_loadu_si256((const void *)(values + 32));
        bits = _mm256_permute4x64_epi64(
            _mm256_unpacklo_epi64(bits, more) | _mm256_unpackhi_epi64(bits, more), 0xD8);
    }
    bits &= _mm256_set1_epi64x((long long)magnitude);
    return size == 1   ? _mm256_cmpeq_epi8(bits, zero)
           : size == 2 ? _mm256_cmpeq_epi16(bits, zero)
           : size == 4 ? _mm256_cmpeq_epi32(bits, zero)
                       : _mm256_cmpeq_epi64(bits, zero);
}

WITH_AVX2 SPECIALISED uint32_t mark_32_zeros(const char *values, size_t size, uint64_t magnitude)
{
    __m256i lanes = zero_lanes(values, size, magnitude);

    if (size >= 8) {
        uint32_t marks = 0;
#pragma GCC unroll 8
        for (size_t at = 0; at < 32; at += 4)
            marks |= (uint32_t)_mm256_movemask_pd(
                         _mm256_castsi256_pd(zero_lanes(values + at * size, size, magnitude)))
                     << at;
        return marks;
    }
    if (size == 2) {
        lanes = _mm256_packs_epi16(lanes, zero_lanes(values + 32, 2, magnitude));
        lanes = _mm256_permute4x64_epi64(lanes, 0xD8);
    } else if (size == 4) {
        lanes = _mm256_packs_epi16(_mm256_packs_epi32(lanes, zero_lanes(values + 32, 4, magnitude)),
                                   _mm256_packs_epi32(zero_lanes(values + 64, 4, magnitude),
                                                      zero_lanes(values + 96, 4, magnitude)));
        lanes = _mm256_permutevar8x32_epi32(lanes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    }
    return (uint32_t)_mm256_movemask_epi8(lanes);
}

WITH_AVX2 static inline uint64_t mark_at_once(const char *values, size_t size, uint64_t magnitude)
{
    return ~(mark_32_zeros(values, size, magnitude) |
             (uint64_t)mark_32_zeros(values + 32 * size, size, magnitude) << 32);
}

#elif defined(HAS_VECTOR_CODE)
#include "neon.h"

/* The greatest magnitude byte in each run of 2, 4 or 8 bytes. */
SPECIALISED uint8x16_t fold_twos(const char *values, uint8x16_t kept)
{
    return vpmaxq_u8(load_16(values) & kept, load_16(values + 16) & kept);
}

SPECIALISED uint8x16_t fold_fours(const char *values, uint8x16_t kept)
{
    return vpmaxq_u8(fold_twos(values, kept), fold_twos(values + 32, kept));
}

SPECIALISED uint8x16_t fold_eights(const char *values, uint8x16_t kept)
{
    return vpmaxq_u8(fold_fours(values, kept), fold_fours(values + 64, kept));
}

/* A lane of ones for each of 16 values that is not zero. */
SPECIALISED uint8x16_t nonzero_lanes(const char *values, size_t size, uint64_t magnitude)
{
    const uint8x16_t kept = vreinterpretq_u8_u64(vdupq_n_u64(magnitude));
    const uint8x16_t bytes =
        size == 1   ? load_16(values)
        : size == 2 ? fold_twos(values, kept)
        : size == 4 ? fold_fours(values, kept)
        : size == 8 ? fold_eights(values, kept)
                    : vpmaxq_u8(fold_eights(values, kept), fold_eights(values + 128, kept));

    return vtstq_u8(bytes, bytes);
}

SPECIALISED uint64_t mark_at_once(const char *values, size_t size, uint64_t magnitude)
{
    return bits_of_lanes(nonzero_lanes(values, size, magnitude),
                         nonzero_lanes(values + 16 * size, size, magnitude),
                         nonzero_lanes(values + 32 * size, size, magnitude),
                         nonzero_lanes(values + 48 * size, size, magnitude));
}
#endif

/* How a kernel reads its cells. `size` and `vectors` are constants in each copy of it. */
typedef struct {
    const char *values;
    size_t count, size;
    uint64_t magnitude;
    bool vectors;
} scanner;

/* The marks of the 64 cells from `at`, or of as many as there are. */
SPECIALISED uint64_t marks_from(scanner scan, size_t at)
{
    const char *const values = scan.values + at * scan.size;

#ifdef HAS_VECTOR_CODE
    if (scan.vectors && LIKELY(at + MARKS <= scan.count))
        return mark_at_once(values, scan.size, scan.magnitude);
#endif
    return mark_one_by_one(values, smaller(MARKS, scan.count - at), scan.size, scan.magnitude);
}

/* The processor's own prefetching stops at the end of each page. */
SPECIALISED void prefetch_cells(scanner scan, size_t at, size_t bytes_ahead)
{
#pragma GCC unroll 16
    for (size_t line = 0; line < scan.size; line++)
        __builtin_prefetch(
            (const void *)((uintptr_t)scan.values + at * scan.size + bytes_ahead + 64 * line));
}

enum { PREFETCH_BYTES = 4096 };

/* The lowest mark, or 63 if there is none. */
static inline unsigned lowest_mark(uint64_t marks)
{
    return (unsigned)__builtin_ctzll(marks | (uint64_t)1 << 63);
}

static inline scanner scanner_of(const spl_cells *cells, size_t size, bool vectors)
{
    return (scanner){cells->values, cells->count, size, magnitude_bits(cells->type), vectors};
}

/* Defines `name(cells, task)`, which runs `body(scanner, task)` as compiled for the cells' size. */
#ifdef HAS_VECTOR_CODE
#define SCANNING(result, name, body, task_type)                                                    \
    WITH_VECTORS __attribute__((flatten)) static result name##_vectors(const spl_cells *cells,     \
                                                                       task_type task)             \
    {                                                                                              \
        switch (value_size(cells->type)) {                                                         \
        case 1: return body(scanner_of(cells, 1, true), task);                                     \
        case 2: return body(scanner_of(cells, 2, true), task);                                     \
        case 4: return body(scanner_of(cells, 4, true), task);                                     \
        case 8: return body(scanner_of(cells, 8, true), task);                                     \
        default: return body(scanner_of(cells, 16, true), task);                                   \
        }                                                                                          \
    }                                                                                              \
    static result name(const spl_cells *cells, task_type task)                                     \
    {                                                                                              \
        return has_vectors() && !cells->no_vectors                                                 \
                   ? name##_vectors(cells, task)                                                   \
                   : body(scanner_of(cells, value_size(cells->type), false), task);                \
    }
#else
#define SCANNING(result, name, body, task_type)                                                    \
    static result name(const spl_cells *cells, task_type task)                                     \
    {                                                                                              \
        return body(scanner_of(cells, value_size(cells->type), false), task);                      \
    }
#endif
