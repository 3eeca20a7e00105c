/* Loads, stores and bit tricks that every kernel uses. */
#pragma once

#include <string.h>

#include "prelude.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "sparsel needs a little-endian machine"
#endif

/* A body that is compiled again for each constant argument that it is given. */
#define SPECIALISED static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Vector code is compiled for AVX2 and chosen at run time, so one build runs on any x86-64. */
#ifdef __x86_64__
#define WITH_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt,sse4.2")))

static inline bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

/* Only from Ice Lake and Zen 4 on, which permute bytes and keep their clock up meanwhile. */
#define MAY_HAVE_AVX512 true
#define WITH_AVX512                                                                                \
    __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt,sse4.2,avx512f,avx512bw,avx512dq,avx512vl,"  \
                          "avx512vbmi,avx512vbmi2")))

static inline bool has_avx512(void)
{
    return has_avx2() && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi") &&
           __builtin_cpu_supports("avx512vbmi2");
}
#else
#define MAY_HAVE_AVX512 false
#define has_avx512() false
#endif

/* Code that is built on a folder's vector operations, which have an AVX2 and a NEON form. */
#if defined(__x86_64__)
#define HAS_VECTOR_CODE
#define WITH_VECTORS WITH_AVX2
#define has_vectors has_avx2
#elif defined(__aarch64__) && defined(__ARM_NEON)
#define HAS_VECTOR_CODE
#define WITH_VECTORS
#define has_vectors() true
#endif

