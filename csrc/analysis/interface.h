/* Kernels behind reports, checks and comparisons. */

/* ---- survey.c ---- */

typedef struct {
    uint64_t zeros, nans, infinities;
    uint64_t least, greatest; /* Indices; by modulus if complex; `count` if all are NaN. */
} spl_value_survey;

void spl_survey_values(const void *values, spl_type type, size_t count, spl_value_survey *survey);

typedef struct {
    uint64_t below, above;
    uint64_t bad_diagonal; /* The first diagonal entry that differs from its mirror, or `count`. */
} spl_triangle_survey;

void spl_survey_triangles(const spl_batch *batch, spl_mirror mirror, spl_triangle_survey *survey);

/* The columns, as bits, that decrease between neighbours which agree in the `tied` columns. */
uint64_t spl_find_decreasing(const spl_batch *batch, uint64_t tied);

/* Counts the entries of a matrix into a grid whose cells cover `steps[0]` by `steps[1]`. */
void spl_bin(const spl_batch *batch, const uint64_t *steps, size_t grid_width, uint64_t *grid);

/* ---- compare.c ---- */

/* Sorted records without duplicates. `at` moves; `last` says that no more will follow. */
typedef struct {
    const spl_keys *keys;
    const uint64_t *records;
    size_t count;
    size_t at;
    bool last;
} spl_cursor;

/* The index of a record on each side, or -1 where that side has none. */
typedef struct {
    int64_t a, b;
} spl_pair;

typedef struct {
    double rtol, atol;
    spl_mirror mirror; /* Applied to b. */
    uint64_t differences;
    size_t room; /* The first this many differences go to `first`. */
    spl_pair *first;
    double largest_gap; /* Negative until there is a difference. */
    spl_pair largest;
} spl_comparison;

/* Merges two cursors with the same key fields, until one needs more records or both end. */
void spl_compare(spl_cursor *a, spl_cursor *b, spl_comparison *comparison);
