/* Checking the text labels that a file holds. */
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
