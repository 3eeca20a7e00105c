/* Arrays as lists of numbers. */
#include <stdio.h>

#include "number_print.h"

static char *append(char *text, const char *word)
{
    while (*word)
        *text++ = *word++;
    return text;
}

static char *print_six_digits(char *text, double value)
{
    char local[32];
    bool in_point = false;

    snprintf(local, sizeof local, "%g", value);
    /* Whatever the locale wrote for the point, in however many bytes, becomes one '.'. */
    for (const char *c = local; *c; c++) {
        const bool plain = strchr("0123456789+-einfa", *c) != NULL;
        if (plain || !in_point)
            *text++ = plain ? *c : '.';
        in_point = !plain;
    }
    return text;
}

static char *print_styled(char *text, spl_type type, const char *value, spl_style style)
{
    if (is_integer(type) || style == SPL_STYLE_SPACED)
        return print_real(text, type, value);
    if (style == SPL_STYLE_MLIR)
        return print_six_digits(text, spl_load_float(type, value));

    /* JSON readers take numbers as doubles, so a narrower float is printed as the double it equals.
     * Without its point, they would take -0.0 for the integer 0. */
    const double wide = spl_load_float(type, value);
    const char *const quote = isfinite(wide) ? "" : "\"";
    return append(spl_print_float(append(text, quote), SPL_F64, &wide, true), quote);
}

size_t spl_print_list(const void *values, spl_type type, size_t count, spl_style style, char *text)
{
    static const struct {
        const char *open, *separator, *close;
    } marks[] = {{"", " ", ""}, {"[", ", ", "]"}, {"( ", ", ", " )"}};
    const size_t size = value_size(type);
    const char *value = values;
    char *end = text;

    for (size_t at = 0; at < count; at++, value += size) {
        if (is_complex(type)) {
            end = print_styled(append(end, marks[style].open), part_type(type), value, style);
            end = append(end, marks[style].separator);
            end = append(print_styled(end, part_type(type), value + size / 2, style),
                         marks[style].close);
        } else {
            end = print_styled(end, type, value, style);
        }
        end = append(end, marks[style].separator);
    }
    return (size_t)(end - text);
}
