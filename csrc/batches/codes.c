/* Short codes for simple values. They halve what a sort moves, and are used only where every value
 * comes back from its code bit for bit. */
#include "codes.h"

/* The nearest code, if there is one. Adding 1.5 * 2^52 leaves a rounded integer in the low bits. */
SPECIALISED int32_t code_of_value(uint64_t value, bool is_real, double scale)
{
    return (int32_t)(uint32_t)(is_real ? bits_of(double_from(value) * scale + 0x1.8p52) : value);
}

/* Returns the bits that the codes need, or 0 at the first block with a value that has none. */
SPECIALISED uint32_t try_scale(const char *restrict values, size_t count, bool is_real,
                               double scale, int32_t *restrict codes)
{
    uint32_t magnitudes = 0;

    for (size_t first = 0; first < count; first += SPL_BLOCK) {
        const size_t end = smaller(count, first + SPL_BLOCK);
        uint64_t wrong = 0;

        for (size_t at = first; at < end; at++) {
            const uint64_t value = load_bytes(values + at * 8, 8);
            const int32_t code = codes[at] = code_of_value(value, is_real, scale);
            wrong |= value ^ value_of_code(code, is_real, scale);
            magnitudes |= (uint32_t)(code ^ code >> 31);
        }
        if (wrong)
            return 0;
    }
    return bit_length(magnitudes) + 1;
}

static spl_coding encode(const void *values, spl_type type, size_t count, int32_t *codes)
{
    if (type == SPL_I64)
        return (spl_coding){0, try_scale(values, count, false, 1, codes)};
    for (uint32_t decimals = 0; type == SPL_F64 && decimals <= MOST_DECIMALS; decimals++) {
        const uint32_t bits = try_scale(values, count, true, scale_of(decimals), codes);
        if (bits)
            return (spl_coding){decimals, bits};
    }
    return (spl_coding){0, 0};
}

WIDEST_FUNCTION(spl_coding, spl_encode, encode,
                (const void *values, spl_type type, size_t count, int32_t *codes),
                (values, type, count, codes))

void spl_decode(spl_indices codes, uint32_t decimals, size_t count, spl_type type, void *values)
{
    const double scale = scale_of(decimals);

    for (size_t at = 0; at < count; at++)
        store_bytes((char *)values + at * 8,
                    value_of_code((int32_t)index_load(codes, at), type == SPL_F64, scale), 8);
}

void spl_decode_records(const spl_keys *keys, const uint64_t *coded, size_t count, uint64_t *plain)
{
    const size_t words = keys->words;
    const uint64_t spare = low_bits(keys->spare);

    for (size_t word = 0; word < words; word++) {
        const uint64_t key_bits = word + 1 < words ? UINT64_MAX : ~spare;
        for (size_t at = 0; at < count; at++)
            plain[at * (words + 1) + word] = coded[at * words + word] & key_bits;
    }
    decode_records(keys, coded, count, words, (char *)(plain + words), 8 * (words + 1));
}

bool spl_encode_records(const spl_keys *keys, const uint64_t *plain, size_t count, uint64_t *coded)
{
    const size_t words = keys->words;
    const unsigned bits = code_bits(keys);
    const bool is_real = keys->type == SPL_F64;
    const double scale = scale_of(keys->decimals);

    for (size_t at = 0; at < count; at++, plain += words + 1, coded += words) {
        const uint64_t code =
            (uint32_t)code_of_value(plain[words], is_real, scale) & low_bits(bits);
        if (value_of_code(code_in(code, bits), is_real, scale) != plain[words])
            return false;
        copy_record(coded, plain, words);
        coded[words - 1] |= code;
    }
    return true;
}