/* Defines `name` as a call of `body`, which is compiled again for AVX2 with all that it calls: the
 * compiler then vectorises its loops twice as wide. Sanitizers would take minutes over the copy. */
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define WIDEST(result, keyword, name, body, parameters, arguments)                                 \
    WITH_AVX2 __attribute__((flatten)) static result name##_avx2 parameters                        \
    {                                                                                              \
        keyword body arguments;                                                                    \
    }                                                                                              \
    result name parameters                                                                         \
    {                                                                                              \
        keyword(has_avx2() ? name##_avx2 arguments : body arguments);                              \
    }
#else
#define WIDEST(result, keyword, name, body, parameters, arguments)                                 \
    result name parameters                                                                         \
    {                                                                                              \
        keyword body arguments;                                                                    \
    }
#endif
#define WIDEST_FUNCTION(result, ...) WIDEST(result, return, __VA_ARGS__)
#define WIDEST_PROCEDURE(...) WIDEST(void, , __VA_ARGS__)

__extension__ typedef unsigned __int128 uint128;
__extension__ typedef __int128 int128;

/* An item of an array that is mapped from a file, where it may lie at any offset. */
typedef uint32_t __attribute__((aligned(1), may_alias)) unaligned32;

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* A choice that would be a coin toss as a branch, which compilers make of the ?: operator. */
static inline uint64_t either(bool first, uint64_t a, uint64_t b)
{
    return b ^ ((a ^ b) & -(uint64_t)first);
}

static inline unsigned bit_length(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* Loads and stores go through memcpy, because arrays in mapped files need not be aligned. */
SPECIALISED uint64_t load_bytes(const void *from, size_t bytes)
{
    uint8_t one;
    uint16_t two;
    uint32_t four;
    uint64_t eight;

    switch (bytes) {
    case 1: memcpy(&one, from, 1); return one;
    case 2: memcpy(&two, from, 2); return two;
    case 4: memcpy(&four, from, 4); return four;
    default: memcpy(&eight, from, 8); return eight;
    }
}

SPECIALISED void store_bytes(void *to, uint64_t value, size_t bytes)
{
    switch (bytes) {
    case 1: memcpy(to, &(uint8_t){(uint8_t)value}, 1); break;
    case 2: memcpy(to, &(uint16_t){(uint16_t)value}, 2); break;
    case 4: memcpy(to, &(uint32_t){(uint32_t)value}, 4); break;
    default: memcpy(to, &value, 8); break;
    }
}

/* Copies one index or value without a library call. */
SPECIALISED void copy_item(void *to, const void *from, size_t bytes)
{
    switch (bytes) {
    case 8: memcpy(to, from, 8); break;
    case 4: memcpy(to, from, 4); break;
    case 16: memcpy(to, from, 16); break;
    case 2: memcpy(to, from, 2); break;
    case 1: memcpy(to, from, 1); break;
    default: break;
    }
}

static inline uint64_t sign_extend(uint64_t value, size_t bytes)
{
    const uint64_t sign = (uint64_t)1 << (8 * bytes - 1);
    return (value ^ sign) - sign;
}

SPECIALISED uint64_t index_load(spl_indices indices, uint64_t at)
{
    const uint64_t value =
        load_bytes((const char *)indices.data + at * indices.bytes, indices.bytes);
    return indices.is_signed ? sign_extend(value, indices.bytes) : value;
}

SPECIALISED void index_store(spl_indices indices, uint64_t at, uint64_t value)
{
    store_bytes((char *)indices.data + at * indices.bytes, value, indices.bytes);
}

/* The same unsigned array with its width as a constant, for a SPECIALISED body. */
SPECIALISED spl_indices with_width(spl_indices indices, uint32_t bytes)
{
    return (spl_indices){indices.data, bytes, false};
}

/* Parents without children end where the one before them did. */
SPECIALISED void carry_ends(spl_indices items, uint64_t count, uint64_t end)
{
    for (uint64_t at = 0; at < count; at++) {
        const uint64_t marked = index_load(items, at);
        end = marked > end ? marked : end;
        index_store(items, at, end);
    }
}

SPECIALISED void copy_record(uint64_t *to, const uint64_t *from, size_t stride)
{
    if (__builtin_constant_p(stride)) {
        memmove(to, from, stride * 8);
        return;
    }
    for (size_t word = 0; word < stride; word++)
        to[word] = from[word];
}

/* Loops that count, or deal records out by counters, take this many at a time: all their keys, then
 * their counters, then the stores. One at a time, the loads wait for the stores before them, and
 * dealing is up to twice as slow. */
enum { HANDFUL = 4 };

SPECIALISED int compare_keys(const uint64_t *a, const uint64_t *b, size_t words)
{
    for (size_t word = 0; word < words; word++)
        if (a[word] != b[word])
            return a[word] < b[word] ? -1 : 1;
    return 0;
}

/* The leading fields of a key: `word` whole words, then the bits of `mask`. */
typedef struct {
    size_t word;
    uint64_t mask;
} key_prefix;

static inline key_prefix prefix_of(const spl_keys *keys, size_t fields)
{
    if (fields == 0)
        return (key_prefix){0, 0};
    const spl_field last = keys->fields[fields - 1];
    return (key_prefix){last.word, last.shift < 64 ? UINT64_MAX << last.shift : 0};
}

SPECIALISED bool prefixes_differ(key_prefix prefix, const uint64_t *a, const uint64_t *b)
{
    uint64_t changed = (a[prefix.word] ^ b[prefix.word]) & prefix.mask;

    for (size_t word = 0; word < prefix.word; word++)
        changed |= a[word] ^ b[word];
    return changed != 0;
}

static inline uint64_t low_bits(unsigned count)
{
    return count < 64 ? ((uint64_t)1 << count) - 1 : UINT64_MAX;
}

static inline uint64_t field_of(spl_field field, const uint64_t *record)
{
    return record[field.word] >> (field.shift & 63) & field.mask;
}

/* Division by a multiplication: the estimate is at most one too low, for any numerator. */
typedef struct {
    uint64_t divisor, reciprocal;
} divider;

static inline divider divider_for(uint64_t divisor)
{
    return (divider){divisor, UINT64_MAX / divisor};
}

static inline uint64_t divide(divider by, uint64_t numerator, uint64_t *remainder)
{
    const uint64_t estimate = (uint64_t)((uint128)numerator * by.reciprocal >> 64);
    const uint64_t rest = numerator - estimate * by.divisor;
    const bool low = rest >= by.divisor;

    *remainder = low ? rest - by.divisor : rest;
    return estimate + low;
}

static inline spl_status fail_at(spl_fault *fault, spl_status status, uint64_t index)
{
    fault->index = index;
    return status;
}
