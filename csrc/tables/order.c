/* Sorts distinct keys by their bytes: a radix sort from the front, seven bytes to a word. */
#include "internal.h"

enum { FEW = 32, WORD_BYTES = 7 };

typedef struct {
    uint64_t word; /* Seven bytes of the key, then how many it has from there on, up to 8. */
    uint64_t cell;
} item;

static void load_words(const spl_key_column *cells, item *items, size_t count, size_t depth)
{
    for (size_t at = 0; at < count; at++) {
        const uint64_t start = index_load(cells->starts, items[at].cell) + depth;
        const size_t left = index_load(cells->starts, items[at].cell + 1) - start;
        uint64_t word = 0;

        if (left > WORD_BYTES)
            word = load_bytes(cells->bytes + start, 8);
        else
            memcpy(&word, cells->bytes + start, left);
        items[at].word = (__builtin_bswap64(word) & ~(uint64_t)0xFF) | smaller(left, 8);
    }
}

static bool precedes(const spl_key_column *cells, item a, item b, size_t depth)
{
    if (a.word != b.word)
        return a.word < b.word;
    const uint64_t a_start = index_load(cells->starts, a.cell) + depth;
    const uint64_t b_start = index_load(cells->starts, b.cell) + depth;
    const size_t a_size = index_load(cells->starts, a.cell + 1) - a_start;
    const size_t b_size = index_load(cells->starts, b.cell + 1) - b_start;
    const int sign =
        memcmp(cells->bytes + a_start, cells->bytes + b_start, smaller(a_size, b_size));
    return sign ? sign < 0 : a_size < b_size;
}

static void sort_few(const spl_key_column *cells, item *items, size_t count, size_t depth)
{
    for (size_t next = 1; next < count; next++) {
        const item moved = items[next];
        size_t at = next;

        for (; at && precedes(cells, moved, items[at - 1], depth); at--)
            items[at] = items[at - 1];
        items[at] = moved;
    }
}

/* The largest bucket is left to the loop, so the recursion is at most log2(count) deep. */
static void sort_items(const spl_key_column *cells, item *items, item *spare, size_t count,
                       size_t depth)
{
    while (count > FEW) {
        uint64_t differing = 0;
        uint32_t ends[257] = {0};

        for (size_t at = 1; at < count; at++)
            differing |= items[at].word ^ items[0].word;
        if (!differing) { /* The keys are distinct, so all of them go on. */
            depth += WORD_BYTES;
            load_words(cells, items, count, depth);
            continue;
        }
        const unsigned shift = bit_length(differing | 0xFF) - 8;
        for (size_t at = 0; at < count; at++)
            ends[(items[at].word >> shift & 0xFF) + 1]++;
        for (size_t digit = 0; digit < 256; digit++)
            ends[digit + 1] += ends[digit];
        for (size_t at = 0; at < count; at++)
            spare[ends[items[at].word >> shift & 0xFF]++] = items[at];
        memcpy(items, spare, count * sizeof(item));

        size_t largest_start = 0, largest = 0;
        for (size_t digit = 0, start = 0; digit < 256; start = ends[digit++]) {
            const size_t size = ends[digit] - start;
            if (size > count / 2) {
                largest_start = start;
                largest = size;
            } else if (size > 1) {
                sort_items(cells, items + start, spare, size, depth);
            }
        }
        items += largest_start;
        count = largest;
    }
    sort_few(cells, items, count, depth);
}

void spl_order_cells(const spl_key_column *cells, uint64_t *scratch, uint32_t *order)
{
    item *items = (item *)scratch;

    for (size_t at = 0; at < cells->count; at++)
        items[at].cell = at;
    load_words(cells, items, cells->count, 0);
    sort_items(cells, items, items + cells->count, cells->count, 0);
    for (size_t at = 0; at < cells->count; at++)
        order[at] = (uint32_t)items[at].cell;
}
