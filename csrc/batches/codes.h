/* Between values and their codes; spl_coding says what those are. */
#pragma once

#include "values.h"

enum { MOST_DECIMALS = 6 };

static inline double scale_of(uint32_t decimals)
{
    static const double scales[MOST_DECIMALS + 1] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6};
    return scales[decimals];
}

/* Both operands are exact, so the quotient is the double nearest to the decimal, whatever the
 * scale.
 */
SPECIALISED uint64_t value_of_code(int32_t code, bool is_real, double scale)
{
    return is_real ? bits_of((double)code / scale) : (uint64_t)(int64_t)code;
}

/* A record's code has the spare bits, up to 32 of them. */
static inline unsigned code_bits(const spl_keys *keys)
{
    return (unsigned)smaller(keys->spare, 32);
}

SPECIALISED int32_t code_in(uint64_t word, unsigned bits)
{
    return (int32_t)((uint32_t)word << (32 - bits)) >> (32 - bits);
}

/* Writes the values of coded records, `step` bytes apart. */
SPECIALISED void decode_records(const spl_keys *keys, const uint64_t *restrict records,
                                size_t count, size_t stride, char *restrict values, size_t step)
{
    const uint64_t *const words = records + stride - 1;
    const unsigned bits = code_bits(keys);
    const double scale = scale_of(keys->decimals);

    if (keys->type == SPL_F64)
        for (size_t at = 0; at < count; at++)
            store_bytes(values + at * step,
                        value_of_code(code_in(words[at * stride], bits), true, scale), 8);
    else
        for (size_t at = 0; at < count; at++)
            store_bytes(values + at * step,
                        value_of_code(code_in(words[at * stride], bits), false, 1), 8);
}

/* Writes the values of records of either kind, one after another. */
SPECIALISED void extract_values(const spl_keys *keys, const uint64_t *records, size_t count,
                                size_t stride, char *restrict out)
{
    const size_t size = value_size(keys->type);
    const uint64_t *const values = records + keys->words;

    if (keys->coded)
        decode_records(keys, records, count, stride, out, 8);
    else if (size == 8)
        for (size_t at = 0; at < count; at++)
            copy_item(out + at * 8, values + at * stride, 8);
    else
        for (size_t at = 0; at < count; at++)
            copy_item(out + at * size, values + at * stride, size);
}
