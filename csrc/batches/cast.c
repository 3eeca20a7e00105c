/* Checked conversion between value types. */
#include "values.h"

/* Mirroring a double or a pair of them only flips sign bits, and symmetric files are common. */
static void flip_signs(const char *values, size_t parts, spl_mirror mirror, char *out)
{
    const uint64_t sign = (uint64_t)1 << 63;

    for (size_t at = 0; at < parts; at++) {
        const bool flips = mirror == SPL_NEGATED || (mirror == SPL_CONJUGATED && at % 2 == 1);
        const uint64_t bits = load_bytes(values + 8 * at, 8) ^ (flips ? sign : 0);
        memcpy(out + 8 * at, &bits, 8);
    }
}

spl_status spl_cast(const void *values, spl_type from, size_t count, spl_mirror mirror, void *out,
                    spl_type to, uint64_t *rounded, spl_fault *fault)
{
    const size_t from_size = value_size(from), to_size = value_size(to);

    if (from == to && (from == SPL_C128 || (from == SPL_F64 && mirror == SPL_NEGATED))) {
        flip_signs(values, count * from_size / 8, mirror, out);
        return SPL_OK;
    }
    for (size_t at = 0; at < count; at++) {
        const number value = spl_load_number(from, (const char *)values + at * from_size);
        const spl_status status =
            spl_store_number(to, (char *)out + at * to_size, mirrored(value, mirror), rounded);
        if (status != SPL_OK)
            return fail_at(fault, status, at);
    }
    return SPL_OK;
}
