/* Compares two sorted tensors as mathematics: an absent entry is a zero. */
#include "columns.h"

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

/* How far apart two values are, or a negative number if they match. */
static double mismatch(number left, number right, const spl_comparison *comparison)
{
    if (spl_numbers_equal(left, right))
        return -1;
    const double gap = gap_between(left, right);
    const double allowed = comparison->atol + comparison->rtol * hypot(right.real, right.imaginary);
    return isfinite(gap) && gap <= allowed ? -1 : gap;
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
        const double gap = mismatch(left, right, comparison);
        if (gap < 0)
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

/* ---- Batches, compared where they lie ---- */

enum { RUN = 64 };

typedef struct {
    const spl_batch *a, *b;
    spl_comparison *comparison;
} batch_pair;

/* Compares coordinates in the `order` of the columns, or else in their own order. */
static inline int compare_places(const spl_batch *a, size_t in_a, const spl_batch *b, size_t in_b,
                                 const size_t *order)
{
    for (size_t level = 0; level < a->rank; level++) {
        const size_t column = order ? order[level] : level;
        const uint64_t left = index_load(a->columns[column], in_a);
        const uint64_t right = index_load(b->columns[column], in_b);
        if (left != right)
            return left < right ? -1 : 1;
    }
    return 0;
}

static bool is_listed_before(batch_pair sides, spl_pair one, spl_pair other)
{
    return compare_places(one.a < 0 ? sides.b : sides.a, (size_t)(one.a < 0 ? one.b : one.a),
                          other.a < 0 ? sides.b : sides.a,
                          (size_t)(other.a < 0 ? other.b : other.a), NULL) < 0;
}

/* Differences are met in the stored order, but reported in that of the dimensions. */
static void note_difference(batch_pair sides, spl_pair pair, double gap)
{
    spl_comparison *const found = sides.comparison;
    size_t place = smaller(found->differences++, found->room);

    for (; place && is_listed_before(sides, pair, found->first[place - 1]); place--)
        if (place < found->room)
            found->first[place] = found->first[place - 1];
    if (place < found->room)
        found->first[place] = pair;
    if (gap > found->largest_gap ||
        (gap == found->largest_gap && is_listed_before(sides, pair, found->largest))) {
        found->largest_gap = gap;
        found->largest = pair;
    }
}

static inline const char *value_at(const spl_batch *batch, size_t at)
{
    return (const char *)batch->values + at * value_size(batch->type);
}

SPECIALISED number value_or_zero(const spl_batch *batch, int64_t at)
{
    return at < 0 ? (number){.is_integer = true}
                  : load_number(batch->type, value_at(batch, (size_t)at));
}

static void compare_values(batch_pair sides, spl_pair pair)
{
    const number left = value_or_zero(sides.a, pair.a), right = value_or_zero(sides.b, pair.b);
    const spl_comparison *const limits = sides.comparison;
    double gap = fabs(left.real - right.real);

    /* Between finite real numbers that doubles hold exactly, subtraction tells all. */
    if (fabs(left.real) < 0x1p53 && fabs(right.real) < 0x1p53 && left.imaginary == 0 &&
        right.imaginary == 0)
        gap = gap == 0 || gap <= limits->atol + limits->rtol * fabs(right.real) ? -1 : gap;
    else
        gap = mismatch(left, right, limits);
    if (gap >= 0)
        note_difference(sides, pair, gap);
}

static bool same_run_of(spl_indices a, size_t in_a, spl_indices b, size_t in_b)
{
    uint64_t left[RUN], right[RUN];

    if (a.bytes == b.bytes)
        return !memcmp((char *)a.data + in_a * a.bytes, (char *)b.data + in_b * b.bytes,
                       RUN * a.bytes);
    widen(a, in_a, RUN, left);
    widen(b, in_b, RUN, right);
    return !memcmp(left, right, sizeof left);
}

/* Tensors that are worth comparing mostly agree, so whole runs are first compared as bytes.
 * Returns false, having done nothing, unless both runs have the same coordinates. */
static bool compare_runs(batch_pair sides, size_t in_a, size_t in_b)
{
    const spl_batch *const a = sides.a, *const b = sides.b;

    for (size_t column = 0; column < a->rank; column++)
        if (!same_run_of(a->columns[column], in_a, b->columns[column], in_b))
            return false;
    if (a->type == b->type &&
        (a->type == SPL_PATTERN ||
         !memcmp(value_at(a, in_a), value_at(b, in_b), RUN * value_size(a->type))))
        return true;
    for (size_t at = 0; at < RUN; at++)
        compare_values(sides, (spl_pair){(int64_t)(in_a + at), (int64_t)(in_b + at)});
    return true;
}

void spl_compare_batches(const spl_batch *a, const spl_batch *b, const size_t *order,
                         spl_comparison *comparison)
{
    const batch_pair sides = {a, b, comparison};
    size_t in_a = 0, in_b = 0;

    while (in_a < a->count || in_b < b->count) {
        if (in_a + RUN <= a->count && in_b + RUN <= b->count && compare_runs(sides, in_a, in_b)) {
            in_a += RUN, in_b += RUN;
            continue;
        }
        for (size_t step = 0; step < RUN && (in_a < a->count || in_b < b->count); step++) {
            const int sign = in_a == a->count   ? 1
                             : in_b == b->count ? -1
                                                : compare_places(a, in_a, b, in_b, order);
            compare_values(
                sides, (spl_pair){sign <= 0 ? (int64_t)in_a : -1, sign >= 0 ? (int64_t)in_b : -1});
            in_a += sign <= 0, in_b += sign >= 0;
        }
    }
}

bool spl_same_bytes(const void *a, const void *b, size_t count)
{
    return count == 0 || !memcmp(a, b, count);
}
