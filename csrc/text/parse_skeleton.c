/* The quickest path, for AVX-512. Graphs, counts and fixed decimals have one skeleton: but for
 * their digits, all lines are the same. Then no line needs looking at by itself. The other
 * characters in a window of 64 bytes are compared with the skeleton, and their places say where the
 * numbers are.
 */
#include "shapes.h"

#if MAY_HAVE_AVX512
#include "vectors_avx512.h"

enum { WINDOW = 64, NUMBERS = 16, MOST_LINES = 8, MOST_DIGITS = 8 };
enum { MOST_DECIMALS = 4 }; /* From a window. Dividing a whole vector takes twice as long. */

/* A bone is a character that is no digit, and its run is the digits just before it. A window's
 * numbers are in order of lane, and then of line. */
typedef struct {
    size_t lines;              /* The most that are taken from a window. */
    bool has_fraction;         /* In a lane after the value's. */
    uint8_t bones[WINDOW];     /* Of line after line. */
    uint8_t least[WINDOW];     /* Digits in the run of each. */
    uint8_t leeway[WINDOW];    /* How many more it may have. */
    uint8_t ends[NUMBERS][8];  /* Eight times the bone of each number, as `pick_fours` wants. */
    uint32_t line_of[NUMBERS]; /* Of each number. */
    uint32_t bases[NUMBERS], limits[NUMBERS];
    uint64_t fractions[MOST_LINES]; /* The bone of each line's last lane. */
} skeleton;

/* The bone that ends a lane, among those of its line. */
static size_t bone_of_lane(const char *line, const line_shape *shape, size_t lane)
{
    size_t bones = 0;

    for (size_t at = 0; at < shape->starts[lane]; at++)
        bones += !is_digit(line[at]);
    return bones;
}

/* Returns how many a line has. So far, a run may be of any length or must be empty. */
static size_t learn_bones(const char *line, size_t length, skeleton *out)
{
    size_t count = 0;

    for (size_t at = 0; at < length; at++) {
        if (is_digit(line[at]))
            continue;
        out->bones[count] = (uint8_t)line[at];
        out->least[count] = at > 0 && is_digit(line[at - 1]);
        out->leeway[count] = out->least[count] ? WINDOW : 0;
        count++;
    }
    return count;
}

static void learn_lane(skeleton *out, size_t lane, size_t bone, size_t bones_per_line)
{
    for (size_t line = 0; line < out->lines; line++) {
        const size_t at = lane * out->lines + line;
        /* Packing takes two numbers from each of two vectors in turn. */
        const size_t word = at / 4 * 2 + at % 2 + at / 2 % 2 * (NUMBERS / 2);

        out->fractions[line] = bone + line * bones_per_line;
        out->line_of[at] = (uint32_t)line;
        memset(out->ends[word], (int)out->fractions[line], sizeof out->ends[word]);
    }
}

static bool learn_skeleton(const char *line, const spl_line_format *format, skeleton *out)
{
    const char *const newline = memchr(line, '\n', WINDOW);
    const size_t rank = format->rank;
    const size_t value_lanes = format->type == SPL_F64 ? SHORT_LANES : INTEGER_LANES;
    line_shape shape;

    if (!newline || rank >= NUMBERS - 1)
        return false;
    const size_t length = (size_t)(newline + 1 - line);
    if (!spl_learn_shape(line, length, format, value_lanes, &shape) || shape.parts[0].sign < 0)
        return false;

    memset(out, 0, sizeof *out);
    memset(out->line_of, UINT8_MAX, sizeof out->line_of);
    out->has_fraction = shape.parts[0].decimals > 0;
    const size_t lanes = rank + format->value_fields + out->has_fraction;
    const size_t bones = learn_bones(line, length, out);
    out->lines = smaller(out->has_fraction ? MOST_DECIMALS : MOST_LINES, NUMBERS / lanes);
    for (size_t lane = 0; lane < lanes; lane++) {
        const size_t bone = bone_of_lane(line, &shape, lane);
        /* A decimal's digits must stay below 2^53. */
        out->leeway[bone] = lane == rank && out->has_fraction ? MOST_DIGITS - 2 : MOST_DIGITS - 1;
        learn_lane(out, lane, bone, bones);
    }
    for (size_t at = 0; at < NUMBERS; at++) {
        const size_t lane = at / out->lines;
        out->bases[at] = lane < rank ? (uint32_t)format->base : 0;
        out->limits[at] =
            (uint32_t)smaller(lane < rank ? format->sizes[lane] : SIZE_MAX, INT32_MAX);
    }
    for (size_t at = bones; at < WINDOW; at++) {
        out->bones[at] = out->bones[at - bones];
        out->least[at] = out->least[at - bones];
        out->leeway[at] = out->leeway[at - bones];
    }
    return true;
}

