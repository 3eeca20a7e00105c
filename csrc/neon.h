/* What every NEON kernel needs. */
#pragma once

#include <arm_neon.h>

#include "internal.h"

SPECIALISED uint8x16_t load_16(const void *from)
{
    return vld1q_u8(from);
}

/* A bit for each of 64 lanes that are all ones or all zeros. NEON has no instruction for that, so
 * each lane keeps the bit that is its own, and neighbours are added. */
SPECIALISED uint64_t bits_of_lanes(uint8x16_t a, uint8x16_t b, uint8x16_t c, uint8x16_t d)
{
    const uint8x16_t own = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
    const uint8x16_t fours = vpaddq_u8(vpaddq_u8(a & own, b & own), vpaddq_u8(c & own, d & own));

    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(fours, fours)), 0);
}
