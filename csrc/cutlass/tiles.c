/* Structured slots as CUTLASS takes them: padded at the high places, with interleaved metadata. */
#include "values.h"

enum { BYTES_PER_WORD = 16, LOW_PAIR = 0x4, HIGH_PAIR = 0xE };

/* Packs a group of 2:4, and returns its four bits. A short one takes place 2, and then 3. */
SPECIALISED uint32_t pack_two(spl_type type, const uint8_t *places, const char *from, char *to)
{
    const size_t size = value_size(type);
    const bool has_first = !is_zero(type, from), has_second = !is_zero(type, from + size);
    const uint64_t first = either(has_first, load_bytes(from, size), 0);
    const uint64_t second = either(has_second, load_bytes(from + size, size), 0);

    if (LIKELY(has_first && has_second)) {
        memcpy(to, from, 2 * size);
        return places[0] + 4u * places[1];
    }
    const uint32_t place = has_first ? places[0] : has_second ? places[1] : 2;
    store_bytes(to, either(place != 3, first | second, 0), size);
    store_bytes(to + size, either(place == 3, first | second, 0), size);
    return place < 2 ? place + 4 * 2 : HIGH_PAIR;
}

/* Packs a group of 1:2. Its bits name the two halves of the value, as places of 2:4. */
static inline uint32_t pack_one(const uint8_t *places, const char *from, char *to)
{
    const bool has_value = !is_zero(SPL_F32, from);

    store_bytes(to, either(has_value, load_bytes(from, 4), 0), 4);
    return (uint32_t)either(has_value & (places[0] == 0), LOW_PAIR, HIGH_PAIR);
}

SPECIALISED uint32_t pack_word(spl_type type, const uint8_t *places, const char *from, char *to)
{
    const size_t size = value_size(type), slots = type == SPL_F32 ? 1 : 2;
    uint32_t word = 0;

    for (size_t group = 0; group < BYTES_PER_WORD / (slots * size); group++) {
        const size_t slot = group * slots, at = slot * size;
        const uint32_t bits = type == SPL_F32 ? pack_one(places + slot, from + at, to + at)
                                              : pack_two(type, places + slot, from + at, to + at);
        word |= bits << (4 * group);
    }
    return word;
}

SPECIALISED void pack_tile(spl_type type, const spl_tile *tile, char *values, char *meta)
{
    const size_t size = value_size(type), word_bytes = type == SPL_I8 ? 4 : 2;
    const size_t band = 64 / word_bytes, rows = tile->rows, words = tile->words;

    for (size_t row = 0; row < rows; row++) {
        const size_t moved = row - row % band + row % 8 * (band / 8) + row % band / 8;
        const uint8_t *places = tile->coordinates + row * tile->pitch;
        const char *from = (const char *)tile->values + row * tile->pitch * size;

        for (size_t word = 0; word < words; word++) {
            const size_t item = word / 2 * 2 * rows + moved / 2 * 4 + word % 2 * 2 + moved % 2;
            store_bytes(meta + item * word_bytes, pack_word(type, places, from, values),
                        word_bytes);
            places += BYTES_PER_WORD / size;
            from += BYTES_PER_WORD;
            values += BYTES_PER_WORD;
        }
    }
}

void spl_pack_tile(const spl_tile *tile, void *values, void *meta)
{
    switch (tile->type) {
    case SPL_F32: pack_tile(SPL_F32, tile, values, meta); break;
    case SPL_I8: pack_tile(SPL_I8, tile, values, meta); break;
    default: pack_tile(SPL_F16, tile, values, meta); break; /* A bf16 is zero by the same bits. */
    }
}
