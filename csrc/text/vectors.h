/* The vector operations that parsing and printing are built on, each written for AVX2 and for NEON.
 * An operation on text takes its first 32 bytes, or 64 if it is `wide`.
 *
 * mark_byte, mark_digits: a bit for each byte that is the given one, or a digit.
 * trailing_zeros: of a word, which may be 0.
 * hash_of: mixes two words into the low bits of one.
 * is_within: whether each byte is at most its `leeway` above that of `least`, modulo 256.
 * convert_eight_runs: the values of eight words of digits, whose leading bytes may be 0.
 * picks_for: takes the places of eight digits for each of four numbers, with 255 for a leading 0.
 * pick_from_four_lines: stores those numbers in four rows, `stride` apart, of one item per line.
 * spread_digits: replaces numbers below 10^8 by their eight_digits, up to a multiple of four.
 * spell_numbers: the characters of each item plus `base` in a word that is filled up with spaces,
 *     and one more than their count. It takes a multiple of four items of 4 or 8 bytes, and
 *     fails if one has more than eight digits. */
#pragma once

#include "internal.h"

/* Text and columns are larger than the cache, and the processor's own prefetching stops at each
 * page. The address may be past the buffer, as nothing is read from it. */
SPECIALISED void fetch_ahead(const void *place, size_t distance, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += 64)
        __builtin_prefetch((const void *)((uintptr_t)place + distance + at));
}

enum { PICKED_BYTES = 32, PICKED_NUMBERS = 4 };

/* The places of digits in a line, in the form that the processor's shuffles take. */
typedef struct {
    uint8_t front[PICKED_BYTES], back[PICKED_BYTES];
} digit_picks;

#if defined(__x86_64__)
#include "vectors_avx2.h"
#elif defined(HAS_VECTOR_CODE)
#include "vectors_neon.h"
#endif
