/* Compares two sorted tensors as mathematics: an absent entry is a zero. */
#include "values.h"

static const uint64_t *current(const spl_cursor *cursor)
{
    return cursor->records + cursor->at * cursor->keys->stride;
}

/* Takes the cursor's value if it is `present`, and notes its index. */
static number take(spl_cursor *cursor, bool present, int64_t *index)
{
    if (!present) {
        *index = -1;
        return (number){.is_integer = true};
    }
    const number value = spl_load_number(cursor->keys->type, current(cursor) + cursor->keys->words);
    *index = (int64_t)cursor->at++;
    return value;
}

static bool as_whole(number value, int128 *whole)
{
    if (!value.is_integer && (value.real != floor(value.real) || fabs(value.real) > 0x1p64))
        return false;
    *whole = value.is_integer ? value.whole : (int128)value.real;
    return true;
}

/* The distance between two unequal values; infinite if either is not finite. */
static double gap_between(number a, number b)
{
    int128 whole_a, whole_b;
    const bool exact = as_whole(a, &whole_a) && as_whole(b, &whole_b);
    const double gap =
        hypot(exact ? (double)(whole_a - whole_b) : a.real - b.real, a.imaginary - b.imaginary);
    return isnan(gap) ? (double)INFINITY : gap;
}

void spl_compare(spl_cursor *a, spl_cursor *b, spl_comparison *comparison)
{
    for (;;) {
        const bool more_a = a->at < a->count, more_b = b->at < b->count;
        if ((!more_a && !a->last) || (!more_b && !b->last) || (!more_a && !more_b))
            return;

        const int order = !more_a   ? 1
                          : !more_b ? -1
                                    : compare_keys(current(a), current(b), a->keys->words);
        spl_pair pair;
        const number left = take(a, order <= 0, &pair.a);
        const number right = mirrored(take(b, order >= 0, &pair.b), comparison->mirror);
        if (spl_numbers_equal(left, right))
            continue;

        const double gap = gap_between(left, right);
        if (isfinite(gap) &&
            gap <= comparison->atol + comparison->rtol * hypot(right.real, right.imaginary))
            continue;
        if (comparison->differences < comparison->room)
            comparison->first[comparison->differences] = pair;
        comparison->differences++;
        if (gap > comparison->largest_gap) {
            comparison->largest_gap = gap;
            comparison->largest = pair;
        }
    }
}
