/* Compares the vector paths with scalar ones and with the C library, on seeded input. It needs no
 * Python, so tests/aarch64 can run it under emulation. */
#include <inttypes.h>

#include "harness.h"
#include "text/number_print.h"
#include "text/shapes.h"

enum { LINES = 1000, LINE_CHARS = 128, MOST_CELLS = 3000 };

static uint64_t next_random(void)
{
    static uint64_t state = 1;

    state = state * 6364136223846793005 + 1442695040888963407;
    return state >> 32;
}

static uint64_t below(uint64_t limit)
{
    return (next_random() << 32 | next_random()) % limit;
}

/* Every length is as likely as another. */
static uint64_t with_digits(uint64_t most)
{
    return below(small_power_of_ten(1 + below(most)));
}

static size_t write_lines(char *text, const char *style, spl_type type, double *values)
{
    char *end = text;

    for (size_t line = 0; line < LINES; line++) {
        end += sprintf(end, "%" PRIu64 " %" PRIu64, 1 + with_digits(7), 1 + with_digits(3));
        char *const value = end;
        if (type != SPL_PATTERN)
            end += sprintf(end, style, ((double)below(1ULL << 53) * 0x1p-52 - 1) * 1000);
        *end++ = '\n';
        *end = 0;
        values[line] = strtod(value, NULL);
    }
    return (size_t)(end - text);
}

/* Both parsers must accept or refuse the text alike. */
static void compare_parsers(const char *text, size_t length, spl_line_format format)
{
    spl_parsed fast = new_parsed(&format, length), general = new_parsed(&format, length);
    spl_fault fault;
    const spl_status status = spl_parse_entries(text, length, &format, &fast, &fault);

    format.general_only = true;
    CHECK(status == spl_parse_entries(text, length, &format, &general, &fault));
    CHECK(fast.entries == general.entries && fast.lines == general.lines);
    CHECK(!memcmp(fast.values, general.values, fast.entries * value_size(format.type)));
    for (size_t at = 0; at < format.rank * fast.capacity; at += fast.capacity)
        CHECK(!memcmp(fast.coordinates + at, general.coordinates + at, 8 * fast.entries));
    free_parsed(&fast);
    free_parsed(&general);
}

static void check_parsing(const char *style, spl_type type)
{
    static char lines[LINES * LINE_CHARS];
    static double values[LINES];
    static shape_table table;
    const uint64_t sizes[] = {UINT32_MAX, UINT32_MAX};
    const spl_line_format format = {
        .rank = 2, .sizes = sizes, .base = 1, .value_fields = part_count(type), .type = type};
    const size_t length = write_lines(lines, style, type, values);
    char *const text = padded_line(lines, length - 1);
    spl_parsed parsed = new_parsed(&format, length);

    /* By itself, the vector path must take nearly every line. */
    memset(&table, 0, sizeof table);
    for (const char *line = text; line < text + length;) {
        line = spl_scan_shapes(line, text + length, &format, &parsed, &table);
        if (line < text + length) {
            line = strchr(line, '\n') + 1;
            parsed.lines++;
        }
    }
    CHECK(parsed.entries > LINES * 9 / 10);
    for (size_t at = 0; at < parsed.entries && type == SPL_F64; at++)
        CHECK(!memcmp((double *)parsed.values + at, &values[parsed.line_of[at]], 8));
    free_parsed(&parsed);

    compare_parsers(text, length, format);
    for (int round = 0; round < 20; round++) {
        const size_t at = below(length - 1);
        text[at] = "/:-. \n\xB5\x8A"[below(8)]; /* Neighbours of digits, and high bytes. */
        compare_parsers(text, length, format);
        text[at] = lines[at];
    }
    free(text);
}

static void check_printing(uint32_t bytes, uint64_t digits)
{
    static char items[8 * LINES], printed[LINES * LINE_CHARS], expected[LINES * LINE_CHARS];
    const spl_indices column = {items, bytes, false};
    const spl_batch batch = {LINES, 1, &column, items, SPL_PATTERN};
    const uint64_t base = below(2);
    char *end = expected;

    for (size_t at = 0; at < LINES; at++) {
        index_store(column, at, at % 300 == 7 ? 99999999 : with_digits(digits));
        end += sprintf(end, "%" PRIu64 "\n", index_load(column, at) + base);
    }
    const size_t length = spl_print_entries(&batch, base, printed);
    CHECK(length == (size_t)(end - expected) && !memcmp(printed, expected, length));
}

