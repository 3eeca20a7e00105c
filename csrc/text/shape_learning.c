/* Works out the shape of a line. */
#include "shapes.h"

#ifdef HAS_VECTOR_CODE
/* A walk along a line that is being learned. */
typedef struct {
    const char *line, *text;
    line_shape *shape;
    size_t lane;
} learner;

/* Gives the next digits to `lanes` lanes, the last eight to the last, and returns how many. */
static size_t learn_digits(learner *walk, size_t lanes)
{
    size_t count = 0;

    while (count < 8 * lanes && is_digit(walk->text[count]))
        count++;
    for (size_t lane = lanes, left = count; lane-- > 0;) {
        const size_t own = smaller(left, 8);
        left -= own;
        const size_t start = (size_t)(walk->text - walk->line) + left;
        for (size_t at = 0; at < own; at++)
            walk->shape->places[walk->lane + lane][8 - own + at] = (uint8_t)(start + at);
        walk->shape->starts[walk->lane + lane] = (uint8_t)start;
        walk->shape->lifts[walk->lane + lane] = own ? (uint64_t)1 << (64 - 8 * own) : 0;
    }
    walk->text += count;
    walk->lane += lanes;
    return count;
}

static bool learn_sign(learner *walk)
{
    const bool negative = *walk->text == '-';

    walk->text += negative || *walk->text == '+';
    return negative;
}

static bool learn_number(learner *walk, size_t lanes, number_shape *shape)
{
    shape->scale = shape->sign = learn_sign(walk) ? -1 : 1;
    if (learn_digits(walk, 1) == 0)
        return false;
    if (lanes == INTEGER_LANES)
        return true;

    const bool point = *walk->text == '.';
    if (!point && is_digit(*walk->text))
        return false;
    walk->text += point;
    const size_t decimals = learn_digits(walk, lanes == LONG_LANES ? 3 : 1);
    shape->decimals = (uint16_t)decimals;
    shape->scale *= (int32_t)small_power_of_ten(smaller(decimals, 8));
    shape->whole_unit = small_power_of_ten(smaller(decimals, 19));
    shape->whole_limit = (uint32_t)small_power_of_ten(smaller(8, 19 - smaller(decimals, 19)));
    if (lanes == SHORT_LANES)
        return true;

    if ((*walk->text | 0x21) != 'e')
        return learn_digits(walk, 1) == 0;
    walk->text++;
    shape->exponent_sign = learn_sign(walk) ? -1 : 1;
    return learn_digits(walk, 1) > 0;
}

bool spl_learn_picks(line_shape *shape, size_t rank, size_t lanes)
{
    uint8_t places[PICKED_BYTES];

    if (smaller(lanes, rank + 1) > PICKED_NUMBERS || lanes > rank + SHORT_LANES)
        return false;
    memset(places, UINT8_MAX, sizeof places);
    for (size_t lane = lanes, taken = 0; lane-- > 0;) {
        const size_t own = (bit_length(shape->lifts[lane]) + 7) / 8, digits = own ? 9 - own : 0;

        taken = (lane < rank ? 0 : taken) + digits;
        if (taken > 8)
            return false;
        for (size_t at = 0; at < digits; at++)
            places[8 * smaller(lane, rank) + 8 - taken + at] = (uint8_t)(shape->starts[lane] + at);
    }
    shape->picks = picks_for(places);
    return true;
}

bool spl_learn_shape(const char *line, size_t length, const spl_line_format *format,
                     size_t value_lanes, line_shape *shape)
{
    learner walk = {line, skip_letter(skip_blanks(line), format->letter), shape, 0};

    if (!walk.text || format->rank + format->value_fields * value_lanes > SHAPE_LANES)
        return false;
    if (format->cells && spl_shifts_cells(line, format->cells))
        return false;
    memset(shape, 0, sizeof *shape);
    memset(shape->places, (uint8_t)(length - 1), sizeof shape->places);
    for (size_t field = 0; field < format->rank + format->value_fields; field++) {
        if (field > 0 && !(walk.text = skip_gap(walk.text, format->separator)))
            return false;
        if (field < format->rank
                ? learn_digits(&walk, 1) == 0
                : !learn_number(&walk, value_lanes, &shape->parts[field - format->rank]))
            return false;
    }
    memset(shape->leeway, UINT8_MAX, sizeof shape->leeway);
    for (size_t at = 0; at < length; at++) {
        shape->text[at] = is_digit(line[at]) ? '0' : line[at];
        shape->leeway[at] = is_digit(line[at]) ? 9 : 0;
    }
    return skip_line_end(skip_spare_fields(walk.text, format->spare_fields, format->separator)) !=
           NULL;
}
#endif
