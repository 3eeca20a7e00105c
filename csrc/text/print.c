/* Entries as lines of text. */
#include "number_print.h"
#include "powers.h"
#include "vectors.h"

enum { LINES = TEXT_BLOCK / 2 }; /* A complex value has two numbers. */

/* A column of short numbers, each as its characters in a word and the length of those. A space
 * follows each and counts in its length, but after eight digits the word has no room for it. */
typedef struct {
    uint64_t characters[LINES];
    uint64_t lengths[LINES];
} spelled_column;

/* From best to worst, so that several columns are as their greatest. */
typedef enum { SPELLED_WITH_SPACES, SPELLED, NOT_SPELLED } spelling;

#ifdef HAS_VECTOR_CODE
/* The bits that are set in any item, which bound them all. */
SPECIALISED uint64_t bits_of_any(const char *items, size_t bytes)
{
    uint64_t any = 0;

    for (size_t at = 0; at < LINES * bytes; at += 8)
        any |= load_bytes(items + at, 8);
    return bytes == 8 ? any : (uint32_t)(any | any >> 32);
}

/* Many dimensions are short, and so are counts. A table gives those in half the time. */
SPECIALISED void look_up_numerals(const char *items, size_t bytes, const uint64_t *numerals,
                                  spelled_column *restrict out)
{
#pragma GCC unroll 8
    for (size_t at = 0; at < LINES; at++)
        out->characters[at] = numerals[load_bytes(items + at * bytes, bytes)];
    for (size_t at = 0; at < LINES; at++)
        out->lengths[at] = out->characters[at] >> 56;
}

WITH_VECTORS SPECIALISED spelling spell_items(const char *items, size_t bytes, uint64_t base,
                                              spelled_column *out)
{
    const uint64_t bound = bits_of_any(items, bytes);

    if (bound >= 1 << 27 || base > 1) /* Nine digits or more, or past the table's end. */
        return NOT_SPELLED;
    if (bound < 1 << NUMERAL_BITS)
        look_up_numerals(items, bytes, spl_numerals + base, out);
    else if (!spell_numbers(items, bytes, LINES, base, out->characters, out->lengths))
        return NOT_SPELLED;
    return bound < 9999999 ? SPELLED_WITH_SPACES : SPELLED;
}

WITH_VECTORS static spelling spell_column(spl_indices column, size_t first, uint64_t base,
                                          spelled_column *out)
{
    const char *const items = (const char *)column.data + first * column.bytes;
    uint64_t widened[LINES];

    fetch_ahead(items, 2 * LINES * column.bytes, LINES * column.bytes);
    if (column.bytes >= 4)
        return column.bytes == 4 ? spell_items(items, 4, base, out)
                                 : spell_items(items, 8, base, out);
    for (size_t at = 0; at < LINES; at++)
        widened[at] = index_load(column, first + at);
    return spell_items((const char *)widened, 8, base, out);
}
#endif

/* Spells LINES items of each column from `first` with vector code, where that applies. */
static spelling spell_columns(const spl_indices *columns, size_t rank, size_t first, uint64_t base,
                              spelled_column *out)
{
#ifdef HAS_VECTOR_CODE
    spelling worst = has_vectors() ? SPELLED_WITH_SPACES : NOT_SPELLED;

    for (size_t dimension = 0; dimension < rank && worst != NOT_SPELLED; dimension++) {
        const spelling own = spell_column(columns[dimension], first, base, &out[dimension]);
        worst = own > worst ? own : worst;
    }
    return worst;
#else
    (void)columns, (void)rank, (void)first, (void)base, (void)out;
    return NOT_SPELLED;
#endif
}

/* The texts of up to LINES entries, as far as they have been made ahead. */
typedef struct {
    size_t first, count;
    spelled_column indices[SPL_MAX_RANK], integers;
    float_texts floats;
} line_parts;

SPECIALISED char *print_spelled(char *end, const spelled_column *column, size_t at, spelling how)
{
    memcpy(end, &column->characters[at], 8);
    end += column->lengths[at];
    if (how != SPELLED_WITH_SPACES)
        end[-1] = ' ';
    return end;
}

