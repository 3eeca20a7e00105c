#include "values.h"

static double widen_half(uint64_t bits)
{
    const uint64_t exponent = bits >> 10 & 31, fraction = bits & 1023, sign = bits >> 15 << 63;

    if (exponent == 0)
        return double_from(sign | bits_of((double)fraction * 0x1p-24));
    return double_from(sign | (exponent == 31 ? 2047 : exponent + 1008) << 52 | fraction << 42);
}

double spl_load_float(spl_type type, const void *from)
{
    if (type == SPL_F64)
        return double_from(load_bytes(from, 8));
    if (type == SPL_F16)
        return widen_half(load_bytes(from, 2));

    const uint32_t bits =
        (uint32_t)(type == SPL_F32 ? load_bytes(from, 4) : load_bytes(from, 2) << 16);
    float single;
    memcpy(&single, &bits, 4);
    return single;
}

/* The exponent and fraction fields of a finite magnitude in a narrower format. They may overflow.
 */
static uint64_t narrow(uint64_t magnitude, float_format format, int residual)
{
    const uint64_t significand = (magnitude & (((uint64_t)1 << 52) - 1)) | (uint64_t)1 << 52;
    int exponent = (int)(magnitude >> 52) - 1023 + (1 << (format.exponent_bits - 1)) - 1;
    int dropped = 52 - format.fraction_bits;

    if (exponent < 1) {
        dropped += 1 - exponent;
        exponent = 1;
    }
    if (dropped > 53)
        return 0;

    const uint64_t half = (uint64_t)1 << (dropped - 1);
    const uint64_t kept = significand >> dropped, rest = significand & (2 * half - 1);
    const bool up = rest != half ? rest > half : residual ? residual > 0 : kept & 1;
    /* The hidden bit, and a carry out of the fraction, both land in the exponent field. */
    return ((uint64_t)(exponent - 1) << format.fraction_bits) + kept + up;
}

spl_status spl_store_float(spl_type type, void *to, double value, int residual)
{
    if (type == SPL_F64) {
        memcpy(to, &value, 8);
        return SPL_OK;
    }

    const float_format format = format_of(type);
    const uint64_t infinity = (((uint64_t)1 << format.exponent_bits) - 1) << format.fraction_bits;
    uint64_t bits = infinity;

    if (isnan(value)) {
        bits |= (uint64_t)1 << (format.fraction_bits - 1);
    } else if (!isinf(value)) {
        bits = narrow(bits_of(fabs(value)), format, residual);
        if (bits >= infinity)
            return SPL_OVERFLOW;
    }
    bits |= bits_of(value) >> 63 << (format.fraction_bits + format.exponent_bits);
    store_bytes(to, bits, value_size(type));
    return SPL_OK;
}

number spl_load_number(spl_type type, const void *from)
{
    const size_t size = value_size(type);

    if (type == SPL_PATTERN)
        return (number){true, 1, 1, 0};
    if (is_signed_integer(type)) {
        const int64_t whole = (int64_t)sign_extend(load_bytes(from, size), size);
        return (number){true, whole, (double)whole, 0};
    }
    if (is_integer(type)) {
        const uint64_t whole = load_bytes(from, size);
        return (number){true, whole, (double)whole, 0};
    }

    number value = {.real = spl_load_float(part_type(type), from)};
    if (is_complex(type))
        value.imaginary = spl_load_float(part_type(type), (const char *)from + size / 2);
    return value;
}

static spl_status store_integer(spl_type type, void *to, number value)
{
    if (!value.is_integer) {
        if (value.real != floor(value.real))
            return SPL_NOT_WHOLE;
        if (fabs(value.real) > 0x1p64)
            return SPL_OVERFLOW;
        value.whole = (int128)value.real;
    }
    if (!fits_integer(type, value.whole))
        return SPL_OVERFLOW;
    store_bytes(to, (uint64_t)value.whole, value_size(type));
    return SPL_OK;
}

static spl_status store_whole_as_float(spl_type type, void *to, int128 whole, uint64_t *rounded)
{
    if (LIKELY(whole == (int8_t)whole)) /* Exact in every type, and most counts are this small. */
        return spl_store_float(type, to, (int8_t)whole, 0);

    const double nearest = (double)whole;
    const int128 lost = whole < 0 ? (int128)nearest - whole : whole - (int128)nearest;
    const spl_status status = spl_store_float(type, to, nearest, (lost > 0) - (lost < 0));

    if (status == SPL_OK)
        *rounded += lost != 0 || spl_load_float(type, to) != nearest;
    return status;
}

spl_status spl_store_number(spl_type type, void *to, number value, uint64_t *rounded)
{
    const spl_type part = part_type(type);

    if (type == SPL_PATTERN)
        return SPL_OK;
    if (is_complex(type)) {
        const spl_status status =
            spl_store_float(part, (char *)to + value_size(part), value.imaginary, 0);
        if (status != SPL_OK)
            return status;
    } else if (value.imaginary != 0) {
        return SPL_NOT_REAL;
    }
    if (is_integer(type))
        return store_integer(type, to, value);
    if (value.is_integer)
        return store_whole_as_float(part, to, value.whole, rounded);
    return spl_store_float(part, to, value.real, 0);
}

static bool parts_equal(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

bool spl_numbers_equal(number a, number b)
{
    if (!parts_equal(a.real, b.real) || !parts_equal(a.imaginary, b.imaginary))
        return false;
    if (!a.is_integer && !b.is_integer)
        return true;
    /* Large integers that differ can share their nearest double. */
    return (a.is_integer ? a.whole : (int128)a.real) == (b.is_integer ? b.whole : (int128)b.real);
}