/* Eight numbers, each as two of four digits. `starts` and `ends` are those of each bone's run. */
WITH_AVX512 SPECIALISED __m512i pick_fours(__m512i digits, __m512i starts, __m512i ends,
                                           const uint8_t *bones)
{
    const __m512i which = load_line(bones), back = each_word(0x0102030405060708);
    const __m512i places = _mm512_sub_epi8(_mm512_permutexvar_epi8(which, ends), back);
    const __mmask64 own = _mm512_cmpge_epi8_mask(places, _mm512_permutexvar_epi8(which, starts));

    return join_fours_widely(_mm512_maskz_permutexvar_epi8(own, places, digits));
}

/* The numbers of one lane, each in a word. */
WITH_AVX512 SPECIALISED __m512i take_lane(__m512i numbers, size_t first)
{
    const __m512i places = _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7) + each_word(first);

    return _mm512_maskz_permutexvar_epi32(0x5555, places, numbers);
}

/* The digits without their point are exact, so one division rounds correctly. */
WITH_AVX512 SPECIALISED __m256d make_decimals(__m512i wholes, __m512i fractions, __m512i decimals)
{
    const __m512d powers = _mm512_setr_pd(1e8, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7); /* Modulo 8. */
    const __m256d scales = _mm512_castpd512_pd256(_mm512_permutexvar_pd(decimals, powers));

    return (_mm256_cvtepi64_pd(_mm512_castsi512_si256(wholes)) * scales +
            _mm256_cvtepi64_pd(_mm512_castsi512_si256(fractions))) /
           scales;
}

/* It stores a whole vector, whatever the count of lines. */
WITH_AVX512 SPECIALISED void store_values(const skeleton *form, size_t rank, spl_type type,
                                          __m512i numbers, __m512i lengths, uint64_t *to)
{
    const __m512i wholes = take_lane(numbers, rank * form->lines);

    fetch_ahead(to, 1024, 1);
    if (type == SPL_I64) {
        _mm512_storeu_si512(to, wholes);
    } else if (!form->has_fraction) {
        _mm512_storeu_pd(to, _mm512_cvtepi64_pd(wholes));
    } else {
        const __m512i fractions = take_lane(numbers, (rank + 1) * form->lines);
        const __m512i decimals = _mm512_permutexvar_epi8(load_line(form->fractions), lengths);
        _mm256_storeu_pd((void *)to, make_decimals(wholes, fractions, decimals));
    }
}

WITH_AVX512 SPECIALISED void store_indices(__m512i numbers, size_t first, uint32_t *to)
{
    const __m512i places =
        _mm512_add_epi32(_mm512_zextsi256_si512(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)),
                         _mm512_set1_epi32((int)first));

    fetch_ahead(to, 512, 1);
    _mm256_storeu_si256((void *)to,
                        _mm512_castsi512_si256(_mm512_permutexvar_epi32(places, numbers)));
}

/* The whole lines at the start of a window, if they have the skeleton. */
typedef struct {
    size_t lines, bytes;
    __m512i digits;       /* Each byte less '0'. */
    __m512i starts, ends; /* Of each bone's run. */
    bool is_alike;
} window;

WITH_AVX512 SPECIALISED window survey(const char *line, const skeleton *form)
{
    const __m512i places = byte_places(), ones = _mm512_set1_epi8(1);
    const __m512i text = load_line(line), digits = _mm512_sub_epi8(text, _mm512_set1_epi8('0'));
    const uint64_t newlines = _pdep_u64(low_bits((unsigned)form->lines),
                                        _mm512_cmpeq_epi8_mask(text, _mm512_set1_epi8('\n')));
    const unsigned bytes = WINDOW - (unsigned)_lzcnt_u64(newlines);
    const __mmask64 others = _mm512_cmpgt_epu8_mask(digits, _mm512_set1_epi8(9));

    const __m512i bones = _mm512_mask_compress_epi8(text, others, text);
    const __m512i ends = _mm512_mask_compress_epi8(places, others, places);
    const __m512i starts = _mm512_maskz_permutexvar_epi8(~1ULL, _mm512_sub_epi8(places, ones),
                                                         _mm512_add_epi8(ends, ones));
    const __m512i excess = _mm512_sub_epi8(_mm512_sub_epi8(ends, starts), load_line(form->least));
    const __m512i wrong =
        _mm512_subs_epu8(excess, load_line(form->leeway)) | (bones ^ load_line(form->bones));
    const unsigned count = (unsigned)__builtin_popcountll(_bzhi_u64(others, bytes));

    return (window){(size_t)__builtin_popcountll(newlines),
                    bytes,
                    digits,
                    starts,
                    ends,
                    newlines && !_bzhi_u64(_mm512_test_epi8_mask(wrong, wrong), count)};
}

