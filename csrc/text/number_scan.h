/* Reading numbers. The inline functions take the common spellings and give up, by returning NULL,
 * on anything else; spl_read_number takes every spelling. All may read 8 bytes past a number. */
#pragma once

#include "powers.h"
#include "values.h"

/* Reads the whole of `text` as a real number of any type but complex, correctly rounded.
 * `whole` refuses a fraction even for a float type. Counts a whole number that had to be rounded.
 */
spl_status spl_read_number(const char *text, const char *end, spl_type type, bool whole, void *to,
                           uint64_t *rounded);

static inline bool is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

/* Whether the text is `word`, which is in lower case, in any letter case. */
static inline bool is_word(const char *text, const char *end, const char *word)
{
    for (; text < end && *word; text++, word++)
        if ((*text | 0x20) != *word)
            return false;
    return text == end && !*word;
}

/* Reads up to 8 digits as one word, with no branch on their count, which no predictor can guess. */
SPECIALISED size_t scan_eight(const char *text, uint64_t *value)
{
    uint64_t word = load_bytes(text, 8) ^ 0x3030303030303030;
    const uint64_t others = ((word + 0x7676767676767676) | word) & 0x8080808080808080;
    const size_t count = LIKELY(others) ? (size_t)__builtin_ctzll(others) / 8 : 8;

    word = word << (32 - 4 * count) << (32 - 4 * count);
    word = word * 2561 >> 8 & 0x00FF00FF00FF00FF;
    word = word * 6553601 >> 16 & 0x0000FFFF0000FFFF;
    *value = word * 42949672960001 >> 32;
    return count;
}

/* Appends a run of digits to `value`, modulo 2^64, and returns its end. */
SPECIALISED const char *scan_digits(const char *text, uint64_t *value)
{
    size_t count;

    do {
        uint64_t more;
        count = scan_eight(text, &more);
        *value = *value * small_power_of_ten(count) + more;
        text += count;
    } while (count == 8);
    return text;
}

SPECIALISED const char *scan_unsigned(const char *text, uint64_t *value)
{
    const size_t count = scan_eight(text, value);

    if (LIKELY(count - 1 < 7))
        return text + count;
    if (count == 0)
        return NULL;
    const char *const end = scan_digits(text + 8, value);
    return end - text <= 19 ? end : NULL;
}

/* Eisel and Lemire's conversion: multiply by the leading bits of the power of ten. Gives up when
 * the product is too near a tie for those bits to decide, and outside the normal range. */
SPECIALISED bool scale_by_power(uint64_t digits, int exponent, uint64_t *bits)
{
    const int leading = __builtin_clzll(digits);
    const power_bits power = bits_of_power(exponent);
    const uint64_t normal = digits << leading;
    const power_bits product = times_power(power, normal);
    const uint64_t high = product.high, low = product.low;
    const int top = (int)(high >> 63), dropped = 10 + top;
    const uint64_t half = (uint64_t)1 << (dropped - 1);
    const int biased = binary_exponent_of_power(exponent) + 1086 + top - leading;

    if (UNLIKELY(low + 2 <= 4 && ((high + (low >> 63)) & (2 * half - 1)) == half))
        return false;
    if (UNLIKELY(biased < 1 || biased > 2045))
        return false;
    *bits = ((uint64_t)(biased - 1) << 52) + (high >> dropped) + (high >> (dropped - 1) & 1);
    return true;
}

SPECIALISED bool make_double(uint64_t digits, int exponent, bool negative, double *value)
{
    static const double divisors[] = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
    uint64_t bits = 0;

    /* Both operands are exact, so one division rounds correctly. */
    if ((unsigned)-exponent < 10 && digits < (uint64_t)1 << 53)
        bits = bits_of((double)(int64_t)digits / divisors[-exponent]);
    else if (exponent < LOWEST_POWER || exponent > HIGHEST_POWER ||
             (digits && !scale_by_power(digits, exponent, &bits)))
        return false;
    *value = double_from(bits | (uint64_t)negative << 63);
    return true;
}

SPECIALISED const char *scan_exponent(const char *text, int *exponent)
{
    const bool negative = *text == '-';
    uint64_t size;

    text += negative | (*text == '+');
    const size_t count = scan_eight(text, &size);
    *exponent += negative ? -(int)size : (int)size;
    return count - 1 < 4 ? text + count : NULL;
}

/* Reads a double of up to 19 significant digits. Gives up on a whole number above `exact_up_to`
 * that has no exponent, since the caller must know whether that one is rounded. */
SPECIALISED const char *scan_double(const char *text, uint64_t exact_up_to, double *value)
{
    const bool negative = *text == '-';
    const char *const first = text + (negative | (*text == '+'));
    uint64_t digits;
    int exponent = 0;

    text = scan_unsigned(first, &digits);
    if (UNLIKELY(!text)) {
        if (*first != '.' || !is_digit(first[1]))
            return NULL;
        text = first;
    }

    const uint64_t whole_part = digits;
    if (*text == '.') {
        const char *const fraction = text + 1;
        text = scan_digits(fraction, &digits);
        if (UNLIKELY(text - first > 20)) { /* Still fine if zeros lead, as in 0.000123. */
            const char *significant = first;
            while (*significant == '0' || *significant == '.')
                significant++;
            if (text - significant > 19 || text - first > 40)
                return NULL;
        }
        exponent = (int)(fraction - text);
    }
    if ((*text | 0x21) == 'e') { /* E, e, or Fortran's D, d. */
        text = scan_exponent(text + 1, &exponent);
        if (!text)
            return NULL;
    } else if (UNLIKELY(whole_part >= exact_up_to)) {
        return NULL;
    }

    return make_double(digits, exponent, negative, value) ? text : NULL;
}

/* Rounding twice is safe unless the first rounding landed on a tie of the second. */
SPECIALISED bool store_rounded_again(spl_type type, void *to, double value)
{
    uint64_t down = 0, up = 0;

    if (type == SPL_F64) {
        memcpy(to, &value, 8);
        return true;
    }
    if (spl_store_float(type, &up, value, 1) != SPL_OK)
        return false;
    if (bits_of(value) << 36 == 0 && (spl_store_float(type, &down, value, -1), down != up))
        return false;
    store_bytes(to, up, value_size(type));
    return true;
}

SPECIALISED bool store_signed(spl_type type, void *to, uint64_t magnitude, bool negative)
{
    if (type == SPL_I64 ? magnitude > INT64_MAX
                        : !fits_integer(type, negative ? -(int128)magnitude : (int128)magnitude))
        return false;
    store_bytes(to, negative ? -magnitude : magnitude, value_size(type));
    return true;
}

/* Whole numbers below this are exact in a float type. */
SPECIALISED uint64_t exact_limit(spl_type type)
{
    return (uint64_t)2 << format_of(type).fraction_bits;
}

/* Reads a value of any type but complex. */
SPECIALISED const char *scan_number(const char *text, spl_type type, void *to)
{
    if (is_integer(type)) {
        const bool negative = *text == '-';
        uint64_t magnitude;
        text = scan_unsigned(text + negative, &magnitude);
        return text && store_signed(type, to, magnitude, negative) ? text : NULL;
    }

    double value = 0;
    text = scan_double(text, exact_limit(type), &value);
    return text && store_rounded_again(type, to, value) ? text : NULL;
}
