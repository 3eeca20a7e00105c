/* What spreadsheets and NetworkX put in a line besides numbers. */
#include "parse.h"

static bool ends_cell(const char *text, const char *end)
{
    return text == end || (unsigned char)*text <= ' ' || *text == ',' || *text == ';';
}

bool spl_is_error_cell(const char *text, size_t length)
{
    /* Excel's and Google's, then German, French, Spanish, Portuguese, Italian, Dutch and Russian.
     */
    static const char errors[] =
        "#N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC! #FIELD! #BLOCKED! #CONNECT! "
        "#BUSY! #UNKNOWN! #EXTERNAL! #PYTHON! #TIMEOUT! #GETTING_DATA #ERROR! #NA "
        "#NV #WERT! #BEZUG! #ZAHL! #VALEUR! #NOM? #NOMBRE! #NUL! #N/D #¡DIV/0! #¡VALOR! #¡REF! "
        "#¿NOMBRE? #¡NUM! #¡NULO! #VALOR! #NOME? #NÚM! #NULO! #VALORE! #RIF! #N/B #DEEL/0! "
        "#WAARDE! "
        "#VERW! #NAAM? #GETAL! #LEEG! #Н/Д #ДЕЛ/0! #ЗНАЧ! #ССЫЛКА! #ИМЯ? #ЧИСЛО! #ПУСТО! ";
    const char *const end = text + length, *rest = text;

    while (!ends_cell(rest, end))
        rest++;
    const size_t size = (size_t)(rest - text);
    while (rest < end && ends_cell(rest, end))
        rest++;
    const bool prose_follows =
        rest < end && (unsigned char)((*rest | 0x20) - 'a') < 26 &&
        !(end - rest >= 3 && (is_word(rest, rest + 3, "nan") || is_word(rest, rest + 3, "inf")));
    if (size < 3 || prose_follows)
        return false;
    for (const char *error = errors, *after; (after = strchr(error, ' ')); error = after + 1)
        if ((size_t)(after - error) == size && memcmp(error, text, size) == 0)
            return true;
    return false;
}

bool spl_shifts_cells(const char *line, uint64_t cells)
{
    uint64_t filled = 0, cell = 1;

    for (; *line != '\n' && *line != '#' && *line != '%' && *line != '/'; line++) {
        if (*line == '\t')
            cell <<= 1;
        else if ((unsigned char)*line > ' ')
            filled |= cell;
    }
    return cells >> 1 >= cell && cells >> 2 < cell && (filled | cell << 1) != cells;
}

/* The end of a key or value of a dictionary: the first colon, comma or brace that is its own. */
static const char *end_of_item(const char *text, const char *end)
{
    size_t depth = 0;

    for (char quote = 0; text < end; text++) {
        if (quote && *text == '\\' && text + 1 < end)
            text++;
        else if (quote)
            quote = *text == quote ? 0 : quote;
        else if (*text == '\'' || *text == '"')
            quote = *text;
        else if (depth == 0 && (*text == ':' || *text == ',' || *text == '}'))
            break;
        else if (*text == '(' || *text == '[' || *text == '{')
            depth++;
        else if (*text == ')' || *text == ']' || *text == '}')
            depth -= depth > 0;
    }
    return text;
}

static token trimmed(const char *begin, const char *end)
{
    begin = skip_blanks(begin);
    while (end > begin && is_blank(end[-1]))
        end--;
    return (token){begin, end};
}

/* Python 2 marks a string with u, and NumPy prints a number as a call: np.float64(1.5). */
static token unwrapped(token item)
{
    const size_t length = (size_t)(item.end - item.begin);
    const char *const opening = memchr(item.begin, '(', length);

    if (opening && length > 3 && memcmp(item.begin, "np.", 3) == 0 && item.end[-1] == ')')
        item = (token){opening + 1, item.end - 1};
    else if (length > 2 && item.begin[0] == 'u' && item.begin[1] == '\'')
        item.begin++;
    return unquoted(unquoted(item, '\''), '"');
}

const char *spl_find_weight(const char *brace, const char *end, token *weight)
{
    const char *text = skip_blanks(brace + 1);

    while (*text != '}') {
        const char *const colon = end_of_item(text, end);
        if (*colon != ':')
            return NULL;
        const token key = unwrapped(trimmed(text, colon));
        text = end_of_item(colon + 1, end);
        if (*text != ',' && *text != '}')
            return NULL;
        if (key.end - key.begin == 6 && memcmp(key.begin, "weight", 6) == 0)
            *weight = unwrapped(trimmed(colon + 1, text));
        text = skip_blanks(text + (*text == ','));
    }
    return text + 1;
}
