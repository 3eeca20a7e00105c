/* Removing records from a sorted run: duplicates, zeros, and what an n:m group has no room for. */
#include "values.h"

static bool overflowed(double sum, double a, double b)
{
    return isinf(sum) && isfinite(a) && isfinite(b);
}

static spl_status add_numbers(spl_type type, void *total, const void *next)
{
    const number a = spl_load_number(type, total), b = spl_load_number(type, next);
    const int128 whole = type == SPL_BOOL ? a.whole | b.whole : a.whole + b.whole;
    const number sum = {a.is_integer, whole, a.real + b.real, a.imaginary + b.imaginary};

    if (overflowed(sum.real, a.real, b.real) || overflowed(sum.imaginary, a.imaginary, b.imaginary))
        return SPL_OVERFLOW;
    return spl_store_number(type, total, sum, NULL);
}

/* The two commonest types skip the general route: a file may be nothing but duplicates. */
static inline spl_status add(spl_type type, uint64_t *total, const uint64_t *next)
{
    if (type == SPL_F64) {
        const double a = double_from(*total), b = double_from(*next);
        *total = bits_of(a + b);
        return overflowed(a + b, a, b) ? SPL_OVERFLOW : SPL_OK;
    }
    if (type == SPL_I64) {
        int64_t sum;
        const bool wrapped = __builtin_add_overflow((int64_t)*total, (int64_t)*next, &sum);
        *total = (uint64_t)sum;
        return wrapped ? SPL_OVERFLOW : SPL_OK;
    }
    return type == SPL_PATTERN ? SPL_OK : add_numbers(type, total, next);
}

/* A NaN wins, as in numpy.minimum. */
static bool replaces(spl_type type, const void *held, const void *next, spl_duplicates policy)
{
    if (policy != SPL_MIN && policy != SPL_MAX)
        return policy == SPL_LAST;
    const number a = spl_load_number(type, held), b = spl_load_number(type, next);
    return !is_nan(a) && (is_nan(b) || (policy == SPL_MIN ? is_less(b, a) : is_less(a, b)));
}

spl_status spl_reduce(const spl_keys *keys, uint64_t *records, size_t *count, spl_duplicates policy,
                      uint64_t *repeats, spl_fault *fault)
{
    const size_t stride = keys->stride, words = keys->words, total = *count;
    const spl_type type = keys->type;
    size_t kept = 1;
    uint64_t repeated = 0;

    for (size_t at = kept; at < total; at++) {
        uint64_t *const held = records + (kept - 1) * stride;
        const uint64_t *const next = records + at * stride;
        const bool repeat = compare_keys(held, next, words) == 0;

        repeated += repeat;
        if (!repeat || policy == SPL_KEEP) {
            copy_record(records + kept++ * stride, next, stride);
        } else if (policy == SPL_REFUSE) {
            return fail_at(fault, SPL_DUPLICATE, at);
        } else if (policy == SPL_SUM) {
            if (add(type, held + words, next + words) != SPL_OK)
                return fail_at(fault, SPL_OVERFLOW, at);
        } else if (replaces(type, held + words, next + words, policy)) {
            copy_record(held, next, stride);
        }
    }
    *count = smaller(kept, total);
    *repeats += repeated;
    return SPL_OK;
}

size_t spl_drop_zeros(const spl_keys *keys, uint64_t *records, size_t count)
{
    const size_t stride = keys->stride;
    size_t kept = 0;

    for (size_t at = 0; at < count; at++)
        if (!is_zero(keys->type, records + at * stride + keys->words))
            copy_record(records + kept++ * stride, records + at * stride, stride);
    return kept;
}

spl_status spl_fit_groups(const spl_keys *keys, uint64_t *records, size_t *count, uint64_t slots,
                          spl_fault *fault)
{
    const key_prefix group = prefix_of(keys, keys->levels - 1);
    const size_t stride = keys->stride, words = keys->words;
    size_t kept = 0;

    for (size_t begin = 0, end; begin < *count; begin = end) {
        uint64_t nonzeros = 0;
        for (end = begin; end < *count; end++) {
            if (prefixes_differ(group, records + begin * stride, records + end * stride))
                break;
            nonzeros += !is_zero(keys->type, records + end * stride + words);
        }
        if (nonzeros > slots) {
            fault->part = nonzeros;
            return fail_at(fault, SPL_GROUP_TOO_FULL, begin);
        }

        uint64_t room_for_zeros = slots - nonzeros;
        for (size_t at = begin; at < end; at++) {
            const bool zero = is_zero(keys->type, records + at * stride + words);
            if (zero && room_for_zeros == 0)
                continue;
            room_for_zeros -= zero;
            copy_record(records + kept++ * stride, records + at * stride, stride);
        }
    }
    *count = kept;
    return SPL_OK;
}
