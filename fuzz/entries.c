/* Entry text. Three bytes choose the line format; the fast and general paths must then agree. */
#include "harness.h"
#include "text/parse.h"

static spl_line_format choose_format(const uint8_t *choice, uint64_t *sizes)
{
    static const uint64_t limits[] = {(uint64_t)1 << 63, 1000, 1, 0};
    const spl_type type = (spl_type)(choice[0] & 15);
    const size_t rank = choice[0] >> 4 == 15 ? SPL_MAX_RANK : choice[0] >> 4;
    const size_t value_fields = type == SPL_PATTERN ? 0 : 1 + (choice[1] & 1);
    const bool lettered = rank == 2 && choice[2] & 64 && !(choice[1] & 0xE0);

    for (size_t dimension = 0; dimension < rank; dimension++)
        sizes[dimension] = limits[choice[2] & 3];
    return (spl_line_format){
        .rank = rank,
        .sizes = sizes,
        .base = choice[1] >> 1 & 1,
        .value_fields = value_fields,
        .type = type,
        .whole = choice[1] & 4,
        .parenthesised = value_fields == 2 && choice[1] & 8,
        .separator = "\0\0,;"[choice[1] >> 4 & 3],
        .dictionaries = value_fields < 2 && choice[1] & 64,
        .row_length = rank == 0 && value_fields && !(choice[1] & 8) ? choice[2] >> 2 & 3 : 0,
        .cells = choice[1] & 128 ? choice[2] >> 2 : 0,
        .spare_fields = rank == 2 ? choice[2] >> 4 & 3 : 0,
        .lettered = lettered,
        .letter = lettered && choice[2] & 128 ? 'a' : 0};
}

/* What is printed must read back as the same values. */
static void check_printing(const spl_parsed *parsed, spl_type type)
{
    const size_t size = value_size(type);
    const spl_batch batch = {parsed->entries, 0, NULL, parsed->values, type};
    const spl_line_format format = {.value_fields = is_complex(type) ? 2 : 1, .type = type};
    char *const text = calloc(batch.count * SPL_VALUE_CHARS + SPL_TEXT_PADDING, 1);
    const size_t length = spl_print_entries(&batch, 0, text);
    spl_parsed again = new_parsed(&format, length);
    spl_fault fault;

    CHECK(spl_parse_entries(text, length, &format, &again, &fault) == SPL_OK);
    CHECK(again.entries == batch.count);
    for (size_t at = 0; at < batch.count; at++)
        CHECK(spl_numbers_equal(spl_load_number(type, (char *)again.values + at * size),
                                spl_load_number(type, (char *)parsed->values + at * size)));
    free_parsed(&again);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 3)
        return 0;

    uint64_t sizes[SPL_MAX_RANK];
    spl_line_format format = choose_format(data, sizes);
    char *const text = padded_line(data + 3, size - 3);
    const size_t length = size - 2;
    spl_parsed fast = new_parsed(&format, length), general = new_parsed(&format, length);
    spl_fault fast_fault, fault;

    fast.is_narrow = true;
    format.no_avx512 = size % 2; /* The bytes that choose have no bit to spare. */
    const spl_status status = spl_parse_entries(text, length, &format, &fast, &fast_fault);
    format.general_only = true;
    CHECK(spl_parse_entries(text, length, &format, &general, &fault) == status);
    if (status != SPL_OK) {
        CHECK(fault.index == fast_fault.index && fault.offset == fast_fault.offset);
        CHECK(fault.index <= fault.offset && fault.offset < length);
    }
    CHECK(fast.entries == general.entries && fast.lines == general.lines);
    CHECK(fast.rounded == general.rounded);
    CHECK(memcmp(fast.greatest, general.greatest, sizeof fast.greatest) == 0);
    CHECK(memcmp(fast.values, general.values, fast.entries * value_size(format.type)) == 0);
    CHECK(memcmp(fast.line_of, general.line_of, fast.entries * 4) == 0);
    for (size_t dimension = 0; dimension < format.rank; dimension++) {
        const spl_indices found = column_of(&fast, dimension);
        for (size_t at = 0; at < fast.entries; at++)
            CHECK(index_load(found, at) == index_load(column_of(&general, dimension), at) &&
                  index_load(found, at) < sizes[dimension]);
    }
    if (format.type != SPL_PATTERN)
        check_printing(&fast, format.type);

    free_parsed(&fast);
    free_parsed(&general);
    free(text);
    return 0;
}
