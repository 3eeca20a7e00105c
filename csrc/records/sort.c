/* A stable radix sort for one bucket, which looks only at the key bits that are out of order. */
#include "bins.h"

enum {
    SHORT_RUN = 24,
    STRETCH = 32,
    DIGIT_BITS = 12,
    LONE_DIGIT_BITS = 14,
    PROBED = 2048,
    PROBE_BITS = 11,
    MOST_PASSES = 3,
    BLOCK = 2 * SPL_BLOCK
};

typedef struct {
    uint64_t *records, *spare;
    size_t count;
} buffers;

/* Sorts on `passes` digits of (key word - low), from bit `shift` up. */
typedef struct {
    size_t word;
    uint64_t low;
    unsigned shift, bits, passes;
} digit_plan;

/* The bits at the bottom of a word that are no part of the key. */
static inline unsigned floor_of(const spl_keys *keys, size_t word)
{
    return word + 1 == keys->words ? keys->spare : 0;
}

/* Whether record `a` belongs after `b`. `spare` has the bits of the last word that do not count. */
SPECIALISED bool follows(const uint64_t *a, const uint64_t *b, size_t words, uint64_t spare)
{
    for (size_t word = 0; word + 1 < words; word++)
        if (a[word] != b[word])
            return a[word] > b[word];
    return a[words - 1] > (b[words - 1] | spare);
}

SPECIALISED void insertion_sort_of(buffers run, size_t stride, size_t words, uint64_t spare)
{
    for (size_t at = 1; at < run.count; at++) {
        uint64_t *hole = run.records + at * stride;
        if (!follows(hole - stride, hole, words, spare))
            continue;
        copy_record(run.spare, hole, stride);
        do {
            copy_record(hole, hole - stride, stride);
            hole -= stride;
        } while (hole > run.records && follows(hole - stride, run.spare, words, spare));
        copy_record(hole, run.spare, stride);
    }
}

static void insertion_sort(const spl_keys *keys, buffers run)
{
    if (keys->stride == 1)
        insertion_sort_of(run, 1, 1, low_bits(keys->spare));
    else if (keys->stride == 2 && keys->words == 2)
        insertion_sort_of(run, 2, 2, low_bits(keys->spare));
    else
        insertion_sort_of(run, keys->stride, keys->words, low_bits(keys->spare));
}

SPECIALISED size_t next_descent_of(buffers run, size_t at, size_t stride, size_t words,
                                   uint64_t spare)
{
#pragma GCC unroll 4
    for (; at < run.count; at++)
        if (UNLIKELY(
                follows(run.records + (at - 1) * stride, run.records + at * stride, words, spare)))
            break;
    return at;
}

/* Passes over whole stretches that are in order. With no branch inside one, that takes vectors. */
static size_t skip_ascending_words(const uint64_t *words, size_t at, size_t count, uint64_t spare)
{
    for (; at + STRETCH <= count; at += STRETCH) {
        uint64_t descends = 0;
        for (size_t next = at; next < at + STRETCH; next++)
            descends |= words[next - 1] > (words[next] | spare);
        if (descends)
            break;
    }
    return at;
}

static size_t skip_ascending(const uint64_t *words, size_t at, size_t count, uint64_t spare);
WIDEST_FUNCTION(size_t, skip_ascending, skip_ascending_words,
                (const uint64_t *words, size_t at, size_t count, uint64_t spare),
                (words, at, count, spare))

/* The first record from `at` that belongs before its neighbour, or the count. */
static size_t next_descent(const spl_keys *keys, buffers run, size_t at)
{
    const uint64_t spare = low_bits(keys->spare);

    if (keys->stride == 1)
        return next_descent_of(run, skip_ascending(run.records, at, run.count, spare), 1, 1, spare);
    if (keys->words == 1)
        return next_descent_of(run, at, keys->stride, 1, spare);
    if (keys->words == 2)
        return next_descent_of(run, at, keys->stride, 2, spare);
    return next_descent_of(run, at, keys->stride, keys->words, spare);
}

/* Whether, among the first records, those that agree above bit `shift` come in order. Then a stable
 * sort of just those top bits is likely to be enough, as it is for a transposition or a mirror. */
__attribute__((noinline)) static bool seems_settled(buffers run, size_t stride, size_t word,
                                                    unsigned shift)
{
    uint64_t latest[1 << PROBE_BITS] = {0};
    size_t met = 0, low_descents = 0;

    for (size_t at = 0; at < PROBED; at++) {
        const uint64_t key = run.records[at * stride + word];
        uint64_t *const slot = &latest[(key >> shift) * 0x9E3779B97F4A7C15 >> (64 - PROBE_BITS)];
        const bool meets = *slot >> shift == key >> shift;

        if (meets && key < *slot)
            return false;
        met += meets;
        low_descents += at > 0 && key << (64 - shift) < run.records[(at - 1) * stride + word]
                                                            << (64 - shift);
        *slot = key;
    }
    return met >= PROBED / 64 || low_descents == 0;
}

/* The low bits that the sort may leave alone, which must be fewer than the `varying` ones. */
static unsigned settled_bits(const spl_keys *keys, buffers run, size_t word, unsigned varying)
{
    const unsigned floor = floor_of(keys, word);

    for (size_t level = 0; level < keys->levels && run.count >= 2 * PROBED; level++) {
        const spl_field field = keys->fields[level];
        if (field.word == word && field.shift > floor && field.shift < varying &&
            seems_settled(run, keys->stride, word, field.shift))
            return field.shift;
    }
    return floor;
}

