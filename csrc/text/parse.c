/* Lines of entries. Fast paths read the clean ones; the general one here takes or blames the rest.
 */
#include "shapes.h"

/* After a line that has no shape, how far to go by words before trying shapes again. */
enum { DETOUR_BYTES = 2048 };
enum { BYTES_TO_REPAY = 2048 }; /* Learning a skeleton costs what it saves on this many. */

/* Where a line's fields end: before any comment, and any blanks or empty cells that trail. */
static const char *end_of_fields(const char *line, const char *newline, char separator)
{
    const char *end = line;

    for (; end < newline; end++) {
        const bool starts_word = end == line || is_blank(end[-1]) || end[-1] == separator;
        if (starts_word && (*end == '%' || (end[0] == '/' && end[1] == '/') ||
                            (*end == '#' && !spl_is_error_cell(end, (size_t)(newline - end)))))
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
    return unquoted(field, '"');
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

/* Counts before anything is read: on a short line the value would be blamed as an index. */
static spl_status count_fields(token rest, size_t fields, const spl_line_format *format,
                               token *field, uint64_t *number_of_field)
{
    for (*number_of_field = 0; rest.begin < rest.end; ++*number_of_field) {
        *field = next_field(&rest, format->separator);
        if (*number_of_field == fields + format->spare_fields)
            return SPL_EXTRA_FIELD;
    }
    field->begin = rest.end;
    return *number_of_field < fields ? SPL_MISSING_FIELD : SPL_OK;
}

/* In place, from the end, as each column has room for whole words. */
static void widen_columns(spl_parsed *parsed, size_t rank)
{
    for (size_t dimension = 0; dimension < rank; dimension++) {
        const spl_indices column = column_of(parsed, dimension);
        for (size_t at = parsed->entries; at-- > 0;)
            index_store(with_width(column, 8), at, index_load(with_width(column, 4), at));
    }
    parsed->is_narrow = false;
}

/* Reads one entry into slot `parsed->entries`. `field` and `number` end up at any fault.
 * The value is `weight`, if that is not NULL. */
static spl_status read_fields(token rest, const token *weight, const spl_line_format *format,
                              spl_parsed *parsed, token *field, uint64_t *number_of_field)
{
    const size_t fields = format->rank + (format->parenthesised ? 1 : format->value_fields);
    const size_t listed = weight ? format->rank : fields;
    uint64_t coordinates[SPL_MAX_RANK], rounded = 0;
    char value[16] = {0};
    spl_status status = count_fields(rest, listed, format, field, number_of_field);

    if (status == SPL_OK && weight && (weight->begin != NULL) != (format->value_fields > 0))
        status = SPL_UNEVEN_WEIGHTS;
    for (size_t at = 0; at < fields && status == SPL_OK; at++) {
        *number_of_field = at;
        *field = at < listed ? next_field(&rest, format->separator) : *weight;
        if (at < format->rank)
            status = read_index(*field, format->base, format->sizes[at], &coordinates[at]);
        else if (format->parenthesised)
            status = read_pair(*field, format, value, &rounded);
        else
            status = read_part(*field, format, at - format->rank, value, &rounded);
    }
    if (status != SPL_OK)
        return status;

    const size_t size = value_size(format->type);
    for (size_t dimension = 0; dimension < format->rank; dimension++)
        if (parsed->is_narrow && coordinates[dimension] > UINT32_MAX)
            widen_columns(parsed, format->rank);
    for (size_t dimension = 0; dimension < format->rank; dimension++)
        index_store(column_of(parsed, dimension), parsed->entries, coordinates[dimension]);
    copy_item((char *)parsed->values + parsed->entries * size, value, size);
    accept_entries(parsed, format->rank, parsed->entries + 1);
    parsed->rounded += rounded;
    return SPL_OK;
}

/* Reads a line of `row_length` values: all of them, or none. */
static spl_status read_row(token rest, const spl_line_format *format, spl_parsed *parsed,
                           token *field, uint64_t *number_of_field)
{
    const size_t parts = format->value_fields, size = value_size(format->type);
    uint64_t rounded = 0;
    spl_status status =
        count_fields(rest, format->row_length * parts, format, field, number_of_field);

    for (size_t at = 0; at < format->row_length && status == SPL_OK; at++) {
        char value[16] = {0};
        for (size_t part = 0; part < parts && status == SPL_OK; part++) {
            *field = next_field(&rest, format->separator);
            status = read_part(*field, format, part, value, &rounded);
        }
        copy_item((char *)parsed->values + (parsed->entries + at) * size, value, size);
        parsed->line_of[parsed->entries + at] = parsed->lines;
    }
    if (status != SPL_OK)
        return status;
    parsed->entries += format->row_length;
    parsed->lines++;
    parsed->rounded += rounded;
    return SPL_OK;
}

/* Whether a lettered line is a comment, or describes something other than an edge. */
static bool is_remark(token fields, spl_parsed *parsed)
{
    const char letter = (char)(*fields.begin | 0x20);
    const bool is_note = is_blank(fields.begin[1]) && strchr("nvdxf", letter);

    parsed->has_notes |= is_note;
    return is_note || letter == 'c';
}

/* Reads a line that is neither blank nor a comment. */
static spl_status read_line(token line, token fields, const spl_line_format *format,
                            spl_parsed *parsed, token *field, uint64_t *number_of_field)
{
    const char separator = format->separator;
    token weight = {NULL, NULL};

    *number_of_field = 0;
    if (format->lettered && is_letter(*fields.begin) && is_remark(fields, parsed)) {
        parsed->lines++;
        return SPL_OK;
    }
    if (format->lettered && (format->letter || is_letter(*fields.begin))) {
        *field = next_field(&fields, 0);
        if (field->end - field->begin != 1 || (*field->begin | 0x20) != format->letter)
            return SPL_WRONG_LETTER;
    }
    if (format->cells && spl_shifts_cells(line.begin, format->cells))
        return SPL_EMPTY_CELL;
    if (format->row_length)
        return read_row(fields, format, parsed, field, number_of_field);
    if (!format->dictionaries)
        return read_fields(fields, NULL, format, parsed, field, number_of_field);

    const char *const brace = memchr(fields.begin, '{', (size_t)(fields.end - fields.begin));
    if (brace) {
        const char *const after = spl_find_weight(brace, line.end, &weight);
        field->begin = brace;
        if (!after || end_of_fields(after, line.end, separator) > after)
            return SPL_BAD_DICTIONARY;
        fields.end = end_of_fields(fields.begin, brace, separator);
    }
    return read_fields(fields, &weight, format, parsed, field, number_of_field);
}

/* The first line before `end` that shifts the cells, or else `end`. */
static const char *find_shifted(const char *line, const char *end, uint64_t cells)
{
    while (line < end && !spl_shifts_cells(line, cells)) {
        const char *const newline = memchr(line, '\n', (size_t)(end - line));
        line = newline ? newline + 1 : end;
    }
    return line;
}

static const char *scan_clean_lines(const char *line, const char *end,
                                    const spl_line_format *format, spl_parsed *parsed,
                                    shape_table *shapes)
{
    const char *detour_end;

    do {
        if (MAY_HAVE_AVX512 && shapes->may_have_skeleton) {
            const char *const first = line;
            line = spl_scan_skeleton(line, end, format, parsed);
            shapes->may_have_skeleton = line - first >= BYTES_TO_REPAY;
        }
        if (!format->no_vectors)
            line = spl_scan_shapes(line, end, format, parsed, shapes);
        detour_end = line + smaller(DETOUR_BYTES, (size_t)(end - line));
        line = spl_scan_words(
            line, format->cells ? find_shifted(line, detour_end, format->cells) : detour_end,
            format, parsed);
    } while (line >= detour_end && line < end);
    return line;
}

spl_status spl_parse_entries(const char *text, size_t length, const spl_line_format *format,
                             spl_parsed *parsed, spl_fault *fault)
{
    const size_t parts = part_count(format->type);
    const bool fast = !format->general_only && !format->parenthesised && !format->dictionaries &&
                      !format->row_length && format->value_fields == parts &&
                      format->rank + parts > 0;
    const char *const end = text + length;
    shape_table shapes;

    shapes.count = shapes.matched = 0;
    shapes.has_avx512 = has_avx512() && !format->no_vectors && !format->no_avx512;
    shapes.may_have_skeleton = shapes.has_avx512;
    shapes.long_lines = shapes.long_values = shapes.long_fields = shapes.gave_up = false;

    for (const char *line = text; line < end;) {
        if (fast && (line = scan_clean_lines(line, end, format, parsed, &shapes)) == end)
            break;

        const char *const newline = memchr(line, '\n', (size_t)(end - line));
        token field = {line, line};
        spl_status status = newline - line >= SPL_MAX_LINE ? SPL_LINE_TOO_LONG : SPL_OK;
        const token fields = {skip_blanks(line), end_of_fields(line, newline, format->separator)};

        if (status == SPL_OK && fields.begin < fields.end)
            status =
                read_line((token){line, newline}, fields, format, parsed, &field, &fault->part);
        else
            parsed->lines += status == SPL_OK;
        if (status != SPL_OK) {
            fault->offset = (uint64_t)(field.begin - text);
            return fail_at(fault, status, (uint64_t)(line - text));
        }
        line = newline + 1;
    }
    return SPL_OK;
}

SPECIALISED void fold_columns(spl_indices rows, spl_indices columns, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        /* Coordinates are below 2^63, so the sign of their difference orders them. */
        const uint64_t row = index_load(rows, at), column = index_load(columns, at);
        const uint64_t gap = row - column, shortfall = gap & -(gap >> 63);
        index_store(rows, at, row - shortfall);
        index_store(columns, at, column + shortfall);
    }
}

void spl_fold_entries(spl_parsed *parsed)
{
    const spl_indices rows = column_of(parsed, 0), columns = column_of(parsed, 1);

    if (parsed->is_narrow)
        fold_columns(with_width(rows, 4), with_width(columns, 4), parsed->entries);
    else
        fold_columns(with_width(rows, 8), with_width(columns, 8), parsed->entries);
    parsed->greatest[0] = parsed->greatest[1] =
        either(parsed->greatest[0] > parsed->greatest[1], parsed->greatest[0], parsed->greatest[1]);
}
