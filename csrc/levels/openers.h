/* Among the keys that open nodes in one level, those that open a node in the level above. */
#pragma once

#include "internal.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { MOST_WORDS = 2 };

/* The keys that open a node in some level, `stride` words apart. */
typedef struct {
    const uint64_t *keys;
    size_t count, stride;
} openers;

/* How far the children have been looked at, and how many of them were kept. */
typedef struct {
    size_t seen, kept;
    uint64_t last[MOST_WORDS];
} sifting;

/* Every key is written and few are kept, as a branch on each would be mispredicted. */
SPECIALISED size_t sift_singly(openers children, size_t words, uint64_t last_mask, sifting done,
                               uint64_t *kept, uint32_t *restrict starts)
{
#pragma GCC unroll 4
    for (size_t at = done.seen; at < children.count; at++) {
        uint64_t changed = 0;

        for (size_t word = 0; word < words; word++) {
            const uint64_t key = children.keys[at * children.stride + word];
            changed |= (key ^ done.last[word]) & (word + 1 < words ? UINT64_MAX : last_mask);
            kept[done.kept * words + word] = done.last[word] = key;
        }
        starts[done.kept] = (uint32_t)at;
        done.kept += changed != 0;
    }
    return done.kept;
}

#ifdef __x86_64__
#define CHOICE(count, a, b, c, d)                                                                  \
    {{2 * a, 2 * a + 1, 2 * b, 2 * b + 1, 2 * c, 2 * c + 1, 2 * d, 2 * d + 1}, {a, b, c, d}, count}

/* For each set of four keys that equal the one before, where the others and their halves are. */
static const struct {
    _Alignas(64) uint32_t halves[8];
    uint32_t places[4];
    size_t count;
} unequal[16] = {
    CHOICE(4, 0, 1, 2, 3), CHOICE(3, 1, 2, 3, 0), CHOICE(3, 0, 2, 3, 0), CHOICE(2, 2, 3, 0, 0),
    CHOICE(3, 0, 1, 3, 0), CHOICE(2, 1, 3, 0, 0), CHOICE(2, 0, 3, 0, 0), CHOICE(1, 3, 0, 0, 0),
    CHOICE(3, 0, 1, 2, 0), CHOICE(2, 1, 2, 0, 0), CHOICE(2, 0, 2, 0, 0), CHOICE(1, 2, 0, 0, 0),
    CHOICE(2, 0, 1, 0, 0), CHOICE(1, 1, 0, 0, 0), CHOICE(1, 0, 0, 0, 0), CHOICE(0, 0, 0, 0, 0),
};

/* Takes the first word of four keys at a time, with a stride of 1 or 2. */
WITH_AVX2 __attribute__((noinline)) static sifting
sift_by_fours(openers children, uint64_t mask, sifting done, uint64_t *kept, uint32_t *starts)
{
    const __m256i masks = _mm256_set1_epi64x((long long)mask);
    __m256i before = _mm256_set1_epi64x((long long)done.last[0]);
    __m128i first = _mm_set1_epi32((int)done.seen);

    for (; done.seen + 4 <= children.count; done.seen += 4) {
        const __m256i *const from = (const void *)(children.keys + done.seen * children.stride);
        __m256i keys = _mm256_loadu_si256(from);
        if (children.stride == 2)
            keys = _mm256_permute4x64_epi64(
                _mm256_unpacklo_epi64(keys, _mm256_loadu_si256(from + 1)), 0xD8);

        const __m256i turned = _mm256_permute4x64_epi64(keys, 0x93);
        const __m256i changed = (keys ^ _mm256_blend_epi32(turned, before, 3)) & masks;
        const unsigned same = (unsigned)_mm256_movemask_pd(
            _mm256_castsi256_pd(_mm256_cmpeq_epi64(changed, _mm256_setzero_si256())));
        const __m256i halves = _mm256_load_si256((const void *)unequal[same].halves);

        _mm256_storeu_si256((void *)(kept + done.kept), _mm256_permutevar8x32_epi32(keys, halves));
        _mm_storeu_si128((void *)(starts + done.kept),
                         _mm_add_epi32(_mm_load_si128((const void *)unequal[same].places), first));
        done.kept += unequal[same].count;
        first = _mm_add_epi32(first, _mm_set1_epi32(4));
        before = turned;
    }
    done.last[0] = (uint64_t)_mm256_extract_epi64(before, 0);
    return done;
}
#endif

/* Keeps the keys that differ from the one before in `prefix`, as far as that goes, and notes which
 * of the children they are. `kept` may be where the children are. */
SPECIALISED openers keep_openers(openers children, key_prefix prefix, const uint64_t *previous,
                                 uint64_t *kept, uint32_t *starts)
{
    const size_t words = prefix.word + 1;
    sifting done = {0};

    if (previous) {
        memcpy(done.last, previous, 8 * words);
    } else { /* The very first key opens a node even in levels that have no bits to differ in. */
        for (size_t word = 0; word < words; word++)
            kept[word] = done.last[word] = children.keys[word];
        starts[0] = 0;
        done.seen = done.kept = 1;
    }
    if (words == 2)
        return (openers){kept, sift_singly(children, 2, prefix.mask, done, kept, starts), 2};
#ifdef __x86_64__
    if (children.stride <= 2 && has_avx2())
        done = sift_by_fours(children, prefix.mask, done, kept, starts);
#endif
    return (openers){kept, sift_singly(children, 1, prefix.mask, done, kept, starts), 1};
}
