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
                                    const spl_list_format *format, void *to, uint64_t *rounded)
{
    const char *digits = text + (*text == '-' || *text == '+'), *rest = digits;
    char spelled[SPL_MAX_FIELD + 32];
    bool has_point = false;

    for (; rest < end && (is_digit(*rest) || *rest == '.'); rest++)
        has_point |= *rest == '.';
    const size_t length = (size_t)(rest - text);
    const bool is_special = rest == digits || (rest < end && *rest == '#'); /* Or no number. */
    const bool is_plain = rest == end && !format->scale && (has_point || !format->decimals);
    if (is_special || is_plain)
        return spl_read_number(text, end, format->type, false, to, rounded);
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
    return spl_read_number(spelled, spelled + length + more, format->type, false, to, rounded);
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
    uint64_t *rounded;
} list_line;

static spl_status read_field(list_line *line, const spl_list_format *format, void *items)
{
    const size_t at = line->first + line->done;

    if (line->field == line->field_end)
        return SPL_MISSING_FIELD;
    if (format->is_index)
        return read_index(line->field, line->field_end, format, items, at);
    return read_fortran_real(line->field, line->field_end, format,
                             (char *)items + at * value_size(format->type), line->rounded);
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

/* Like next_word, but a sign after a whole exponent starts the next number: 5.0E-01-7.2E+00.
 * In a word too wide for one field, a sign is not taken for an exponent without a letter either. */
static const char *next_number(list_line *line, const char *text, size_t width)
{
    const char *const end = next_word(line, text);
    bool sign_parts = (size_t)(end - line->field) > width;

    for (text = line->field; text < end; text++) {
        if (sign_parts && text > line->field && (*text == '-' || *text == '+') &&
            is_digit(text[-1]))
            break;
        sign_parts |= (*text | 0x21) == 'e';
    }
    return line->field_end = text;
}

static spl_status read_by_blanks(list_line *line, const spl_list_format *format, void *items)
{
    const char *text = line->begin;

    for (line->done = 0; line->done < line->count; line->done++) {
        text = format->width ? next_number(line, text, format->width) : next_word(line, text);
        const spl_status status = read_field(line, format, items);
        if (status != SPL_OK)
            return status;
    }
    next_word(line, text);
    return line->field == line->end ? SPL_OK : SPL_EXTRA_FIELD;
}

/* Fortran ignores blanks in a field, and reads one that has nothing else as 0. Blanks between
 * digits are still refused, since they far more often mean that the width is wrong. */
static spl_status read_spaced_value(const list_line *line, const spl_list_format *format,
                                    void *items)
{
    char joined[SPL_MAX_FIELD] = {'0'};
    list_line own = *line;
    size_t length = 0;

    for (const char *text = line->field; text < line->field_end; text++) {
        const char last = length ? joined[length - 1] : 0;
        if (length == sizeof joined || (*text == ' ' && (is_digit(last) || last == '.')))
            return SPL_BAD_NUMBER;
        if (*text != ' ')
            joined[length++] = *text;
    }
    own.field = joined;
    own.field_end = joined + (length ? length : 1);
    return read_field(&own, format, items);
}

/* Whether the text from `tail` on, after the last field that is due, is safe to leave unread. */
static bool is_spare(list_line *line, const char *tail, const spl_list_format *format, bool lenient)
{
    const size_t stride = format->width + format->gap;
    const char *end = line->end;

    next_word(line, tail);
    while (end > tail && is_space(end[-1]))
        end--;
    /* A punched card could carry its own number in columns 73 to 80. */
    if (end == tail ||
        (line->field - line->begin >= 72 && end - line->begin <= 80 &&
         format->per_line * stride <= 72 + format->gap && (lenient || end - line->begin == 80)))
        return true;
    /* A short last line may keep fields of the line before, if they are not the rest of a number.
     */
    return lenient && line->count < format->per_line &&
           (is_space(*tail) || (size_t)(end - tail) % stride == 0);
}

static spl_status read_by_width(list_line *line, const spl_list_format *format, void *items,
                                bool lenient)
{
    const char *text = line->begin;

    for (line->done = 0; line->done < line->count; line->done++) {
        const size_t skip = line->done    ? format->gap
                            : line->first ? format->margin
                                          : format->first_margin;
        /* What is skipped must be blank, or a number that starts early would lose its sign. */
        for (size_t left = skip; left > 0 && text < line->end; left--, text++)
            if (!is_space(*text) && *text != ',') {
                next_word(line, text);
                return format->is_index ? SPL_BAD_INDEX : SPL_BAD_NUMBER;
            }
        const bool whole = format->width <= (size_t)(line->end - text);
        line->field = text;
        line->field_end = text += smaller(format->width, (size_t)(line->end - text));
        while (line->field < line->field_end && is_space(*line->field))
            line->field++;
        while (line->field < line->field_end && is_space(line->field_end[-1]))
            line->field_end--;
        const spl_status status = lenient && whole && !format->is_index
                                      ? read_spaced_value(line, format, items)
                                      : read_field(line, format, items);
        if (status != SPL_OK)
            return status;
    }
    return is_spare(line, text, format, lenient) ? SPL_OK : SPL_EXTRA_FIELD;
}

static spl_status read_line(list_line *line, const spl_list_format *format, void *items)
{
    if (format->width == 0)
        return read_by_blanks(line, format, items);

    /* SciPy writes narrower fields than it declares, so a line that fails by width gets a second
     * chance, in which its words must be exactly the numbers that are due. Fortran's own leniency
     * comes last, since it would misread such a line. */
    list_line again = *line;
    const uint64_t rounded_before = *line->rounded;
    const spl_status status = read_by_width(line, format, items, false);
    if (status == SPL_OK)
        return SPL_OK;
    *line->rounded = rounded_before;
    if (read_by_blanks(&again, format, items) == SPL_OK)
        return SPL_OK;
    *line->rounded = rounded_before;
    return read_by_width(&again, format, items, true) == SPL_OK ? SPL_OK : status;
}

spl_status spl_read_list(const char *text, size_t length, const spl_list_format *format,
                         void *items, size_t count, size_t *position, uint64_t *rounded,
                         spl_fault *fault)
{
    for (size_t done = 0; done < count;) {
        const char *const begin = text + *position;
        const char *const newline = memchr(begin, '\n', length - *position);
        list_line line = {.begin = begin,
                          .end = newline ? newline : text + length,
                          .first = done,
                          .count = smaller(format->per_line, count - done),
                          .rounded = rounded};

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
