/* Drives every way in which a kernel can refuse its input, for the sanitizers and the leak check.
 */
#include "harness.h"

static void check_line(const char *line, spl_type type, spl_status expected, uint64_t offset)
{
    const uint64_t sizes[] = {9, 9};
    const size_t length = strlen(line) + 1;
    char *const text = padded_line(line, length - 1);

    for (int general_only = 0; general_only < 2; general_only++) {
        const spl_line_format format = {.rank = 2,
                                        .sizes = sizes,
                                        .base = 1,
                                        .value_fields = expected == SPL_NOT_REAL ? 2 : 1,
                                        .type = type,
                                        .general_only = general_only};
        spl_parsed parsed = new_parsed(&format, length);
        spl_fault fault = {0};

        CHECK(spl_parse_entries(text, length, &format, &parsed, &fault) == expected);
        CHECK(fault.offset == offset && parsed.entries == (expected == SPL_OK));
        free_parsed(&parsed);
    }
    free(text);
}

static void check_parsing(void)
{
    char *const endless = calloc(SPL_MAX_LINE + 1, 1);

    check_line("1 9 2.5", SPL_F64, SPL_OK, 0);
    check_line("1 2", SPL_F64, SPL_MISSING_FIELD, 3);
    check_line("1 2 3 4", SPL_F64, SPL_EXTRA_FIELD, 6);
    check_line("1 x 3", SPL_F64, SPL_BAD_INDEX, 2);
    check_line("1 0 3", SPL_F64, SPL_INDEX_BELOW_BASE, 2);
    check_line("1 -1 3", SPL_F64, SPL_INDEX_BELOW_BASE, 2);
    check_line("1 10 3", SPL_F64, SPL_INDEX_TOO_LARGE, 2);
    check_line("1 99999999999999999999 3", SPL_F64, SPL_INDEX_TOO_LARGE, 2);
    check_line("1 2 3e", SPL_F64, SPL_BAD_NUMBER, 4);
    check_line("1 2 3.5", SPL_I32, SPL_NOT_WHOLE, 4);
    check_line("1 2 3 4", SPL_F64, SPL_NOT_REAL, 6);
    check_line("1 2 128", SPL_I8, SPL_OVERFLOW, 4);
    check_line("1 2 65520", SPL_F16, SPL_OVERFLOW, 4);
    check_line("1 2 1e999", SPL_F64, SPL_OVERFLOW, 4);
    check_line(memset(endless, '1', SPL_MAX_LINE), SPL_F64, SPL_LINE_TOO_LONG, 0);
    free(endless);
}

static void check_list(const char *line, size_t width, spl_type type, spl_status expected)
{
    const spl_list_format format = {.type = type,
                                    .per_line = 2,
                                    .width = width,
                                    .is_index = type == SPL_U32,
                                    .ascending = true,
                                    .base = 1,
                                    .size = 9};
    void *const items = malloc(2 * value_size(type));
    size_t position = 0;
    spl_fault fault;

    CHECK(spl_read_list(line, strlen(line), &format, items, 2, &position, &(uint64_t){0}, &fault) ==
          expected);
    CHECK(fault.index == (expected == SPL_EXTRA_FIELD ? 2 : 1));
    free(items);
}

static void check_lists(void)
{
    for (size_t width = 0; width <= 6; width += 6) {
        check_list("     2", width, SPL_U32, SPL_MISSING_FIELD);
        check_list("     2     3     4", width, SPL_U32, SPL_EXTRA_FIELD);
        check_list("     2     x", width, SPL_U32, SPL_BAD_INDEX);
        check_list("     2     1", width, SPL_U32, SPL_INDEX_BELOW_BASE);
        check_list("     2    10", width, SPL_U32, SPL_INDEX_TOO_LARGE);
        check_list("     2   1.E", width, SPL_F64, SPL_BAD_NUMBER);
        check_list("     2 1+999", width, SPL_F64, SPL_OVERFLOW);
        check_list("     2   1.5", width, SPL_I64, SPL_NOT_WHOLE);
    }
}

static void check_cast(double real, double imaginary, spl_type to, spl_status expected)
{
    const double values[] = {1, 0, real, imaginary};
    void *const out = malloc(2 * value_size(to));
    uint64_t rounded = 0;
    spl_fault fault;

    CHECK(spl_cast(values, SPL_C128, 2, SPL_SAME, out, to, &rounded, &fault) == expected);
    CHECK(fault.index == 1);
    free(out);
}

