/* Labels as text: checking what a file holds, and spelling integers. */
#include "internal.h"

/* The bytes of the character at `text`, or 0 if it is malformed, overlong or a surrogate. */
static size_t character_bytes(const uint8_t *text, size_t left)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};

    if (text[0] < 0x80)
        return 1;
    const size_t bytes = text[0] < 0xE0 ? 2 : text[0] < 0xF0 ? 3 : 4;
    if (text[0] < 0xC0 || text[0] > 0xF4 || bytes > left)
        return 0;
    uint32_t code = text[0] & (0x7Fu >> bytes);
    for (size_t at = 1; at < bytes; at++) {
        if ((text[at] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (text[at] & 0x3Fu);
    }
    const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < least[bytes] || code > 0x10FFFF || is_surrogate ? 0 : bytes;
}

size_t spl_find_bad_label(const void *offsets, size_t count, const uint8_t *text, size_t bytes)
{
    uint64_t at = 0;

    for (size_t label = 0; label < count; label++) {
        const uint64_t end = load_bytes((const char *)offsets + 8 * (label + 1), 8);
        if (end < at || end > bytes)
            return label;
        while (at < end) {
            const size_t step = character_bytes(text + at, end - at);
            if (!step)
                return label;
            at += step;
        }
    }
    return count;
}

void spl_spell_labels(const void *numbers, size_t count, int64_t *offsets, uint8_t *text)
{
    offsets[0] = 0;
    for (size_t label = 0; label < count; label++) {
        const uint64_t bits = load_bytes((const char *)numbers + 8 * label, 8);
        const bool is_negative = bits >> 63;
        uint64_t rest = is_negative ? 0 - bits : bits;
        uint8_t digits[20];
        size_t first = sizeof digits;
        do {
            digits[--first] = (uint8_t)('0' + rest % 10);
            rest /= 10;
        } while (rest);
        if (is_negative)
            digits[--first] = '-';
        if (text)
            memcpy(text + offsets[label], digits + first, sizeof digits - first);
        offsets[label + 1] = offsets[label] + (int64_t)(sizeof digits - first);
    }
}
