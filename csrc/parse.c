/* Lines of entries: a fast path for clean lines, and a general one that takes or blames the rest.
 */
#include "number_scan.h"

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline const char *skip_blanks(const char *text)
{
    while (is_blank(*text))
        text++;
    return text;
}

/* ---- The general path ---- */

typedef struct {
    const char *begin, *end;
} token;

/* Where a line's fields end: before any comment, and any blanks or empty cells that trail. */
static const char *end_of_fields(const char *line, const char *newline, char separator)
{
    const char *end = line;

    for (; end < newline; end++) {
        const bool starts_word = end == line || is_blank(end[-1]) || end[-1] == separator;
        if (starts_word && (*end == '#' || *end == '%' || (end[0] == '/' && end[1] == '/')))
            break;
    }
    while (end > line &&
           (is_blank(end[-1]) || end[-1] == '\r' || (separator && end[-1] == separator)))
        end--;
    return end;
}

/* Takes the next field off `rest`, which starts at one. */
static token next_field(token *rest, char separator)
{
    token field = {rest->begin, rest->begin};

    while (field.end < rest->end && (separator ? *field.end != separator : !is_blank(*field.end)))
        field.end++;
    rest->begin = field.end < rest->end ? skip_blanks(field.end + 1) : rest->end;
    while (field.end > field.begin && is_blank(field.end[-1]))
        field.end--;
    return field;
}

/* An index may be spelled as any whole number: numpy.savetxt writes 3 as 3.000000000000000000e+00.
 */
static spl_status read_index(token field, uint64_t base, uint64_t size, uint64_t *coordinate)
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

static spl_status read_part(token field, const spl_line_format *format, size_t part, char *value,
                            uint64_t *rounded)
{
    const spl_type type = part_type(format->type);
    double spare = 0;

    if (part == 0 || is_complex(format->type))
        return spl_read_number(field.begin, field.end, type, format->whole,
                               value + part * value_size(type), rounded);
    const spl_status status =
        spl_read_number(field.begin, field.end, SPL_F64, false, &spare, rounded);
    return status == SPL_OK && spare != 0 ? SPL_NOT_REAL : status;
}

static spl_status read_pair(token field, const spl_line_format *format, char *value,
                            uint64_t *rounded)
{
    const char *const comma = memchr(field.begin, ',', (size_t)(field.end - field.begin));

    if (!comma || *field.begin != '(' || field.end[-1] != ')')
        return SPL_BAD_NUMBER;
    const spl_status status = read_part((token){field.begin + 1, comma}, format, 0, value, rounded);
    return status ? status
                  : read_part((token){comma + 1, field.end - 1}, format, 1, value, rounded);
}

/* Reads one entry into slot `parsed->entries`. `field` and `number` end up at any fault. */
static spl_status read_fields(token rest, const spl_line_format *format, spl_parsed *parsed,
                              token *field, uint64_t *number_of_field)
{
    const size_t fields = format->rank + (format->parenthesised ? 1 : format->value_fields);
    uint64_t coordinates[SPL_MAX_RANK], rounded = 0;
    char value[16] = {0};

    /* Count first: on a short line the value would be blamed as an index. */
    token unread = rest;
    for (*number_of_field = 0; unread.begin < unread.end; ++*number_of_field) {
        *field = next_field(&unread, format->separator);
        if (*number_of_field == fields)
            return SPL_EXTRA_FIELD;
    }
    if (*number_of_field < fields) {
        field->begin = rest.end;
        return SPL_MISSING_FIELD;
    }

    for (size_t at = 0; at < fields; at++) {
        spl_status status;
        *number_of_field = at;
        *field = next_field(&rest, format->separator);
        if (at < format->rank)
            status = read_index(*field, format->base, format->sizes[at], &coordinates[at]);
        else if (format->parenthesised)
            status = read_pair(*field, format, value, &rounded);
        else
            status = read_part(*field, format, at - format->rank, value, &rounded);
        if (status != SPL_OK)
            return status;
    }

    const size_t size = value_size(format->type);
    for (size_t dimension = 0; dimension < format->rank; dimension++)
        parsed->coordinates[dimension * parsed->capacity + parsed->entries] =
            coordinates[dimension];
    copy_item((char *)parsed->values + parsed->entries * size, value, size);
    parsed->line_of[parsed->entries++] = parsed->lines;
    parsed->rounded += rounded;
    return SPL_OK;
}

/* ---- The fast path ---- */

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

SPECIALISED const char *skip_line_end(const char *text)
{
    if (LIKELY(*text == '\n'))
        return text + 1;
    text = skip_blanks(text);
    text += *text == '\r';
    return *text == '\n' ? text + 1 : NULL;
}