static void check_casts(void)
{
    check_cast(1, 1, SPL_F64, SPL_NOT_REAL);
    check_cast(0.5, 0, SPL_I64, SPL_NOT_WHOLE);
    check_cast(NAN, 0, SPL_I64, SPL_NOT_WHOLE);
    check_cast(INFINITY, 0, SPL_I64, SPL_OVERFLOW);
    check_cast(0x1p63, 0, SPL_I64, SPL_OVERFLOW);
    check_cast(-1, 0, SPL_U8, SPL_OVERFLOW);
    check_cast(1e39, 0, SPL_BF16, SPL_OVERFLOW);
    check_cast(0, 1e39, SPL_C64, SPL_OVERFLOW);
}

/* A matrix whose keys read as two hexadecimal digits: the row, then the column. */
static spl_keys matrix_keys(spl_type type)
{
    static const spl_field fields[] = {{0, 4, 15}, {0, 0, 15}};

    return (spl_keys){.words = 1, .stride = 2, .levels = 2, .fields = fields, .type = type};
}

static void check_repeat(spl_type type, uint64_t value, spl_duplicates policy, spl_status expected)
{
    const spl_keys keys = matrix_keys(type);
    uint64_t records[] = {0x01, 1, 0x12, value, 0x12, value}, repeats = 0;
    size_t count = 3;
    spl_fault fault;

    CHECK(spl_reduce(&keys, records, &count, policy, &repeats, &fault) == expected);
    CHECK(records[2 * fault.index] == 0x12);
}

static void check_reducing(void)
{
    const spl_keys keys = matrix_keys(SPL_I64);
    uint64_t records[] = {0x00, 1, 0x10, 1, 0x11, 0, 0x12, 1, 0x13, 1};
    size_t count = 5;
    spl_fault fault;

    check_repeat(SPL_I64, 1, SPL_REFUSE, SPL_DUPLICATE);
    check_repeat(SPL_I64, INT64_MAX, SPL_SUM, SPL_OVERFLOW);
    check_repeat(SPL_U8, 128, SPL_SUM, SPL_OVERFLOW);
    check_repeat(SPL_F64, bits_of(1e308), SPL_SUM, SPL_OVERFLOW);
    CHECK(spl_fit_groups(&keys, records, &count, 2, &fault) == SPL_GROUP_TOO_FULL);
    CHECK(fault.index == 1 && fault.part == 3);
}

static void check_singleton(uint64_t second_key, spl_status expected, uint64_t parent)
{
    const spl_keys keys = matrix_keys(SPL_PATTERN);
    const uint64_t records[] = {0x00, 0, second_key, 0};
    uint32_t coordinates[3] = {0};
    const spl_window window = {{coordinates, 4, false}, 0, 3};
    const spl_level_plan levels[] = {{.format = SPL_DENSE, .fanout = 3, .span = 1},
                                     {.format = SPL_SINGLETON, .span = 2, .coordinates = window}};
    spl_fault fault;

    CHECK(spl_assemble(&keys, records, 2, NULL, levels, (spl_window){0}, &fault) == expected);
    CHECK(fault.index == 1 && fault.part == 1 && fault.offset == parent);
}

static void check_validation(void)
{
    int8_t items[] = {0, 2, 2, 1, -1};
    const spl_indices indices = {items, 1, true};
    const uint64_t parents[5] = {0};

    CHECK(spl_find_descent(indices, 0, 5) == 3);
    CHECK(spl_find_outside(indices, 0, 2, 0, 5) == 1);
    CHECK(spl_find_outside(indices, 0, 3, 0, 5) == 4);
    CHECK(spl_find_outside(indices, 1, 4, 0, 5) == 5);
    CHECK(spl_find_disorder(&indices, 1, true, parents, 0, 5) == 2);
    CHECK(spl_find_disorder(&indices, 1, false, parents, 0, 5) == 3);
}

int main(void)
{
    check_parsing();
    check_lists();
    check_casts();
    check_reducing();
    check_singleton(0x01, SPL_SECOND_CHILD, 0);
    check_singleton(0x20, SPL_NO_CHILD, 1);
    check_validation();
    return 0;
}
