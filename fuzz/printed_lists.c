/* The lists of sparse_tensor.print. Four bytes choose the format, and where the text is cut: read
 * in two pieces, it must give what it gives whole. */
#include "harness.h"

static spl_status read_up_to(const uint8_t *data, size_t length, const spl_printed_format *format,
                             char *items, size_t room, spl_printed_progress *progress)
{
    char *const text = calloc(length + SPL_TEXT_PADDING, 1);
    const size_t done = (size_t)progress->items;
    spl_fault fault;

    memcpy(text, data, length);
    const spl_status status =
        spl_read_printed(text, length, format, items + done * value_size(format->type), room - done,
                         progress, &fault);
    CHECK(status == SPL_OK || fault.offset + fault.part < length);
    CHECK(progress->position <= length && progress->items <= room);
    free(text);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 4)
        return 0;

    const bool is_index = data[1] & 1;
    const spl_printed_format format = {.type = is_index ? SPL_I64 : data[0] % SPL_C128,
                                       .group = data[1] >> 1 & 3,
                                       .is_unsigned = is_index,
                                       .bits = data[0] % 65};
    const size_t room = data[2], length = size - 4, bytes = room * value_size(format.type);
    char *const whole = calloc(bytes, 1), *const pieced = calloc(bytes, 1);
    spl_printed_progress at_once = {0}, in_turn = {0};

    const spl_status status = read_up_to(data + 4, length, &format, whole, room, &at_once);
    spl_status again =
        read_up_to(data + 4, smaller(data[3], length), &format, pieced, room, &in_turn);
    if (again == SPL_OK)
        again = read_up_to(data + 4, length, &format, pieced, room, &in_turn);
    CHECK(again == status && in_turn.items == at_once.items);
    CHECK(memcmp(whole, pieced, (size_t)at_once.items * value_size(format.type)) == 0);
    for (size_t at = 0; is_index && at < at_once.items; at++)
        CHECK((int64_t)load_bytes(whole + 8 * at, 8) >= 0);
    free(whole);
    free(pieced);
    return 0;
}
