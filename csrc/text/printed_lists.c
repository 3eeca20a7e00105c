/* The lists of MLIR's sparse_tensor.print: "1, 2", or in groups, "( 1, 2 ), ( 3, 4 )". */
#include "number_scan.h"

static inline bool is_punctuation(char c)
{
    return c == ' ' || c == ',' || c == '(' || c == ')' || c == '\t' || c == '\r' || c == '\n';
}

/* Whether the punctuation before item `index` is what its place calls for. MLIR has a comma between
 * complex values, and none between batches. */
static bool is_proper_gap(const char *text, const char *end, uint64_t index, uint64_t group)
{
    size_t commas = 0, opened = 0, closed = 0;

    for (; text < end; text++) {
        commas += *text == ',';
        opened += *text == '(';
        closed += *text == ')';
    }
    if (index == 0)
        return !commas && !closed;
    if (group && index % group == 0)
        return opened && opened == closed;
    return commas == 1 && !opened && !closed;
}

static spl_status read_item(const char *text, const char *end, const spl_printed_format *format,
                            void *to, uint64_t *rounded)
{
    if (scan_number(text, format->type, to) != end) {
        const spl_status status = spl_read_number(text, end, format->type, false, to, rounded);
        if (status != SPL_OK)
            return status;
    }
    if (format->is_unsigned && *text == '-') {
        const int64_t index = (int64_t)load_bytes(to, 8);
        const int64_t span = format->bits && format->bits < 63 ? (int64_t)1 << format->bits : 0;
        if (index < -span / 2)
            return SPL_INDEX_BELOW_BASE;
        store_bytes(to, (uint64_t)(index < 0 ? index + span : index), 8);
    }
    return SPL_OK;
}

spl_status spl_read_printed(const char *text, size_t length, const spl_printed_format *format,
                            void *items, size_t room, spl_printed_progress *progress,
                            spl_fault *fault)
{
    const size_t size = value_size(format->type);
    const char *const limit = text + length;

    for (size_t done = 0; done < room; done++, progress->items++) {
        const char *const gap = text + progress->position, *begin = gap;
        while (begin < limit && is_punctuation(*begin))
            begin++;
        const char *end = begin;
        while (end < limit && !is_punctuation(*end))
            end++;
        if (end == limit) /* The number may go on in the next piece of text. */
            break;

        const spl_status status =
            is_proper_gap(gap, begin, progress->items, format->group)
                ? read_item(begin, end, format, (char *)items + done * size, &progress->rounded)
                : SPL_EXTRA_FIELD;
        if (status != SPL_OK) {
            fault->offset = (uint64_t)(begin - text);
            fault->part = (uint64_t)(end - begin);
            return fail_at(fault, status, progress->items);
        }
        progress->position = (size_t)(end - text);
    }
    return SPL_OK;
}
