/* The general number reader: any spelling, any length, exactly. */
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>

#include "number_scan.h"

/* No tie between two doubles has more than 768 significant digits. */
enum { KEPT_DIGITS = 800, EXPONENT_CAP = 100000000 };

/* digits * 10^exponent, with no zero at either end of the digits. */
typedef struct {
    char digits[KEPT_DIGITS + 32];
    size_t count;
    long exponent;
    bool has_exponent;
} decimal;

/* Older Windows runtimes print 1.#INF, and pad it as if it were digits: 1.#INF00e+000. */
static bool is_windows_word(const char *text, const char *end, const char *word)
{
    const size_t length = strlen(word);

    if ((size_t)(end - text) < 3 + length || memcmp(text, "1.#", 3) != 0 ||
        !is_word(text + 3, text + 3 + length, word))
        return false;
    for (text += 3 + length; text < end && *text == '0';)
        text++;
    return text == end || is_word(text, end, "e+00") || is_word(text, end, "e+000");
}

static bool spells_infinity(const char *text, const char *end)
{
    return is_word(text, end, "inf") || is_word(text, end, "infinity") ||
           is_windows_word(text, end, "inf");
}

/* C and Fortran may say which NaN it is, as in nan(ind) and NaNQ. */
static bool spells_nan(const char *text, const char *end)
{
    if (end - text >= 5 && is_word(text, text + 3, "nan") && text[3] == '(')
        return memchr(text, ')', (size_t)(end - text)) == end - 1;
    return is_word(text, end, "nan") || is_word(text, end, "nanq") || is_word(text, end, "nans") ||
           is_windows_word(text, end, "ind") || is_windows_word(text, end, "qnan") ||
           is_windows_word(text, end, "snan");
}

static bool read_exponent(const char *text, const char *end, long *exponent)
{
    const bool negative = text < end && *text == '-';
    long size = 0;

    text += text < end && (negative || *text == '+');
    if (text == end)
        return false;
    for (; text < end; text++) {
        if (!is_digit(*text))
            return false;
        if (size < EXPONENT_CAP)
            size = size * 10 + (*text - '0');
    }
    *exponent += negative ? -size : size;
    return true;
}

static bool read_decimal(const char *text, const char *end, decimal *out)
{
    bool after_point = false, any_digit = false;

    out->count = 0;
    out->exponent = 0;
    for (; text < end && (is_digit(*text) || (*text == '.' && !after_point)); text++) {
        if (*text == '.') {
            after_point = true;
            continue;
        }
        any_digit = true;
        out->exponent -= after_point;
        if (out->count == KEPT_DIGITS) {
            out->exponent++;
            if (*text != '0') /* All that still matters is that something was cut off. */
                out->digits[KEPT_DIGITS - 1] = '1';
        } else if (out->count > 0 || *text != '0') {
            out->digits[out->count++] = *text;
        }
    }
    for (; out->count > 0 && out->digits[out->count - 1] == '0'; out->count--)
        out->exponent++;

    out->has_exponent = text < end;
    if (!out->has_exponent)
        return any_digit;
    /* Fortran drops the letter to make room for a third digit: 0.15-100. */
    const bool lettered = (*text | 0x21) == 'e' || (after_point && (*text | 0x20) == 'q');
    const bool bare =
        after_point && end - text == 4 && (*text == '-' || *text == '+') && text[1] != '0';
    return any_digit && (lettered || bare) && read_exponent(text + lettered, end, &out->exponent);
}

static spl_status store_integer(const decimal *value, bool negative, spl_type type, void *to)
{
    int128 whole = 0;

    if (value->count > 0) {
        if ((long)value->count + value->exponent > 20)
            return SPL_OVERFLOW;
        for (size_t at = 0; at < value->count + (size_t)value->exponent; at++)
            whole = whole * 10 + (at < value->count ? value->digits[at] - '0' : 0);
    }
    return spl_store_number(type, to, (number){true, negative ? -whole : whole, 0, 0}, NULL);
}

/* The sign of `text` minus its nearest double: directed rounding moves only an inexact value. */
static int residual_of(const char *text, double nearest)
{
    const int mode = fegetround();

    fesetround(FE_UPWARD);
    const volatile double above = strtod(text, NULL);
    fesetround(FE_DOWNWARD);
    const volatile double below = strtod(text, NULL);
    fesetround(mode);
    return (above > nearest) - (below < nearest);
}

static spl_status store_float(decimal *value, bool negative, spl_type type, void *to,
                              uint64_t *rounded)
{
    if (value->count == 0)
        return spl_store_float(type, to, negative ? -0.0 : 0.0, 0);

    /* With no decimal point in it, the text means the same in every locale. */
    snprintf(value->digits + value->count, 32, "e%ld", value->exponent);
    const double nearest = strtod(value->digits, NULL);
    if (isinf(nearest))
        return SPL_OVERFLOW;

    const bool spelled_whole = !value->has_exponent && value->exponent >= 0;
    const int residual = spelled_whole || type != SPL_F64 ? residual_of(value->digits, nearest) : 0;
    const spl_status status = spl_store_float(type, to, negative ? -nearest : nearest, residual);
    if (status == SPL_OK && spelled_whole)
        *rounded += residual != 0 || fabs(spl_load_float(type, to)) != nearest;
    return status;
}

spl_status spl_read_number(const char *text, const char *end, spl_type type, bool whole, void *to,
                           uint64_t *rounded)
{
    const bool negative = text < end && *text == '-';
    decimal value;

    whole = whole || is_integer(type);
    if (type == SPL_BOOL && (is_word(text, end, "true") || is_word(text, end, "false"))) {
        *(uint8_t *)to = (*text | 0x20) == 't';
        return SPL_OK;
    }
    text += text < end && (negative || *text == '+');

    const bool infinite = spells_infinity(text, end);
    if (infinite || spells_nan(text, end)) {
        const double special = infinite ? (double)INFINITY : (double)NAN;
        return whole ? SPL_NOT_WHOLE : spl_store_float(type, to, negative ? -special : special, 0);
    }
    if (!read_decimal(text, end, &value))
        return SPL_BAD_NUMBER;
    if (whole && value.count > 0 && value.exponent < 0)
        return SPL_NOT_WHOLE;
    return is_integer(type) ? store_integer(&value, negative, type, to)
                            : store_float(&value, negative, type, to, rounded);
}
