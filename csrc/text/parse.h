/* What the line parsers share. Each fast one reads the lines that start before `end` for as
 * long as they suit it, and returns the start of the first that it has not read. */
#pragma once

#include "number_scan.h"

const char *spl_scan_skeleton(const char *line, const char *end, const spl_line_format *format,
                              spl_parsed *parsed);
const char *spl_scan_words(const char *line, const char *end, const spl_line_format *format,
                           spl_parsed *parsed);

typedef struct {
    const char *begin, *end;
} token;

/* Whether a line has as many cells as `cells` (see spl_line_format), but fills other ones. */
bool spl_shifts_cells(const char *line, uint64_t cells);

/* Returns the end of the dictionary at `brace`, or NULL if it does not close before `end`, which is
 * a newline. Sets `weight` only if it has one. */
const char *spl_find_weight(const char *brace, const char *end, token *weight);

static inline token unquoted(token field, char quote)
{
    const bool quoted =
        field.end - field.begin >= 2 && *field.begin == quote && field.end[-1] == quote;
    return (token){field.begin + quoted, field.end - quoted};
}

/* An index may be spelled as any whole number: numpy.savetxt writes 3 as 3.000000000000000000e+00.
 */
static inline spl_status read_index(token field, uint64_t base, uint64_t size, uint64_t *coordinate)
{
    const spl_status status =
        spl_read_number(field.begin, field.end, SPL_U64, true, coordinate, NULL);

    if (status == SPL_OVERFLOW)
        return *field.begin == '-' ? SPL_INDEX_BELOW_BASE : SPL_INDEX_TOO_LARGE;
    if (status != SPL_OK)
        return SPL_BAD_INDEX;
    if (*coordinate < base)
        return SPL_INDEX_BELOW_BASE;
    *coordinate -= base;
    return *coordinate < size ? SPL_OK : SPL_INDEX_TOO_LARGE;
}

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline bool is_letter(char c)
{
    return (unsigned char)((c | 0x20) - 'a') < 26;
}

static inline const char *skip_blanks(const char *text)
{
    while (is_blank(*text))
        text++;
    return text;
}

/* Steps over what parts two fields, or gives up. One space is by far the commonest. */
SPECIALISED const char *skip_gap(const char *text, char separator)
{
    if (separator ? *text != separator : UNLIKELY(*text != ' ') && *text != '\t')
        return NULL;
    text++;
    while (UNLIKELY((unsigned char)*text <= ' ') && is_blank(*text))
        text++;
    return text;
}

/* Steps over the letter that starts a line of entries, if the format has one, or gives up. */
SPECIALISED const char *skip_letter(const char *text, char letter)
{
    return !letter ? text : *text == letter ? skip_gap(text + 1, 0) : NULL;
}

/* Steps over up to `most` unsigned decimals, which are not read. */
static inline const char *skip_spare_fields(const char *text, size_t most, char separator)
{
    for (const char *field; most > 0 && (field = skip_gap(text, separator)) && is_digit(*field);
         most--)
        for (text = field; is_digit(*text) || *text == '.';)
            text++;
    return text;
}

SPECIALISED const char *skip_line_end(const char *text)
{
    if (LIKELY(*text == '\n'))
        return text + 1;
    text = skip_blanks(text);
    text += *text == '\r';
    return *text == '\n' ? text + 1 : NULL;
}

/* Accepts the entries up to `entries`, which were on consecutive lines. */
static inline void count_lines(spl_parsed *parsed, size_t entries)
{
    uint32_t *const restrict line_of = parsed->line_of;
    uint32_t line = parsed->lines;

    for (size_t entry = parsed->entries; entry < entries; entry++)
        line_of[entry] = line++;
    parsed->lines = line;
    parsed->entries = entries;
}

static inline spl_indices column_of(const spl_parsed *parsed, size_t dimension)
{
    return (spl_indices){parsed->coordinates + dimension * parsed->capacity,
                         parsed->is_narrow ? 4 : 8, false};
}

/* Like count_lines, for a parser that has not kept `greatest` up to date. */
static inline void accept_entries(spl_parsed *parsed, size_t rank, size_t entries)
{
    for (size_t dimension = 0; dimension < rank; dimension++) {
        const spl_indices column = column_of(parsed, dimension);
        uint64_t greatest = parsed->greatest[dimension];
        for (size_t entry = parsed->entries; entry < entries; entry++)
            greatest = index_load(column, entry) > greatest ? index_load(column, entry) : greatest;
        parsed->greatest[dimension] = greatest;
    }
    count_lines(parsed, entries);
}