/* Plans for the first word, from `word` on, in which the records differ. They must differ. */
static digit_plan plan_digits(const spl_keys *keys, buffers run, size_t word)
{
    const unsigned widest = (unsigned)smaller(DIGIT_BITS, bit_length(run.count));
    const spl_field whole = {(uint32_t)word, 0, ~low_bits(floor_of(keys, word))};
    const spl_extremes ends = spl_field_extremes(whole, run.records, run.count, keys->stride);

    if (ends.least == ends.greatest)
        return plan_digits(keys, run, word + 1);
    const unsigned settled = settled_bits(keys, run, word, bit_length(ends.least ^ ends.greatest));
    const uint64_t low = ends.least >> settled << settled;
    const unsigned top = bit_length(ends.greatest - low), unsettled = top - settled;
    const unsigned passes = (unsettled + widest - 1) / widest;

    if (unsettled <= smaller(LONE_DIGIT_BITS, bit_length(run.count)))
        return (digit_plan){word, low, settled, unsettled, 1};
    if (passes <= MOST_PASSES)
        return (digit_plan){word, low, settled, (unsettled + passes - 1) / passes, passes};
    /* So many bits tell the records apart that two digits from the top leave few ties. */
    return (digit_plan){word, low, top - 2 * widest, widest, 2};
}

SPECIALISED void list_digits(const uint64_t *keys, size_t count, size_t stride, digit_plan plan,
                             unsigned pass, uint16_t *restrict digits)
{
    const uint64_t shift = plan.shift + pass * plan.bits;
    const uint16_t mask = (uint16_t)low_bits(plan.bits);

    for (size_t at = 0; at < count; at++)
        digits[at] = (uint16_t)((keys[at * stride] - plan.low) >> shift) & mask;
}

SPECIALISED buffers sort_digits_of(buffers run, size_t stride, digit_plan plan)
{
    uint32_t counts[1 << LONE_DIGIT_BITS]; /* Or those of several narrower digits. */
    uint16_t digits[BLOCK];
    const size_t bins = (size_t)1 << plan.bits;

    memset(counts, 0, plan.passes * bins * sizeof *counts);
    for (size_t first = 0; first < run.count; first += BLOCK) {
        const size_t count = smaller(BLOCK, run.count - first);
        for (unsigned pass = 0; pass < plan.passes; pass++) {
            list_digits(run.records + first * stride + plan.word, count, stride, plan, pass,
                        digits);
            spl_count_bins(digits, count, counts + pass * bins);
        }
    }
    for (unsigned pass = 0; pass < plan.passes; pass++) {
        uint32_t *const next = counts + pass * bins;
        uint32_t total = 0;

        for (size_t digit = 0; digit < bins; digit++) {
            const uint32_t size = next[digit];
            next[digit] = total;
            total += size;
        }
        for (size_t first = 0; first < run.count; first += BLOCK) {
            const size_t count = smaller(BLOCK, run.count - first);
            const uint64_t *const records = run.records + first * stride;

            list_digits(records + plan.word, count, stride, plan, pass, digits);
            spl_deal_to_bins(records, count, stride, digits, next, run.spare, 0);
        }
        run = (buffers){run.spare, run.records, run.count};
    }
    return run;
}

static buffers sort_digits_by_stride(buffers run, size_t stride, digit_plan plan)
{
    switch (stride) {
    case 1: return sort_digits_of(run, 1, plan);
    case 2: return sort_digits_of(run, 2, plan);
    default: return sort_digits_of(run, stride, plan);
    }
}

/* Not inlined, so that the counts are not on the stack of every level of recursion. */
__attribute__((noinline)) static buffers sort_digits(buffers run, size_t stride, digit_plan plan);
WIDEST_FUNCTION(buffers, sort_digits, sort_digits_by_stride,
                (buffers run, size_t stride, digit_plan plan), (run, stride, plan))

static buffers sort_from_word(const spl_keys *keys, buffers run, size_t word);

/* Finishes those groups of records, tied in the digits of `plan`, that are out of order. */
static void sort_ties(const spl_keys *keys, buffers run, digit_plan plan)
{
    const size_t stride = keys->stride;
    const uint64_t *const key = run.records + plan.word;

    for (size_t end = 0; (end = next_descent(keys, run, end + 1)) < run.count;) {
        const uint64_t digits = (key[end * stride] - plan.low) >> plan.shift;
        size_t begin = end - 1;

        while (begin > 0 && (key[(begin - 1) * stride] - plan.low) >> plan.shift == digits)
            begin--;
        while (end < run.count && (key[end * stride] - plan.low) >> plan.shift == digits)
            end++;
        const buffers tie = {run.records + begin * stride, run.spare + begin * stride, end - begin};
        if (sort_from_word(keys, tie, plan.word).records != tie.records)
            memcpy(tie.records, tie.spare, tie.count * stride * 8);
    }
}

/* The records agree in every word before `word`, and some are out of order. */
static buffers sort_from_word(const spl_keys *keys, buffers run, size_t word)
{
    if (run.count <= SHORT_RUN) {
        insertion_sort(keys, run);
        return run;
    }
    const digit_plan plan = plan_digits(keys, run, word);
    run = sort_digits(run, keys->stride, plan);
    if (plan.word + 1 < keys->words || plan.shift > keys->spare)
        sort_ties(keys, run, plan);
    return run;
}

uint64_t *spl_sort(const spl_keys *keys, uint64_t *records, uint64_t *spare, size_t count,
                   bool *moved)
{
    const buffers run = {records, spare, count};

    *moved = next_descent(keys, run, 1) < count;
    return *moved ? sort_from_word(keys, run, 0).records : records;
}
