/* Coordinates of fewer than 8 bits, which memory holds one to a byte and files pack. */
#include "internal.h"

SPECIALISED void pack_with(const uint8_t *coordinates, uint32_t bits, size_t bytes, uint8_t *packed)
{
    for (size_t at = 0; at < bytes; at++) {
        unsigned byte = 0;
        for (uint32_t shift = 0; shift < 8; shift += bits)
            byte |= (unsigned)*coordinates++ << shift;
        packed[at] = (uint8_t)byte;
    }
}

void spl_pack_bits(const uint8_t *coordinates, uint32_t bits, size_t bytes, uint8_t *packed)
{
    switch (bits) {
    case 1: pack_with(coordinates, 1, bytes, packed); break;
    case 2: pack_with(coordinates, 2, bytes, packed); break;
    default: pack_with(coordinates, 4, bytes, packed); break;
    }
}

SPECIALISED void unpack_with(const uint8_t *packed, uint32_t bits, size_t bytes,
                             uint8_t *coordinates)
{
    for (size_t at = 0; at < bytes; at++) {
        const uint64_t byte = packed[at];
        for (uint32_t shift = 0; shift < 8; shift += bits)
            *coordinates++ = (uint8_t)(byte >> shift & low_bits(bits));
    }
}

void spl_unpack_bits(const uint8_t *packed, uint32_t bits, size_t bytes, uint8_t *coordinates)
{
    switch (bits) {
    case 1: unpack_with(packed, 1, bytes, coordinates); break;
    case 2: unpack_with(packed, 2, bytes, coordinates); break;
    default: unpack_with(packed, 4, bytes, coordinates); break;
    }
}
