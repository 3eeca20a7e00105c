/* Row boundaries in delimited text, so that pieces of it can be parsed side by side. */
#include "internal.h"

static inline bool ends_line(uint8_t byte)
{
    return byte == '\n' || byte == '\r';
}

static inline bool opens_cell(const uint8_t *text, size_t at, uint8_t delimiter)
{
    return at == 0 || text[at - 1] == delimiter || ends_line(text[at - 1]);
}

typedef struct {
    size_t end; /* Just past the closing quote, or else the size of the text. */
    size_t lines;
    bool spans_rows; /* A line ends after a delimiter, as it would if the quote were a stray one. */
} quoted;

static quoted pass_quoted(const uint8_t *text, size_t size, size_t opening, uint8_t delimiter)
{
    quoted cell = {size, 0, false};
    bool has_delimiter = false;

    for (size_t at = opening + 1; at + 1 < size; at++) {
        if (text[at] == '"' && text[++at] != '"') {
            cell.end = at;
            break;
        }
        has_delimiter |= text[at] == delimiter;
        if (ends_line(text[at])) {
            cell.lines += text[at] == '\n' || text[at + 1] != '\n';
            cell.spans_rows |= has_delimiter;
        }
    }
    return cell;
}

spl_rows spl_cut_rows(uint8_t *text, size_t size, uint8_t delimiter, bool is_last)
{
    spl_rows rows = {0};
    size_t lines = 0;

    if (!is_last && size && text[size - 1] == '\r') /* Its line feed may be yet to come. */
        size--;
    for (size_t at = 0; at < size;) {
        const uint8_t *found = memchr(text + at, '"', size - at);
        const size_t quote = found ? (size_t)(found - text) : size;

        for (size_t end = quote; end > at; end--)
            if (ends_line(text[end - 1])) {
                rows.end = end;
                rows.inner_lines = lines;
                break;
            }
        at = quote + 1;
        if (!found || !opens_cell(text, quote, delimiter))
            continue;

        const size_t reach = smaller(size, quote + SPL_MAX_LINE);
        const quoted cell = pass_quoted(text, reach, quote, delimiter);
        const bool is_stray = delimiter == '\t' && cell.spans_rows;
        if (cell.end == size && !is_last && !is_stray)
            break;
        if (cell.end < reach && !is_stray &&
            (text[cell.end] == delimiter || ends_line(text[cell.end]))) {
            at = cell.end;
            lines += cell.lines;
        } else if (delimiter == '\t') {
            text[quote] = SPL_BARE_QUOTE;
            rows.has_bare_quotes = true;
        } else {
            rows.is_broken = true;
            break;
        }
    }
    return rows;
}

size_t spl_find_row(const uint8_t *text, size_t size, uint8_t delimiter, size_t row)
{
    size_t at = 0;

    while (at < size && row) {
        if (text[at] == '"' && opens_cell(text, at, delimiter)) {
            at = pass_quoted(text, size, at, delimiter).end;
            continue;
        }
        row -= text[at] == '\n' || (text[at] == '\r' && (at + 1 == size || text[at + 1] != '\n'));
        at++;
    }
    return at;
}