/* Any bits, and doubles of every length of digits. */
static void check_floats(spl_type type)
{
    static float_memo memo;
    float_texts block;
    uint64_t values[TEXT_BLOCK];
    const size_t size = value_size(type), count = 1 + below(TEXT_BLOCK);

    for (size_t at = 0; at < TEXT_BLOCK; at++)
        values[at] = type == SPL_F64 && below(2)
                         ? bits_of((double)with_digits(17) / (double)small_power_of_ten(below(20)))
                         : below(UINT64_MAX);
    memset(&memo, 0, sizeof memo);
    spl_print_floats(values, type, count, &memo, &block);
    for (size_t at = 0; at < count; at++) {
        char text[SPL_VALUE_CHARS];
        const char *const end = spl_print_float(text, type, (char *)values + at * size, false);
        CHECK(block.lengths[at] == end - text && !memcmp(block.texts[at], text, block.lengths[at]));
    }
}

/* One bit in each value that gets any, so that every byte and each sign is tried by itself. */
static spl_cells random_cells(spl_type type, size_t count)
{
    const size_t size = value_size(type), rarity = 1 + with_digits(2);
    uint8_t *const values = calloc(count, size);

    for (size_t at = 0; at < count; at++)
        if (below(rarity) == 0)
            values[at * size + below(size)] = below(2) ? 128 : (uint8_t)(1 << below(8));
    return (spl_cells){values, type, count, false};
}

static void check_nonzeros(spl_cells cells)
{
    static uint64_t places[MOST_CELLS + SPL_NONZERO_PADDING], values[2 * sizeof places / 8];
    const size_t size = value_size(cells.type);
    const size_t count = spl_list_nonzeros(&cells, 5, cells.count, places, values);
    const spl_nonzeros found = spl_count_nonzeros(&cells);
    size_t seen = 0;

    for (size_t at = 0; at < cells.count; at++) {
        const char *const value = (const char *)cells.values + at * size;
        if (is_zero(cells.type, value))
            continue;
        CHECK(places[seen] == 5 + at && !memcmp((char *)values + seen * size, value, size));
        seen++;
    }
    CHECK(seen == count && seen == found.count);
    CHECK(!seen || (found.first + 5 == places[0] && found.last + 5 == places[seen - 1]));
}

/* All that the kernels for strips and groups make of some cells. */
typedef struct {
    uint32_t counts[MOST_CELLS], coordinates[MOST_CELLS];
    uint64_t places[MOST_CELLS], by_columns[2 * MOST_CELLS], by_groups[2 * MOST_CELLS], fits;
} arrangement;

static void arrange(spl_cells cells, uint32_t slots, uint32_t group, arrangement *out)
{
    static uint32_t cursors[2 * MOST_CELLS];
    spl_dense_strip strip = {cells, cells.count / (2 * group), 2 * group};

    memset(out, 0, sizeof *out);
    strip.top.count = group + slots;
    spl_count_columns(&strip, out->counts);
    CHECK(spl_list_columns(&strip, 0, out->counts, cursors, out->places, out->by_columns));
    out->fits = spl_groups_fit(&cells, slots, group);
    spl_fill_groups(&cells, slots, group, (spl_indices){out->coordinates, 4, false},
                    out->by_groups);
}

static void check_dense(spl_type type)
{
    static arrangement with, without;
    const uint32_t group = below(2) ? 4 : 1 + (uint32_t)below(SPL_MAX_GROUP);
    const uint32_t slots = 1 + (uint32_t)below(group);
    spl_cells cells = random_cells(type, 2 * group * (1 + below(MOST_CELLS / (2 * group))));

    check_nonzeros(cells);
    arrange(cells, slots, group, &with);
    cells.no_vectors = true;
    check_nonzeros(cells);
    arrange(cells, slots, group, &without);
    CHECK(!memcmp(&with, &without, sizeof with));
    free((void *)(uintptr_t)cells.values);
}

int main(void)
{
    const char *const styles[] = {" %.1f", " %.6f", "\t%.15e", "   %+.12f\r", " %.17g"};

    for (size_t at = 0; at < sizeof styles / sizeof *styles; at++)
        check_parsing(styles[at], SPL_F64);
    check_parsing(" %.3f", SPL_F32);
    check_parsing(" %.0f", SPL_I64);
    check_parsing("", SPL_PATTERN);
    for (uint32_t bytes = 1; bytes <= 8; bytes *= 2)
        for (uint64_t digits = 1; digits <= 12; digits++)
            check_printing(bytes, digits);
    for (int round = 0; round < 400; round++)
        check_floats((spl_type)(round % (SPL_BF16 + 1)));
    for (int round = 0; round < 20 * SPL_PATTERN; round++)
        check_dense((spl_type)(round % SPL_PATTERN));
    return 0;
}
