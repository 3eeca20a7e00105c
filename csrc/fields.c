/* Long lists of numbers: parted by blanks, or in the fixed-width fields of a Fortran format. */
#include <stdio.h>

#include "number_scan.h"

enum { EXPONENT_CAP = 100000000 };

static inline bool is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

/* Respells a Fortran real for the general reader. Its exponent may lack the letter (1.0-100) or
 * have a blank for a sign (1.0E 05), and the format may imply a point and a scale. */
static spl_status read_fortran_real(const char *text, const char *end,
                                    const spl_list_format *format, void *to)
{
    const char *digits = text + (*text == '-' || *text == '+'), *rest = digits;
    char spelled[SPL_MAX_FIELD + 32];
    bool has_point = false;
    uint64_t rounded = 0;

    for (; rest < end && (is_digit(*rest) || *rest == '.'); rest++)
        has_point |= *rest == '.';
    const size_t length = (size_t)(rest - text);
    if (rest == digits) /* Infinity, NaN, or no number. */
        return spl_read_number(text, end, format->type, false, to, &rounded);
    if (length > SPL_MAX_FIELD)
        return SPL_BAD_NUMBER;

    long exponent = -format->scale;
    if (rest < end) {
        const bool lettered = (*rest | 0x21) == 'e' || (*rest | 0x20) == 'q';
        rest += lettered;
        const bool has_sign =
            rest < end && (*rest == '-' || *rest == '+' || (lettered && *rest == ' '));
        const bool negative = has_sign && *rest == '-';
        rest += has_sign;
        if (rest == end || !(lettered || has_sign))
            return SPL_BAD_NUMBER;
        for (exponent = 0; rest < end; rest++) {
            if (!is_digit(*rest))
                return SPL_BAD_NUMBER;
            if (exponent < EXPONENT_CAP)
                exponent = exponent * 10 + (*rest - '0');
        }
        exponent = negative ? -exponent : exponent;
    }
    memcpy(spelled, text, length);
    const int more =
        snprintf(spelled + length, 32, "e%ld", exponent - (has_point ? 0 : format->decimals));
    return spl_read_number(spelled, spelled + length + more, format->type, false, to, &rounded);
}

static spl_status read_index(const char *text, const char *end, const spl_list_format *format,
                             void *items, size_t at)
{
    const spl_indices indices = {items, (uint32_t)value_size(format->type), false};
    uint64_t index;
    const spl_status status = spl_read_number(text, end, SPL_U64, true, &index, NULL);

    if (status == SPL_OVERFLOW)
        return *text == '-' ? SPL_INDEX_BELOW_BASE : SPL_INDEX_TOO_LARGE;
    if (status != SPL_OK)
        return SPL_BAD_INDEX;
    const uint64_t least = format->ascending && at > 0 ? index_load(indices, at - 1) : 0;
    if (index < format->base + least)
        return SPL_INDEX_BELOW_BASE;
    if (index - format->base >= format->size)
        return SPL_INDEX_TOO_LARGE;
    index_store(indices, at, index - format->base);
    return SPL_OK;
}

/* One line of the text, and the items that it must supply. `field` ends up at any fault. */
typedef struct {
    const char *begin, *end;
    size_t first, count;
    const char *field, *field_end;
    size_t done;
} list_line;

static spl_status read_field(list_line *line, const spl_list_format *format, void *items)
{
    const size_t at = line->first + line->done;

    if (line->field == line->field_end)
        return SPL_MISSING_FIELD;
    if (format->is_index)
        return read_index(line->field, line->field_end, format, items, at);
    return read_fortran_real(line->field, line->field_end, format,
                             (char *)items + at * value_size(format->type));
}

static const char *next_word(list_line *line, const char *text)
{
    while (text < line->end && is_space(*text))
        text++;
    line->field = text;
    while (text < line->end && !is_space(*text))
        text++;
    return line->field_end = text;
}

static spl_status read_by_blanks(list_line *line, const spl_list_format *format, void *items)
{
    const char *text = next_word(line, line->begin);

    for (line->done = 0; line->done < line->count; line->done++) {
        const spl_status status = read_field(line, format, items);
        if (status != SPL_OK)
            return status;
        text = next_word(line, text);
    }
    return line->field == line->end ? SPL_OK : SPL_EXTRA_FIELD;
}

static spl_status read_by_width(list_line *line, const spl_list_format *format, void *items)
{
    const char *text = line->begin;

    for (line->done = 0; line->done < line->count; line->done++) {
        line->field = text;
        line->field_end = text += smaller(format->width, (size_t)(line->end - text));
        while (line->field < line->field_end && is_space(*line->field))
            line->field++;
        while (line->field < line->field_end && is_space(line->field_end[-1]))
            line->field_end--;
        const spl_status status = read_field(line, format, items);
        if (status != SPL_OK)
            return status;
    }
    next_word(line, text);
    /* A punched card could carry its own number in columns 73 to 80. */
    const bool card_number = line->field - line->begin >= 72 && line->end - line->begin <= 81 &&
                             line->field_end - line->begin == 80 &&
                             format->per_line * format->width <= 72;
    return line->field == line->end || card_number ? SPL_OK : SPL_EXTRA_FIELD;
}

static spl_status read_line(list_line *line, const spl_list_format *format, void *items)
{
    if (format->width == 0)
        return read_by_blanks(line, format, items);

    /* SciPy writes narrower fields than it declares, so a line that fails by width gets a second
     * chance, in which its words must be exactly the numbers that are due. */
    list_line again = *line;
    const spl_status status = read_by_width(line, format, items);
    return status == SPL_OK || read_by_blanks(&again, format, items) == SPL_OK ? SPL_OK : status;
}

spl_status spl_read_list(const char *text, size_t length, const spl_list_format *format,
                         void *items, size_t count, size_t *position, spl_fault *fault)
{
    for (size_t done = 0; done < count;) {
        const char *const begin = text + *position;
        const char *const newline = memchr(begin, '\n', length - *position);
        list_line line = {.begin = begin,
                          .end = newline ? newline : text + length,
                          .first = done,
                          .count = smaller(format->per_line, count - done)};

        next_word(&line, begin);
        if (line.field < line.end || *position == length) {
            const spl_status status = read_line(&line, format, items);
            if (status != SPL_OK) {
                fault->offset = (uint64_t)(line.field - text);
                fault->part = (uint64_t)(line.field_end - line.field);
                return fail_at(fault, status, done + line.done);
            }
            done += line.count;
        }
        *position = (size_t)(line.end - text) + (newline != NULL);
    }
    return SPL_OK;
}
