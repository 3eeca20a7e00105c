/* The operations of vectors.h, for aarch64. */
#pragma once

#include "neon.h"

/* A bit for each byte that is from `least` to `least + leeway`. */
SPECIALISED uint64_t mark_range(const char *text, uint8_t least, uint8_t leeway, bool wide)
{
    uint8x16_t lanes[4];

#pragma GCC unroll 4
    for (size_t at = 0; at < 4; at++)
        lanes[at] = wide || at < 2
                        ? vcleq_u8(load_16(text + 16 * at) - vdupq_n_u8(least), vdupq_n_u8(leeway))
                        : vdupq_n_u8(0);
    return bits_of_lanes(lanes[0], lanes[1], lanes[2], lanes[3]);
}

SPECIALISED uint64_t mark_byte(const char *text, char byte, bool wide)
{
    return mark_range(text, (uint8_t)byte, 0, wide);
}

SPECIALISED uint64_t mark_digits(const char *text, bool wide)
{
    return mark_range(text, '0', 9, wide);
}

SPECIALISED uint64_t trailing_zeros(uint64_t word)
{
    return word ? (uint64_t)__builtin_ctzll(word) : 64;
}

/* Not every ARM processor has CRC instructions. The marks are in the high bits of their word, and
 * only the upper half of a full product brings those down. */
SPECIALISED uint64_t hash_of(uint64_t small, uint64_t marks)
{
    const uint128 product = (uint128)(marks ^ small) * 0x9E3779B97F4A7C15;

    return ((uint64_t)product ^ (uint64_t)(product >> 64)) * 0x9E3779B97F4A7C15 >> 32;
}

SPECIALISED bool is_within(const char *text, const char *least, const uint8_t *leeway, bool wide)
{
    const size_t bytes = wide ? 64 : 32;
    uint8x16_t excess = vdupq_n_u8(0);

#pragma GCC unroll 4
    for (size_t at = 0; at < bytes; at += 16)
        excess |= vqsubq_u8(load_16(text + at) - load_16(least + at), load_16(leeway + at));
    return vmaxvq_u32(vreinterpretq_u32_u8(excess)) == 0;
}

/* Multiplying a lane adds its low half, scaled, to its high half, which is then narrowed out. */
SPECIALISED uint8x8_t join_pairs(const uint64_t *runs)
{
    const uint16x8_t digits = vreinterpretq_u16_u8(load_16(runs) & vdupq_n_u8(15));

    return vshrn_n_u16(vmulq_n_u16(digits, 10 << 8 | 1), 8);
}

SPECIALISED void convert_eight_runs(const uint64_t *runs, uint32_t *numbers)
{
    for (size_t at = 0; at < 8; at += 4) {
        const uint16x8_t pairs =
            vreinterpretq_u16_u8(vcombine_u8(join_pairs(runs + at), join_pairs(runs + at + 2)));
        const uint32x4_t fours = vreinterpretq_u32_u16(
            vmlaq_n_u16(vshrq_n_u16(pairs, 8), pairs & vdupq_n_u16(255), 100));
        vst1q_u32(numbers + at,
                  vmlaq_n_u32(vshrq_n_u32(fours, 16), fours & vdupq_n_u32(65535), 10000));
    }
}

/* A table lookup reaches the whole line, so `back` is not needed. */
static inline digit_picks picks_for(const uint8_t *places)
{
    digit_picks picks = {0};

    memcpy(picks.front, places, PICKED_BYTES);
    return picks;
}

SPECIALISED void pick_from_four_lines(const char *const *lines, const digit_picks *const *picks,
                                      uint32_t *rows, size_t stride)
{
    uint64_t runs[4 * PICKED_NUMBERS];
    uint32_t numbers[4 * PICKED_NUMBERS];

    for (size_t at = 0; at < 4; at++) {
        const uint8x16x2_t line = {{load_16(lines[at]), load_16(lines[at] + 16)}};
        vst1q_u8((uint8_t *)(runs + 4 * at), vqtbl2q_u8(line, load_16(picks[at]->front)));
        vst1q_u8((uint8_t *)(runs + 4 * at + 2), vqtbl2q_u8(line, load_16(picks[at]->front + 16)));
    }
    convert_eight_runs(runs, numbers);
    convert_eight_runs(runs + 8, numbers + 8);

    const uint32x4x4_t transposed = vld4q_u32(numbers);
    for (size_t row = 0; row < PICKED_NUMBERS; row++)
        vst1q_u32(rows + row * stride, transposed.val[row]);
}

/* The steps of eight_digits, on two numbers at once. */
SPECIALISED uint64x2_t twice_eight_digits(uint32x2_t values)
{
    const uint32x2_t upper = vmovn_u64(vshrq_n_u64(vmull_n_u32(values, 0xD1B71759), 45));
    const uint32x2_t lower = vmls_n_u32(values, upper, 10000);
    const uint32x4_t fours = vcombine_u32(vzip1_u32(upper, lower), vzip2_u32(upper, lower));
    const uint32x4_t hundreds = vshrq_n_u32(vmulq_n_u32(fours, 10486), 20);
    const uint16x8_t twos =
        vreinterpretq_u16_u32(vsliq_n_u32(hundreds, vmlsq_n_u32(fours, hundreds, 100), 16));
    const uint16x8_t tens = vshrq_n_u16(vmulq_n_u16(twos, 103), 10);

    return vreinterpretq_u64_u16(vsliq_n_u16(tens, vmlsq_n_u16(twos, tens, 10), 8));
}

SPECIALISED void spread_digits(uint64_t *numbers, size_t count)
{
    for (size_t at = 0; at < count; at += 2)
        vst1q_u64(numbers + at, twice_eight_digits(vmovn_u64(vld1q_u64(numbers + at))));
}

SPECIALISED bool spell_numbers(const char *items, size_t bytes, size_t count, uint64_t base,
                               uint64_t *texts, uint64_t *lengths)
{
    uint64x2_t too_large = vdupq_n_u64(0);

    for (size_t at = 0; at < count; at += 2) {
        const void *const two = items + at * bytes;
        const uint64x2_t loaded = bytes == 8 ? vreinterpretq_u64_u8(load_16(two))
                                             : vmovl_u32(vreinterpret_u32_u8(vld1_u8(two)));
        const uint64x2_t values = loaded + vdupq_n_u64(base);
        const uint64x2_t digits = twice_eight_digits(vmovn_u64(values));
        /* Subtracting 1 sets all bits of the leading zeros' bytes. The last digit always stays. */
        const uint64x2_t borrowed = (digits | vdupq_n_u64((uint64_t)1 << 56)) - vdupq_n_u64(1);
        const uint64x2_t zeros =
            vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(vshrq_n_u8(vreinterpretq_u8_u64(borrowed), 7))));
        /* A digit's character is a space's with these bits, and the shift brings in plain spaces.
         */
        const uint64x2_t marks = vshlq_u64(digits | vreinterpretq_u64_u8(vdupq_n_u8('0' - ' ')),
                                           vnegq_s64(vreinterpretq_s64_u64(vshlq_n_u64(zeros, 3))));

        vst1q_u64(texts + at, marks | vreinterpretq_u64_u8(vdupq_n_u8(' ')));
        vst1q_u64(lengths + at, vdupq_n_u64(9) - zeros);
        too_large |= vcgtq_u64(values, vdupq_n_u64(99999999));
    }
    return vmaxvq_u32(vreinterpretq_u32_u64(too_large)) == 0;
}