SPECIALISED char *join_lines(const spl_batch *batch, const line_parts *made, size_t rank,
                             spl_type value_type, uint64_t base, spelling indices,
                             spelling integers, char *restrict end)
{
    const spl_type type = part_type(value_type);
    const size_t parts = part_count(value_type), first = made->first, count = made->count;

    for (size_t at = 0; at < count; at++) {
        fetch_ahead(end, 2048, 1);
        if (indices == SPELLED_WITH_SPACES) {
#pragma GCC unroll 3
            for (size_t dimension = 0; dimension < rank; dimension++)
                end = print_spelled(end, &made->indices[dimension], at, SPELLED_WITH_SPACES);
        }
        for (size_t dimension = 0; dimension < rank && indices != SPELLED_WITH_SPACES;
             dimension++) {
            if (indices == SPELLED) {
                end = print_spelled(end, &made->indices[dimension], at, SPELLED);
            } else {
                end = print_unsigned(end, index_load(batch->columns[dimension], first + at) + base);
                *end++ = ' ';
            }
        }
        for (size_t part = at * parts; part < (at + 1) * parts; part++) {
            if (!is_integer(type)) {
                memcpy(end, made->floats.texts[part], FLOAT_CHARS);
                end += made->floats.lengths[part];
                *end++ = ' ';
            } else if (integers != NOT_SPELLED) {
                end = print_spelled(end, &made->integers, at, SPELLED);
            } else {
                end = print_real(end, type,
                                 (const char *)batch->values + (first + at) * value_size(type));
                *end++ = ' ';
            }
        }
        end -= rank + parts > 0;
        *end++ = '\n';
    }
    return end;
}

SPECIALISED char *print_lines(const spl_batch *batch, size_t rank, spl_type value_type,
                              uint64_t base, float_memo *memo, char *end)
{
    const spl_type type = part_type(value_type);
    const size_t size = value_size(type), parts = part_count(value_type);
    /* A negative value passes for one that is too large to spell. */
    const spl_indices values = {(void *)batch->values, (uint32_t)size, is_signed_integer(type)};
    line_parts made;

    for (made.first = 0; made.first < batch->count; made.first += LINES) {
        spelling indices = NOT_SPELLED, integers = NOT_SPELLED;

        made.count = smaller(LINES, batch->count - made.first);
        if (made.count == LINES)
            indices = spell_columns(batch->columns, rank, made.first, base, made.indices);
        if (!is_integer(type)) {
            const char *const floats = (const char *)batch->values + made.first * parts * size;
            fetch_ahead(floats, 2 * LINES * parts * size, LINES * parts * size);
            spl_print_floats(floats, type, made.count * parts, memo, &made.floats);
        } else if (made.count == LINES && parts > 0) {
            integers = spell_columns(&values, 1, made.first, 0, &made.integers);
        }
        end = join_lines(batch, &made, rank, value_type, base, indices, integers, end);
    }
    return end;
}

SPECIALISED char *print_by_rank(const spl_batch *batch, spl_type type, uint64_t base,
                                float_memo *memo, char *text)
{
    switch (batch->rank) {
    case 2: return print_lines(batch, 2, type, base, memo, text);
    case 3: return print_lines(batch, 3, type, base, memo, text);
    default: return print_lines(batch, batch->rank, type, base, memo, text);
    }
}

size_t spl_print_more_entries(const spl_batch *batch, uint64_t base, float_memo *memo, char *text)
{
    switch (batch->type) {
    case SPL_F64: return (size_t)(print_by_rank(batch, SPL_F64, base, memo, text) - text);
    case SPL_I64: return (size_t)(print_by_rank(batch, SPL_I64, base, memo, text) - text);
    case SPL_PATTERN: return (size_t)(print_by_rank(batch, SPL_PATTERN, base, memo, text) - text);
    default: return (size_t)(print_lines(batch, batch->rank, batch->type, base, memo, text) - text);
    }
}

size_t spl_print_entries(const spl_batch *batch, uint64_t base, char *text)
{
    float_memo memo = {0};

    return spl_print_more_entries(batch, base, &memo, text);
}

size_t spl_print_arcs(const spl_batch *batch, char *text)
{
    char *end = text;

    for (size_t at = 0; at < batch->count; at++) {
        *end++ = 'a';
        for (size_t dimension = 0; dimension < 2; dimension++) {
            *end++ = ' ';
            end = print_unsigned(end, index_load(batch->columns[dimension], at) + 1);
        }
        *end++ = ' ';
        end = print_real(end, SPL_I64, (const char *)batch->values + at * 8);
        *end++ = '\n';
    }
    return (size_t)(end - text);
}
