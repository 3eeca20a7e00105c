/* Fortran fields and lists of numbers. Five bytes choose the format and how many items are due. */
#include "harness.h"

static spl_list_format choose_format(const uint8_t *choice)
{
    static const spl_type index_types[] = {SPL_U8, SPL_U16, SPL_U32, SPL_U64};
    const bool is_index = choice[1] & 1;
    const spl_type type = is_index ? index_types[choice[0] & 3] : choice[0] % SPL_C128;

    return (spl_list_format){.type = type,
                             .per_line = 1 + choice[2] % 16,
                             .width = choice[3] == 255 ? SPL_MAX_FIELD : choice[3] % 40,
                             .decimals = choice[1] >> 3,
                             .scale = choice[2] / 16 - 8,
                             .is_index = is_index,
                             .ascending = choice[1] & 2,
                             .base = choice[1] >> 2 & 1,
                             .size = (uint64_t)1 << (8 * value_size(type) - 1),
                             .first_margin = choice[0] >> 7,
                             .margin = choice[0] >> 6 & 1,
                             .gap = choice[0] >> 5 & 1};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 5)
        return 0;

    const spl_list_format format = choose_format(data);
    const size_t count = data[4], length = size - 5;
    const char *const text = (const char *)data + 5; /* This reader is promised no padding. */
    const spl_indices items = {calloc(count, value_size(format.type)), value_size(format.type),
                               false};
    size_t position = 0;
    spl_fault fault;

    if (spl_read_list(text, length, &format, items.data, count, &position, &(uint64_t){0},
                      &fault) != SPL_OK) {
        CHECK(fault.index <= count);
        CHECK(position <= fault.offset && fault.offset + fault.part <= length);
    } else if (format.is_index) {
        CHECK(spl_find_outside(items, 0, format.size, 0, count) == count);
        CHECK(!format.ascending || spl_find_descent(items, 0, count) == count);
    }
    CHECK(position <= length);
    free(items.data);
    return 0;
}
