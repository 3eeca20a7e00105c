/* Numbers distinct keys. A slot is 32 bits of a key's hash, then the key's number plus one. */
#include "internal.h"

enum { GROUP = 64 }; /* Keys whose cache misses overlap. */

typedef struct {
    const uint8_t *bytes;
    size_t size;
} key;

static inline uint64_t mix(uint64_t a, uint64_t b)
{
    const uint128 product = (uint128)(a ^ 0x9E3779B97F4A7C15) * (b ^ 0xD6E8FEB86659FD93);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* With the size, it tells apart all keys of under 8 bytes. */
static inline uint64_t short_word(key cell)
{
    const uint8_t *bytes = cell.bytes;

    if (cell.size >= 4)
        return load_bytes(bytes, 4) << 32 | load_bytes(bytes + cell.size - 4, 4);
    if (!cell.size)
        return 0;
    return (uint64_t)bytes[0] << 16 | (uint64_t)bytes[cell.size / 2] << 8 | bytes[cell.size - 1];
}

SPECIALISED uint32_t hash_of(key cell)
{
    uint64_t hash = cell.size;

    if (cell.size < 8)
        return (uint32_t)(mix(mix(short_word(cell), hash), 0) >> 32);
    hash = mix(load_bytes(cell.bytes, 8), hash);
    for (size_t at = 8; at + 8 < cell.size; at += 8)
        hash = mix(load_bytes(cell.bytes + at, 8), hash);
    return (uint32_t)(mix(load_bytes(cell.bytes + cell.size - 8, 8), hash) >> 32);
}

SPECIALISED bool are_equal(key a, key b)
{
    if (a.size != b.size)
        return false;
    if (a.size < 8)
        return short_word(a) == short_word(b);
    if (a.size > 16)
        return !memcmp(a.bytes, b.bytes, a.size);
    return load_bytes(a.bytes, 8) == load_bytes(b.bytes, 8) &&
           load_bytes(a.bytes + a.size - 8, 8) == load_bytes(b.bytes + a.size - 8, 8);
}

/* `width` is that of the starts: 0 if there are none. */
SPECIALISED key key_at(const void *starts, size_t width, const uint8_t *bytes, size_t at)
{
    if (!width)
        return (key){bytes + 8 * at, 8};
    const uint64_t start = load_bytes((const char *)starts + at * width, width);
    return (key){bytes + start, load_bytes((const char *)starts + (at + 1) * width, width) - start};
}

/* The first slot from `at` on that is free or has this hash. */
static inline size_t probe(const spl_distinct *table, size_t at, uint32_t hash)
{
    const size_t mask = ((size_t)1 << table->bits) - 1;

    while (table->slots[at & mask] && table->slots[at & mask] >> 32 != hash)
        at++;
    return at & mask;
}

SPECIALISED bool add(spl_distinct *table, key cell, uint32_t hash, size_t slot, size_t width)
{
    const size_t used = width ? table->starts[table->count] : 8 * table->count;

    if (table->count >> (table->bits - 1) || cell.size > table->room - used)
        return false;
    memcpy(table->bytes + used, cell.bytes, cell.size);
    table->slots[slot] = (uint64_t)hash << 32 | ++table->count;
    if (width)
        table->starts[table->count] = used + cell.size;
    return true;
}

SPECIALISED size_t number_with(spl_distinct *table, spl_key_column cells, size_t first,
                               bool may_add, uint32_t *numbers, size_t width)
{
    const size_t own_width = width ? 8 : 0;
    const uint32_t shift = 32 - table->bits;
    uint32_t hashes[GROUP], likely[GROUP];
    size_t places[GROUP];

    for (; first < cells.count; first += GROUP) {
        const size_t count = smaller(GROUP, cells.count - first);

        for (size_t at = 0; at < count; at++) {
            hashes[at] = hash_of(key_at(cells.starts.data, width, cells.bytes, first + at));
            __builtin_prefetch(table->slots + (hashes[at] >> shift));
        }
        for (size_t at = 0; at < count; at++) {
            places[at] = probe(table, hashes[at] >> shift, hashes[at]);
            const uint32_t held = (uint32_t)table->slots[places[at]];
            likely[at] = held - (held != 0);
            __builtin_prefetch((width ? (uint8_t *)table->starts : table->bytes) +
                               8 * (size_t)likely[at]);
        }
        for (size_t at = 0; width && at < count; at++)
            __builtin_prefetch(table->bytes + table->starts[likely[at]]);
        for (size_t at = 0; at < count; at++) {
            const key cell = key_at(cells.starts.data, width, cells.bytes, first + at);
            size_t slot = places[at];
            uint32_t held;

            while ((held = (uint32_t)table->slots[slot]) &&
                   !are_equal(cell, key_at(table->starts, own_width, table->bytes, held - 1)))
                slot = probe(table, slot + 1, hashes[at]);
            if (!held && may_add) {
                if (!add(table, cell, hashes[at], slot, width))
                    return first + at;
                held = (uint32_t)table->count;
            }
            numbers[first + at] = held - 1;
        }
    }
    return cells.count;
}

size_t spl_number_cells(spl_distinct *table, const spl_key_column *cells, size_t first,
                        bool may_add, uint32_t *numbers)
{
    if (!cells->starts.data)
        return number_with(table, *cells, first, may_add, numbers, 0);
    return cells->starts.bytes == 4 ? number_with(table, *cells, first, may_add, numbers, 4)
                                    : number_with(table, *cells, first, may_add, numbers, 8);
}

void spl_spread_slots(const spl_distinct *table, uint64_t *slots, uint32_t bits)
{
    const size_t mask = ((size_t)1 << bits) - 1;

    for (size_t old = 0; old < (size_t)1 << table->bits; old++) {
        const uint64_t slot = table->slots[old];
        size_t at = slot >> (64 - bits);

        if (!slot)
            continue;
        while (slots[at])
            at = (at + 1) & mask;
        slots[at] = slot;
    }
}
