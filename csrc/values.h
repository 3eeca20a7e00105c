/* What the bytes of each value type mean. */
#pragma once

#include <math.h>

#include "internal.h"

/* Any value, exactly: integers never pass through a double. */
typedef struct {
    bool is_integer;
    int128 whole;
    double real, imaginary;
} number;

/* An IEEE 754 binary format. */
typedef struct {
    int fraction_bits, exponent_bits;
} float_format;

static inline size_t value_size(spl_type type)
{
    static const uint8_t sizes[] = {8, 4, 2, 2, 8, 4, 2, 1, 8, 4, 2, 1, 1, 16, 8, 0};
    return sizes[type];
}

static inline bool is_integer(spl_type type)
{
    return (type >= SPL_I64 && type <= SPL_BOOL) || type == SPL_PATTERN;
}

static inline bool is_signed_integer(spl_type type)
{
    return type >= SPL_I64 && type <= SPL_I8;
}

static inline bool is_complex(spl_type type)
{
    return type == SPL_C128 || type == SPL_C64;
}

/* The type of a complex value's two parts; any other type is its own. */
static inline spl_type part_type(spl_type type)
{
    return type == SPL_C128 ? SPL_F64 : type == SPL_C64 ? SPL_F32 : type;
}

/* Numbers in one value. */
static inline size_t part_count(spl_type type)
{
    return type == SPL_PATTERN ? 0 : is_complex(type) ? 2 : 1;
}

static inline float_format format_of(spl_type type)
{
    static const float_format formats[] = {{52, 11}, {23, 8}, {10, 5}, {7, 8}};
    return formats[type];
}

static inline uint64_t bits_of(double value)
{
    return load_bytes(&value, 8);
}

static inline double double_from(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, 8);
    return value;
}

/* -0.0 is a zero: multiplying by a mask, as pruning does, leaves plenty of them. */
SPECIALISED bool is_zero(spl_type type, const void *value)
{
    switch (type) {
    case SPL_PATTERN: return false;
    case SPL_F64: return load_bytes(value, 8) << 1 == 0;
    case SPL_F32: return load_bytes(value, 4) << 33 == 0;
    case SPL_F16:
    case SPL_BF16: return load_bytes(value, 2) << 49 == 0;
    case SPL_C128: return (load_bytes(value, 8) | load_bytes((const char *)value + 8, 8)) << 1 == 0;
    case SPL_C64: return (load_bytes(value, 8) & 0x7FFFFFFF7FFFFFFF) == 0;
    default: return load_bytes(value, value_size(type)) == 0;
    }
}

static inline bool fits_integer(spl_type type, int128 whole)
{
    const int128 limit = type == SPL_BOOL ? 2 : (int128)1 << (8 * value_size(type));
    return is_signed_integer(type) ? whole >= -limit / 2 && whole < limit / 2
                                   : whole >= 0 && whole < limit;
}

double spl_load_float(spl_type type, const void *from);

/* Rounds to a float type, ties to even. `residual` is the sign of what rounding to `value` already
 * took off its magnitude, which settles a tie that only the first rounding made. */
spl_status spl_store_float(spl_type type, void *to, double value, int residual);

number spl_load_number(spl_type type, const void *from);

/* Refuses to overflow, or to lose a fraction or an imaginary part. Counts a rounded integer. */
spl_status spl_store_number(spl_type type, void *to, number value, uint64_t *rounded);

static inline number mirrored(number value, spl_mirror mirror)
{
    if (mirror == SPL_NEGATED)
        return (number){value.is_integer, -value.whole, -value.real, -value.imaginary};
    if (mirror == SPL_CONJUGATED)
        value.imaginary = -value.imaginary;
    return value;
}

static inline bool is_nan(number value)
{
    return isnan(value.real) || isnan(value.imaginary);
}

/* For two real values of one type. */
static inline bool is_less(number a, number b)
{
    return a.is_integer ? a.whole < b.whole : a.real < b.real;
}

/* Equality as mathematics, across types, except that NaN equals NaN. */
bool spl_numbers_equal(number a, number b);