SPECIALISED const char *scan_value(const char *text, spl_type type, bool whole, char *to)
{
    const char *const end = scan_number(text, type, to);

    if (!is_integer(type) && UNLIKELY(whole)) {
        uint64_t ignored;
        return end == scan_unsigned(text + (*text == '-'), &ignored) ? end : NULL;
    }
    return end;
}

/* Reads clean lines, and returns the start of the first other one. */
SPECIALISED const char *scan_lines(const char *line, const char *end, const spl_line_format *format,
                                   spl_parsed *parsed, size_t rank, size_t value_fields,
                                   spl_type type, char separator)
{
    const size_t capacity = parsed->capacity, size = value_size(type);
    const uint64_t base = format->base, *const restrict sizes = format->sizes;
    const bool whole = format->whole;
    uint64_t *const restrict coordinates = parsed->coordinates;
    char *const restrict values = parsed->values;
    size_t entry = parsed->entries;

    for (; line < end && entry < capacity; entry++) {
        const char *text = UNLIKELY((unsigned char)*line <= ' ') ? skip_blanks(line) : line;

#pragma GCC unroll 5
        for (size_t dimension = 0; dimension < rank; dimension++) {
            uint64_t index;
            if (dimension > 0 && UNLIKELY(!(text = skip_gap(text, separator))))
                goto done;
            text = scan_unsigned(text, &index);
            if (UNLIKELY(!text || index - base >= sizes[dimension]))
                goto done;
            coordinates[dimension * capacity + entry] = index - base;
        }
        for (size_t part = 0; part < value_fields; part++) {
            if (rank + part > 0 && UNLIKELY(!(text = skip_gap(text, separator))))
                goto done;
            text =
                scan_value(text, part_type(type), whole, values + entry * size + part * size / 2);
            if (UNLIKELY(!text))
                goto done;
        }
        text = skip_line_end(text);
        if (UNLIKELY(!text || text - line > SPL_MAX_LINE))
            break;
        line = text;
    }
done:
    while (parsed->entries < entry)
        parsed->line_of[parsed->entries++] = parsed->lines++;
    return line;
}

SPECIALISED const char *scan_by_rank(const char *line, const char *end,
                                     const spl_line_format *format, spl_parsed *parsed,
                                     size_t value_fields, spl_type type)
{
    if (format->rank == 2)
        return scan_lines(line, end, format, parsed, 2, value_fields, type, 0);
    if (format->rank == 3)
        return scan_lines(line, end, format, parsed, 3, value_fields, type, 0);
    return scan_lines(line, end, format, parsed, format->rank, value_fields, type, 0);
}

static const char *scan_clean_lines(const char *line, const char *end,
                                    const spl_line_format *format, spl_parsed *parsed)
{
    const spl_type type = format->type;

    if (!format->separator) {
        switch (type) {
        case SPL_F64: return scan_by_rank(line, end, format, parsed, 1, SPL_F64);
        case SPL_I64: return scan_by_rank(line, end, format, parsed, 1, SPL_I64);
        case SPL_C128: return scan_by_rank(line, end, format, parsed, 2, SPL_C128);
        case SPL_PATTERN: return scan_by_rank(line, end, format, parsed, 0, SPL_PATTERN);
        default: break;
        }
    }
    return scan_lines(line, end, format, parsed, format->rank, format->value_fields, type,
                      format->separator);
}

spl_status spl_parse_entries(const char *text, size_t length, const spl_line_format *format,
                             spl_parsed *parsed, spl_fault *fault)
{
    const size_t parts = format->type == SPL_PATTERN ? 0 : is_complex(format->type) ? 2 : 1;
    const bool fast = !format->general_only && !format->parenthesised &&
                      format->value_fields == parts && format->rank + parts > 0;
    const char *const end = text + length;

    for (const char *line = text; line < end; parsed->lines++) {
        if (fast && (line = scan_clean_lines(line, end, format, parsed)) == end)
            break;

        const char *const newline = memchr(line, '\n', (size_t)(end - line));
        token field = {line, line};
        spl_status status = newline - line >= SPL_MAX_LINE ? SPL_LINE_TOO_LONG : SPL_OK;
        const token fields = {skip_blanks(line), end_of_fields(line, newline, format->separator)};

        if (status == SPL_OK && fields.begin < fields.end)
            status = read_fields(fields, format, parsed, &field, &fault->part);
        if (status != SPL_OK) {
            fault->offset = (uint64_t)(field.begin - text);
            return fail_at(fault, status, (uint64_t)(line - text));
        }
        line = newline + 1;
    }
    return SPL_OK;
}
