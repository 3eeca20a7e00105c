/* Kernels on runs of values of which many may be zero. -0.0 is a zero, and NaN is not. */

/* `count` values, of any type but pattern. */
typedef struct {
    const void *values;
    spl_type type;
    size_t count;
    bool no_vectors; /* So that tests can compare. */
} spl_cells;

/* ---- nonzeros.c ---- */

typedef struct {
    uint64_t count;
    uint64_t first, last; /* The cells at which they start and end, if there are any. */
} spl_nonzeros;

spl_nonzeros spl_count_nonzeros(const spl_cells *cells);

enum { SPL_NONZERO_PADDING = 64 };

/* Lists the non-zeros and their cells, numbered from `first`, and returns how many there are. It
 * stops once that exceeds `most`. Both arrays hold SPL_NONZERO_PADDING items more than `most`. */
size_t spl_list_nonzeros(const spl_cells *cells, uint64_t first, size_t most, uint64_t *places,
                         void *values);

/* ---- strips.c ---- */

/* The cells are the first row of a strip, which has `rows` rows that are `pitch` cells apart. */
typedef struct {
    spl_cells top;
    uint64_t rows, pitch;
} spl_dense_strip;

/* Adds each column's non-zeros to its count. */
void spl_count_columns(const spl_dense_strip *strip, uint32_t *counts);

/* Lists the non-zeros column after column, with their cells, of which the strip's first is `first`.
 * Returns false unless each column has its `counts`. `cursors` has two items per column. */
bool spl_list_columns(const spl_dense_strip *strip, uint64_t first, const uint32_t *counts,
                      uint32_t *cursors, uint64_t *places, void *values);

/* ---- groups.c ---- */

enum { SPL_MAX_GROUP = 64 };

/* Whether no group of `group` cells has more non-zeros than `slots`. */
bool spl_groups_fit(const spl_cells *cells, uint32_t slots, uint32_t group);

/* Writes `slots` coordinates and values for each group. A short group is padded with zeros at its
 * lowest free coordinates. */
void spl_fill_groups(const spl_cells *cells, uint32_t slots, uint32_t group,
                     spl_indices coordinates, void *values);

/* ---- fibres.c ---- */

/* `count` items of a level's positions, from item `first`. */
typedef struct {
    spl_indices items;
    uint64_t first, count;
} spl_fibre_ends;

/* Turns ascending cells, in fibres of `length`, into coordinates and positions. `before` entries
 * precede them. None is more than a fibre away from those that the positions mark. */
void spl_split_fibres(const uint64_t *places, size_t count, uint64_t length, uint64_t before,
                      spl_fibre_ends positions, spl_indices coordinates);
