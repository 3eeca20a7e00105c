/* Records back to columns and values, or through those to text. */
#include "batches/codes.h"
#include "text/number_print.h"

SPECIALISED void unpack_field(spl_field field, const uint64_t *restrict records, size_t count,
                              size_t stride, char *restrict column, size_t bytes)
{
    for (size_t at = 0; at < count; at++)
        store_bytes(column + at * bytes, field_of(field, records + at * stride), bytes);
}

SPECIALISED void unpack_blocks(const spl_keys *keys, const uint64_t *records, size_t total,
                               size_t stride, const spl_indices *columns, char *values)
{
    const size_t size = value_size(keys->type);

    for (size_t first = 0; first < total; first += SPL_BLOCK) {
        const size_t count = smaller(SPL_BLOCK, total - first);
        const uint64_t *const block = records + first * stride;

        for (size_t level = 0; level < keys->levels; level++) {
            char *const column = (char *)columns[level].data + first * columns[level].bytes;
            if (columns[level].bytes == 4)
                unpack_field(keys->fields[level], block, count, stride, column, 4);
            else
                unpack_field(keys->fields[level], block, count, stride, column, 8);
        }
        extract_values(keys, block, count, stride, values + first * size);
    }
}

static void unpack(const spl_keys *keys, const uint64_t *records, size_t count,
                   const spl_indices *columns, void *values)
{
    if (keys->stride == 1)
        unpack_blocks(keys, records, count, 1, columns, values);
    else
        unpack_blocks(keys, records, count, keys->stride, columns, values);
}

WIDEST_PROCEDURE(spl_unpack, unpack,
                 (const spl_keys *keys, const uint64_t *records, size_t count,
                  const spl_indices *columns, void *values),
                 (keys, records, count, columns, values))

size_t spl_print_records(const spl_keys *keys, const uint64_t *records, size_t count,
                         const spl_indices *fields, const spl_batch *room, uint64_t base,
                         char *text)
{
    float_memo memo = {0};
    size_t length = 0;

    for (size_t first = 0; first < count; first += room->count) {
        spl_batch some = *room;

        some.count = smaller(room->count, count - first);
        spl_unpack(keys, records + first * keys->stride, some.count, fields, (void *)room->values);
        length += spl_print_more_entries(&some, base, &memo, text + length);
    }
    return length;
}
