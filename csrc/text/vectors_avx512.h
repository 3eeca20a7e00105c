/* What the parsers for AVX-512 share. */
#pragma once

#include <immintrin.h>

#include "internal.h"

WITH_AVX512 SPECIALISED __m512i load_line(const void *from)
{
    return _mm512_loadu_si512(from);
}

WITH_AVX512 SPECIALISED __m512i each_word(uint64_t word)
{
    return _mm512_set1_epi64((long long)word);
}

/* 0 to 63. */
WITH_AVX512 SPECIALISED __m512i byte_places(void)
{
    return each_word(0x0706050403020100) +
           each_word(0x0808080808080808) * _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7);
}

/* Joins the values of digits into pairs and fours. */
WITH_AVX512 SPECIALISED __m512i join_fours_widely(__m512i digits)
{
    return _mm512_madd_epi16(_mm512_maddubs_epi16(digits, _mm512_set1_epi16(1 << 8 | 10)),
                             _mm512_set1_epi32(1 << 16 | 100));
}

/* Joins fours into eights. Each quarter has two of `a`, then two of `b`. */
WITH_AVX512 SPECIALISED __m512i join_eights_widely(__m512i a, __m512i b)
{
    return _mm512_madd_epi16(_mm512_packus_epi32(a, b), _mm512_set1_epi32(1 << 16 | 10000));
}
