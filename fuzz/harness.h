/* What the C programs here share. Buffers have their exact size, so that ASan sees any overrun. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "values.h"

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

/* A copy of `bytes`, then a newline, then the padding that the parsers may read. */
static inline char *padded_line(const void *bytes, size_t length)
{
    char *const text = malloc(length + 1 + SPL_TEXT_PADDING);

    memcpy(text, bytes, length);
    text[length] = '\n';
    memset(text + length + 1, '7', SPL_TEXT_PADDING); /* Digits, to tempt a scan past the end. */
    return text;
}

/* Room for the entries of `length` bytes, by the rule that text/interface.h gives. */
static inline spl_parsed new_parsed(const spl_line_format *format, size_t length)
{
    const size_t fields = format->rank + format->value_fields - format->parenthesised;
    const size_t capacity = length / (2 * (fields ? fields : 1)) + 1;

    return (spl_parsed){.capacity = capacity,
                        .coordinates = calloc(capacity * format->rank, 8),
                        .values = calloc(capacity, value_size(format->type)),
                        .line_of = calloc(capacity, 4)};
}

static inline void free_parsed(spl_parsed *parsed)
{
    free(parsed->coordinates);
    free(parsed->values);
    free(parsed->line_of);
}
