/* Printing numbers. Every function may write up to 32 bytes past the end that it returns. */
#pragma once

#include "values.h"

/* Prints the shortest decimal that reads back as the same value, laid out as Python's repr does.
 * A whole number below 2^53 is printed in full, and gets ".0" only if `with_point`. */
char *spl_print_float(char *text, spl_type type, const void *value, bool with_point);

enum { TEXT_BLOCK = 128, FLOAT_CHARS = 24, MEMO_BITS = 10 };

/* Short texts that have been printed before, by the bits of their value. Start it as zeros. */
typedef struct {
    uint64_t bits[(1 << MEMO_BITS) + 1];
    uint64_t texts[(1 << MEMO_BITS) + 1]; /* Up to seven characters, then their length. */
    size_t blocks_to_rest; /* After a block that it did little for, it is not asked for a while. */
} float_memo;

typedef struct {
    char texts[TEXT_BLOCK][FLOAT_CHARS + 32];
    uint8_t lengths[TEXT_BLOCK];
} float_texts;

/* Prints up to TEXT_BLOCK floats as spl_print_float does, with no point in a whole number. */
void spl_print_floats(const void *values, spl_type type, size_t count, float_memo *memo,
                      float_texts *out);

/* spl_print_entries, with what earlier calls have remembered. */
size_t spl_print_more_entries(const spl_batch *batch, uint64_t base, float_memo *memo, char *text);

/* The 8 decimal digits of a number below 10^8, first digit in the lowest byte. Each step halves
 * every lane of the word at once, where a loop would divide once per digit. */
static inline uint64_t eight_digits(uint64_t value)
{
    const uint64_t upper = (uint32_t)value / 10000;
    const uint64_t fours = upper | (value - upper * 10000) << 32;
    const uint64_t hundreds = fours * 10486 >> 20 & 0x0000007F0000007F;
    const uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    const uint64_t tens = twos * 103 >> 10 & 0x000F000F000F000F;
    return tens | (twos - tens * 10) << 8;
}

static inline char *print_digits(char *text, uint64_t digits, size_t count)
{
    digits |= 0x3030303030303030;
    memcpy(text, &digits, 8);
    return text + count;
}

static inline char *print_below_1e8(char *text, uint64_t value)
{
    const uint64_t digits = eight_digits(value);
    const size_t zeros = (size_t)__builtin_ctzll(digits | (uint64_t)1 << 56) / 8;
    return print_digits(text, digits >> 8 * zeros, 8 - zeros);
}

SPECIALISED char *print_unsigned(char *text, uint64_t value)
{
    const uint64_t eight = 100000000;

    if (LIKELY(value < eight))
        return print_below_1e8(text, value);
    if (value < eight * eight) {
        text = print_below_1e8(text, value / eight);
    } else {
        text = print_below_1e8(text, value / (eight * eight));
        text = print_digits(text, eight_digits(value / eight % eight), 8);
    }
    return print_digits(text, eight_digits(value % eight), 8);
}

/* As in e+05 and e-308. */
static inline char *print_exponent(char *text, int exponent)
{
    const uint32_t size = (uint32_t)(exponent < 0 ? -exponent : exponent);
    const uint32_t hundreds = size * 41 >> 12, tens = size * 205 >> 11;
    const uint32_t digits = hundreds | (tens - 10 * hundreds) << 8 | (size - 10 * tens) << 16;

    text[0] = 'e';
    text[1] = (char)('+' + 2 * (exponent < 0));
    return print_digits(text + 2, digits >> 8 * (size < 100), 3 - (size < 100));
}

/* Prints a value of any type but complex. */
SPECIALISED char *print_real(char *text, spl_type type, const char *value)
{
    if (!is_integer(type))
        return spl_print_float(text, type, value, false);

    const size_t size = value_size(type);
    const uint64_t bits = load_bytes(value, size);
    const bool negative = is_signed_integer(type) && bits >> (8 * size - 1);
    *text = '-';
    return print_unsigned(text + negative, negative ? -sign_extend(bits, size) : bits);
}