WITH_AVX512 SPECIALISED __m512i read_numbers(window seen, const skeleton *form)
{
    const __m512i front = pick_fours(seen.digits, seen.starts, seen.ends, form->ends[0]);
    const __m512i back = pick_fours(seen.digits, seen.starts, seen.ends, form->ends[NUMBERS / 2]);

    return _mm512_sub_epi32(join_eights_widely(front, back), load_line(form->bases));
}

/* Each turn works on three windows, as one alone would be a long chain of waiting instructions. */
WITH_AVX512 SPECIALISED const char *scan_windows(const char *line, const char *end,
                                                 const skeleton *restrict form, size_t rank,
                                                 spl_type type, spl_parsed *restrict parsed)
{
    const size_t capacity = parsed->capacity;
    uint32_t *const columns = (uint32_t *)parsed->coordinates, greatest[NUMBERS];
    uint64_t *const values = parsed->values;
    size_t entry = parsed->entries;
    window first = survey(line, form), second = survey(line + first.bytes, form);
    __m512i numbers = read_numbers(first, form), highest = _mm512_setzero_si512();

    while (first.is_alike && end - line >= 2 * WINDOW && entry + MOST_LINES <= capacity) {
        const __mmask16 real =
            _mm512_cmplt_epu32_mask(load_line(form->line_of), _mm512_set1_epi32((int)first.lines));

        if (UNLIKELY(_mm512_mask_cmpge_epu32_mask(real, numbers, load_line(form->limits))))
            break;
        highest = _mm512_mask_max_epu32(highest, real, highest, numbers);
        for (size_t lane = 0; lane < rank; lane++)
            store_indices(numbers, lane * form->lines, columns + 2 * lane * capacity + entry);
        if (type != SPL_PATTERN)
            store_values(form, rank, type, numbers, _mm512_sub_epi8(first.ends, first.starts),
                         values + entry);
        entry += first.lines;
        line += first.bytes;
        fetch_ahead(line, 2048, 1);

        first = second;
        second = survey(line + first.bytes, form);
        numbers = read_numbers(first, form);
    }

    _mm512_storeu_si512(greatest, highest);
    for (size_t at = 0; at < rank * form->lines; at++)
        if (greatest[at] > parsed->greatest[at / form->lines])
            parsed->greatest[at / form->lines] = greatest[at];
    parsed->skeleton_lines += entry - parsed->entries;
    count_lines(parsed, entry);
    return line;
}

WITH_AVX512 SPECIALISED const char *scan_by_rank(const char *line, const char *end,
                                                 const skeleton *form, size_t rank, spl_type type,
                                                 spl_parsed *parsed)
{
    switch (rank) {
    case 2: return scan_windows(line, end, form, 2, type, parsed);
    case 3: return scan_windows(line, end, form, 3, type, parsed);
    case 4: return scan_windows(line, end, form, 4, type, parsed);
    case 5: return scan_windows(line, end, form, 5, type, parsed);
    default: return scan_windows(line, end, form, rank, type, parsed);
    }
}

WITH_AVX512 const char *spl_scan_skeleton(const char *line, const char *end,
                                          const spl_line_format *format, spl_parsed *parsed)
{
    const spl_type type = format->type;
    skeleton form;

    if (!(type == SPL_PATTERN || type == SPL_I64 || (type == SPL_F64 && !format->whole)) ||
        end - line < 2 * WINDOW || !parsed->is_narrow || !learn_skeleton(line, format, &form))
        return line;
    if (type == SPL_PATTERN)
        return scan_by_rank(line, end, &form, format->rank, SPL_PATTERN, parsed);
    if (type == SPL_I64)
        return scan_by_rank(line, end, &form, format->rank, SPL_I64, parsed);
    return scan_by_rank(line, end, &form, format->rank, SPL_F64, parsed);
}

#endif
