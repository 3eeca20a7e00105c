/* Arrays as the initialisers of C and C++. */
#include "number_print.h"

static char *append(char *text, const char *word)
{
    const size_t length = strlen(word);

    memcpy(text, word, length);
    return text + length;
}

/* Shortest decimals are exact, and unlike hexadecimal floats they are valid in C++11. */
static char *print_floating(char *text, spl_type type, const char *value)
{
    const size_t size = value_size(type);
    const double wide = spl_load_float(type, value);

    if (isfinite(wide))
        return append(spl_print_float(text, type, value, true), type == SPL_F32 ? "f" : "");
    const bool is_negative = load_bytes(value, size) >> (8 * size - 1);
    return append(append(text, is_negative ? "-" : ""), isnan(wide) ? "NAN" : "INFINITY");
}

/* A decimal literal is signed, so those past the greatest one need another spelling. */
static char *print_whole(char *text, spl_type type, const char *value)
{
    const uint64_t top = (uint64_t)1 << 63;

    if (type == SPL_I64 && load_bytes(value, 8) == top)
        return append(text, "INT64_MIN");
    const bool is_huge = type == SPL_U64 && load_bytes(value, 8) >= top;
    return append(print_real(text, type, value), is_huge ? "u" : "");
}

size_t spl_print_initialisers(const void *values, spl_type type, size_t count, size_t per_line,
                              char *text)
{
    const size_t size = value_size(type);
    const char *value = values;
    char *end = text;

    for (size_t at = 0, column = 0; at < count; at++, value += size) {
        end = append(end, column ? " " : "    ");
        end = is_integer(type) ? print_whole(end, type, value) : print_floating(end, type, value);
        column = column + 1 < per_line && at + 1 < count ? column + 1 : 0;
        end = append(end, column ? "," : ",\n");
    }
    return (size_t)(end - text);
}
