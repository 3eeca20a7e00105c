/* A stable radix sort for one bucket, which looks only at the key bits that are out of order. */
#include "internal.h"

enum {
    SHORT_RUN = 24,
    DIGIT_BITS = 12,
    LONE_DIGIT_BITS = 14,
    PROBED = 2048,
    PROBE_BITS = 11,
    MOST_PASSES = 3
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

static void insertion_sort(const spl_keys *keys, buffers run)
{
    const size_t stride = keys->stride, words = keys->words;

    for (size_t at = 1; at < run.count; at++) {
        uint64_t *hole = run.records + at * stride;
        if (compare_keys(hole - stride, hole, words) <= 0)
            continue;
        copy_record(run.spare, hole, stride);
        do {
            copy_record(hole, hole - stride, stride);
            hole -= stride;
        } while (hole > run.records && compare_keys(hole - stride, run.spare, words) > 0);
        copy_record(hole, run.spare, stride);
    }
}

static bool ascends(buffers run, size_t stride, size_t word)
{
    const uint64_t *key = run.records + word;

    for (size_t at = 1; at < run.count; at++, key += stride)
        if (key[0] > key[stride])
            return false;
    return true;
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
    for (size_t level = 0; level < keys->levels && run.count >= 2 * PROBED; level++) {
        const spl_field field = keys->fields[level];
        if (field.word == word && field.shift > 0 && field.shift < varying &&
            seems_settled(run, keys->stride, word, field.shift))
            return field.shift;
    }
    return 0;
}

SPECIALISED void find_extremes(buffers run, size_t stride, size_t word, uint64_t *least,
                               uint64_t *greatest)
{
    const uint64_t *const keys = run.records + word, final = keys[(run.count - 1) * stride];
    uint64_t low = final, high = final;

    /* Taken in pairs, so that each waits for half as many comparisons before it. */
    for (size_t at = 0; at + 1 < run.count; at += 2) {
        const uint64_t a = keys[at * stride], b = keys[(at + 1) * stride];
        const uint64_t lesser = a < b ? a : b, greater = a ^ b ^ lesser;
        low = lesser < low ? lesser : low;
        high = greater > high ? greater : high;
    }
    *least = low;
    *greatest = high;
}

static digit_plan plan_digits(const spl_keys *keys, buffers run, size_t word)
{
    const unsigned widest = (unsigned)smaller(DIGIT_BITS, bit_length(run.count));
    uint64_t low, high;

    find_extremes(run, keys->stride, word, &low, &high);
    const unsigned settled = settled_bits(keys, run, word, bit_length(low ^ high));
    low = low >> settled << settled;

    const unsigned top = bit_length(high - low), unsettled = top - settled;
    const unsigned passes = (unsettled + widest - 1) / widest;
    if (unsettled <= smaller(LONE_DIGIT_BITS, bit_length(run.count)))
        return (digit_plan){word, low, settled, unsettled, 1};
    if (passes <= MOST_PASSES)
        return (digit_plan){word, low, settled, (unsettled + passes - 1) / passes, passes};
    /* So many bits tell the records apart that two digits from the top leave few ties. */
    return (digit_plan){word, low, top - 2 * widest, widest, 2};
}

SPECIALISED buffers sort_digits_of(buffers run, size_t stride, unsigned passes, digit_plan plan)
{
    uint32_t counts[1 << LONE_DIGIT_BITS]; /* Or those of several narrower digits. */
    const uint64_t mask = ((uint64_t)1 << plan.bits) - 1;

    for (unsigned pass = 0; pass < passes; pass++)
        memset(counts + (pass << DIGIT_BITS), 0, (mask + 1) * sizeof *counts);
    for (size_t at = 0; at < run.count; at++) {
        uint64_t digits = (run.records[at * stride + plan.word] - plan.low) >> plan.shift;
        for (unsigned pass = 0; pass < passes; pass++, digits >>= plan.bits)
            counts[(pass << DIGIT_BITS) + (digits & mask)]++;
    }

    for (unsigned pass = 0; pass < passes; pass++) {
        const unsigned shift = plan.shift + pass * plan.bits;
        uint32_t *const next = counts + (pass << DIGIT_BITS);
        uint32_t total = 0;

        for (size_t digit = 0; digit <= mask; digit++) {
            const uint32_t size = next[digit];
            next[digit] = total;
            total += size;
        }
        for (size_t at = 0; at < run.count; at++) {
            const uint64_t *const record = run.records + at * stride;
            const size_t place = next[(record[plan.word] - plan.low) >> shift & mask]++;
            copy_record(run.spare + place * stride, record, stride);
        }
        run = (buffers){run.spare, run.records, run.count};
    }
    return run;
}

SPECIALISED buffers sort_digits_by_passes(buffers run, size_t stride, digit_plan plan)
{
    switch (plan.passes) {
    case 1: return sort_digits_of(run, stride, 1, plan);
    case 2: return sort_digits_of(run, stride, 2, plan);
    default: return sort_digits_of(run, stride, 3, plan);
    }
}

/* Not inlined, so that the counts are not on the stack of every level of recursion. */
__attribute__((noinline)) static buffers sort_digits(buffers run, size_t stride, digit_plan plan)
{
    switch (stride) {
    case 1: return sort_digits_by_passes(run, 1, plan);
    case 2: return sort_digits_by_passes(run, 2, plan);
    case 3: return sort_digits_by_passes(run, 3, plan);
    default: return sort_digits_of(run, stride, plan.passes, plan);
    }
}

static buffers sort_from_word(const spl_keys *keys, buffers run, size_t word);

/* Finishes each group of records that the digits of `plan` could not tell apart. */
static void sort_ties(const spl_keys *keys, buffers run, digit_plan plan, size_t next_word)
{
    const size_t stride = keys->stride;
    const uint64_t *const key = run.records + plan.word;

    for (size_t begin = 0, end; begin < run.count; begin = end) {
        const uint64_t digits = (key[begin * stride] - plan.low) >> plan.shift;
        for (end = begin + 1; end < run.count; end++)
            if ((key[end * stride] - plan.low) >> plan.shift != digits)
                break;
        if (end - begin == 1)
            continue;

        const buffers tie = {run.records + begin * stride, run.spare + begin * stride, end - begin};
        if (sort_from_word(keys, tie, next_word).records != tie.records)
            memcpy(tie.records, tie.spare, tie.count * stride * 8);
    }
}

/* The records agree in every word before `word`. */
static buffers sort_from_word(const spl_keys *keys, buffers run, size_t word)
{
    if (run.count <= SHORT_RUN) {
        insertion_sort(keys, run);
        return run;
    }
    if (!ascends(run, keys->stride, word)) {
        const digit_plan plan = plan_digits(keys, run, word);
        run = sort_digits(run, keys->stride, plan);
        if (plan.shift > 0 && !ascends(run, keys->stride, word)) {
            sort_ties(keys, run, plan, word);
            return run;
        }
    }
    if (word + 1 < keys->words)
        sort_ties(keys, run, (digit_plan){.word = word}, word + 1);
    return run;
}

uint64_t *spl_sort(const spl_keys *keys, uint64_t *records, uint64_t *spare, size_t count,
                   bool *moved)
{
    const size_t stride = keys->stride;

    for (size_t at = 1; at < count; at++) {
        if (compare_keys(records + (at - 1) * stride, records + at * stride, keys->words) > 0) {
            *moved = true;
            return sort_from_word(keys, (buffers){records, spare, count}, 0).records;
        }
    }
    return records;
}
