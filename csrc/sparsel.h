/* The storage engine's interface, and its cffi declaration: keep it free of preprocessor lines.
 *
 * The caller owns every buffer. No function keeps a pointer, does I/O or starts a thread, so any
 * number of calls may run at once on disjoint outputs. */

enum {
    SPL_MAX_RANK = 32,
    SPL_MAX_LEVELS = 64,
    SPL_MAX_LINE = 1048576, /* Bytes in one line of entry text. */
    SPL_TEXT_PADDING = 80,  /* Bytes that must be readable after text, or writable after output. */
    SPL_VALUE_CHARS = 64,   /* Room for one printed value of any type, with its punctuation. */
    SPL_MAX_BLOCK_HEIGHT = 4,
    SPL_BLOCK = 256 /* Entries in one remap register. */
};

typedef enum {
    SPL_OK,
    SPL_MISSING_FIELD,
    SPL_EXTRA_FIELD,
    SPL_BAD_INDEX,
    SPL_INDEX_BELOW_BASE,
    SPL_INDEX_TOO_LARGE,
    SPL_BAD_NUMBER,
    SPL_NOT_WHOLE,
    SPL_NOT_REAL,
    SPL_OVERFLOW,
    SPL_LINE_TOO_LONG,
    SPL_DUPLICATE,
    SPL_GROUP_TOO_FULL,
    SPL_NO_CHILD,
    SPL_SECOND_CHILD,
    SPL_EMPTY_CELL,
    SPL_BAD_DICTIONARY,
    SPL_UNEVEN_WEIGHTS
} spl_status;

/* Where a call failed. Each function says which members it sets. */
typedef struct {
    uint64_t index;
    uint64_t offset;
    uint64_t part;
} spl_fault;

typedef enum {
    SPL_F64,
    SPL_F32,
    SPL_F16,
    SPL_BF16,
    SPL_I64,
    SPL_I32,
    SPL_I16,
    SPL_I8,
    SPL_U64,
    SPL_U32,
    SPL_U16,
    SPL_U8,
    SPL_BOOL,
    SPL_C128,
    SPL_C64,
    SPL_PATTERN /* No bytes; every value is 1. */
} spl_type;

/* An array of positions or coordinates. Signed items widen by two's complement. */
typedef struct {
    void *data;
    uint32_t bytes;
    bool is_signed;
} spl_indices;

/* A chunk of entries, one column per coordinate. */
typedef struct {
    size_t count;
    size_t rank;
    const spl_indices *columns;
    const void *values;
    spl_type type;
} spl_batch;

/* The bits of a key that hold one level's coordinate. A field never straddles two words. */
typedef struct {
    uint32_t word;
    uint32_t shift;
    uint64_t mask;
} spl_field;

/* A record is `stride` 64-bit words: a key of `words` words, most significant first, then a value.
 * A `coded` record has no words for its value. Its code is in the key's spare bits instead. */
typedef struct {
    size_t words;
    size_t stride;
    size_t levels;
    const spl_field *fields;
    spl_type type;
    uint32_t spare; /* Low bits of the last word, under the fields, that are no part of the key. */
    bool coded;
    uint32_t decimals;
} spl_keys;

/* ---- parse.c ---- */

typedef struct {
    size_t rank;
    const uint64_t *sizes;
    uint64_t base;
    size_t value_fields; /* 0, 1, or 2 for real and imaginary parts. */
    spl_type type;
    bool whole;         /* The file promises whole numbers. */
    bool parenthesised; /* The two parts are written "(re,im)". */
    char separator;     /* ',' or ';', or 0 for blanks. */
    bool general_only;  /* Skip the fast paths, so that tests can compare them with it. */
    bool no_vectors;    /* Skip only the one that needs AVX2. */
    bool dictionaries;  /* A line may end in a Python dictionary, whose 'weight' is the value. */
    size_t row_length;  /* If not 0, the rank is, and a line holds this many entries. */
    uint64_t cells; /* If not 0, a bit per filled cell between tabs, and one after the last cell.
                     * A line with as many cells must fill the same ones. */
} spl_line_format;

typedef struct {
    size_t capacity;       /* Items per column. An entry of n fields needs 2n bytes of text. */
    uint64_t *coordinates; /* `rank` columns of `capacity` items, counted from 0. */
    void *values;
    uint32_t *line_of; /* Each entry's line. */
    size_t entries;
    uint32_t lines;
    uint64_t greatest[SPL_MAX_RANK]; /* Coordinate in each dimension. */
    uint64_t rounded;                /* Whole numbers that the value type could not hold exactly. */
} spl_parsed;

/* Appends the entries of `text`, which ends in a newline. Stops at the first bad line, which is
 * line `parsed->lines`: it starts at byte `index`, and its field `part` at byte `offset` is wrong.
 */
spl_status spl_parse_entries(const char *text, size_t length, const spl_line_format *format,
                             spl_parsed *parsed, spl_fault *fault);

/* Whether the rest of a line starts with a spreadsheet's error, such as #N/A, and so is no comment.
 */
bool spl_is_error_cell(const char *text, size_t length);

/* ---- fields.c ---- */

enum { SPL_MAX_FIELD = 256 }; /* Characters in one Fortran field. */

typedef struct {
    spl_type type;   /* Not complex or pattern. An index's holds any number below `size`. */
    size_t per_line; /* Above 0. Only the last line may have fewer. */
    size_t width;    /* Of a field, or 0 if blanks part them. */
    int decimals;    /* Implied in a value without a point. */
    int scale;       /* A value without an exponent is divided by 10 to this power. */
    bool is_index;   /* Items are stored less `base`, and must then be below `size`. */
    bool ascending;  /* An index below the one before it is SPL_INDEX_BELOW_BASE too. */
    uint64_t base, size;
    size_t first_margin,
        margin; /* Columns before the fields of the first line, and of the others. */
    size_t gap; /* Columns between two fields. */
} spl_list_format;

/* Reads `count` numbers from whole lines, skipping blank ones, and moves `position` past them.
 * Adds the whole numbers that the type could not hold exactly to `rounded`.
 * Fails at item `index`, whose field is the `part` bytes at `offset`, on the line at `position`. */
spl_status spl_read_list(const char *text, size_t length, const spl_list_format *format,
                         void *items, size_t count, size_t *position, uint64_t *rounded,
                         spl_fault *fault);

/* ---- print.c, print_list.c ---- */

typedef enum {
    SPL_STYLE_SPACED, /* "1.5 " */
    SPL_STYLE_JSON,   /* "1.5, " */
    SPL_STYLE_MLIR    /* "1.5, ", with six digits, as sparse_tensor.print has them. */
} spl_style;

/* Prints one line per entry and returns the length. An entry needs SPL_VALUE_CHARS bytes, and one
 * more than the digits of each coordinate. */
size_t spl_print_entries(const spl_batch *batch, uint64_t base, char *text);

/* Prints each value followed by the style's separator, and returns the length. */
size_t spl_print_list(const void *values, spl_type type, size_t count, spl_style style, char *text);

/* ---- columns.c ---- */

void spl_clear(void *buffer, size_t bytes);

/* Copies items to an array that is no wider. They must fit. */
void spl_narrow(spl_indices from, size_t count, spl_indices to);

typedef struct {
    uint64_t least, greatest;
} spl_extremes;

/* Of one or more items, none negative. */
spl_extremes spl_column_extremes(spl_indices column, size_t count);

/* Of one field, in one or more records. */
spl_extremes spl_field_extremes(spl_field field, const uint64_t *records, size_t count,
                                size_t stride);

/* ---- codes.c ---- */

/* Counts, ratings and prices are small whole numbers, or that many tenths or hundredths. Such an
 * i64 or f64 value is exactly its code, a signed integer of up to 32 bits, over 10^decimals. */
typedef struct {
    uint32_t decimals;
    uint32_t bits; /* With the sign. 0 if some value has no code. */
} spl_coding;

/* Writes the codes that have the fewest decimals. */
spl_coding spl_encode(const void *values, spl_type type, size_t count, int32_t *codes);

void spl_decode(spl_indices codes, uint32_t decimals, size_t count, spl_type type, void *values);

/* From coded records to plain ones, and back, which fails unless every value has a code that fits.
 * `keys` describes the coded ones. */
void spl_decode_records(const spl_keys *keys, const uint64_t *coded, size_t count, uint64_t *plain);
bool spl_encode_records(const spl_keys *keys, const uint64_t *plain, size_t count, uint64_t *coded);

/* ---- cast.c ---- */

typedef enum { SPL_SAME, SPL_NEGATED, SPL_CONJUGATED } spl_mirror;

/* Converts values, mirroring each first. Adds the integers that a float type rounds to `rounded`.
 * Fails at value `index`. */
spl_status spl_cast(const void *values, spl_type from, size_t count, spl_mirror mirror, void *out,
                    spl_type to, uint64_t *rounded, spl_fault *fault);

/* ---- remap.c ---- */

typedef enum {
    SPL_OP_CONSTANT,   /* out = x */
    SPL_OP_OFFSET,     /* out = a + x, modulo 2^64 */
    SPL_OP_SCALE_ADD,  /* out = a * x + b, modulo 2^64 */
    SPL_OP_DIVIDE,     /* out = a / x, and the next register = a % x */
    SPL_OP_KEEP_BELOW, /* Drop the entry unless a < x. */
    SPL_OP_RANK,       /* out = where a stands among the x sorted items of `table` */
    SPL_OP_TRIANGLE,   /* out and the next = row and column of cell a of an x by x lower triangle */
    SPL_OP_RADIX       /* Reshape past 2^64 cells: `table` has a (register, size) pairs, b sizes. */
} spl_opcode;

typedef struct {
    spl_opcode code;
    uint32_t out, a, b;
    uint64_t x;
    const uint64_t *table;
} spl_op;

/* A batch's columns start in the first registers; the result is read from `outputs`. */
typedef struct {
    size_t op_count;
    const spl_op *ops;
    size_t output_count;
    const uint32_t *outputs;
    bool drop_zeros;
    uint64_t *registers; /* Scratch: SPL_BLOCK items per register. */
} spl_remap;

/* Writes the surviving entries as columns of `batch->count` items, and returns how many. */
size_t spl_remap_to_columns(const spl_remap *remap, const spl_batch *batch, uint64_t *columns,
                            void *values);

/* Writes the surviving entries as records, one output per key field, and returns how many. For
 * coded records the batch's values are codes, which are multiplied by `code_scale`. */
size_t spl_remap_to_records(const spl_remap *remap, const spl_batch *batch, const spl_keys *keys,
                            uint32_t code_scale, uint64_t *records);

/* ---- records.c ---- */

/* Splits records into one column of 4 or 8 bytes per field, and their values. */
void spl_unpack(const spl_keys *keys, const uint64_t *records, size_t count,
                const spl_indices *columns, void *values);

/* One bucket's slice of each of several runs of records. Run r is at `addresses[r]`, and its slice
 * goes from record `starts[r * step]` up to the one that the next item of `starts` names. */
typedef struct {
    size_t runs;
    const uint64_t *addresses;
    const uint32_t *starts;
    size_t step;
    size_t stride;
} spl_slices;

/* Copies the first `count` records of the slices to one buffer, or back. */
void spl_gather(const spl_slices *slices, size_t count, uint64_t *buffer);
void spl_scatter(const spl_slices *slices, size_t count, const uint64_t *buffer);

/* ---- partition.c ---- */

/* One key word, less `low` and shifted, picks a cell; keys outside the cells go to the nearest. */
typedef struct {
    size_t word;
    uint64_t low;
    uint32_t shift;
    size_t cells;
    uint16_t *bucket_of_cell;
    size_t buckets;
} spl_splitter;

/* Numbers the cells by bucket, so that about `buckets` of them share a sample of keys evenly.
 * `weights` is zeroed scratch, an item per cell. */
void spl_balance(const spl_splitter *splitter, const uint64_t *sample, size_t count, size_t stride,
                 uint32_t *weights);

/* Groups records by bucket, stably. `ids` is scratch for `count` items; `starts` gets buckets + 1.
 */
void spl_partition(const spl_splitter *splitter, const uint64_t *records, size_t count,
                   size_t stride, uint16_t *ids, uint64_t *out, uint32_t *starts);

/* The same for any spread of keys, but slower. A record's bucket is the number of `bounds`, fewer
 * than 2^16 ascending keys of `words` words, that are not above its key. */
void spl_partition_by_bounds(const uint64_t *bounds, size_t bound_count, size_t words,
                             const uint64_t *records, size_t count, size_t stride, uint16_t *ids,
                             uint64_t *out, uint32_t *starts);

/* ---- sort.c ---- */

/* Sorts fewer than 2^32 records, stably, and returns whichever buffer holds the result.
 * `moved` says whether any was out of order. */
uint64_t *spl_sort(const spl_keys *keys, uint64_t *records, uint64_t *spare, size_t count,
                   bool *moved);

/* ---- reduce.c ---- */

typedef enum {
    SPL_SUM,
    SPL_FIRST,
    SPL_LAST,
    SPL_MIN,
    SPL_MAX,
    SPL_KEEP,
    SPL_REFUSE
} spl_duplicates;

/* These take only plain records. */

/* Merges sorted records with equal keys in place, updating `count` and adding the repeats to
 * `repeats`. A sum is added in order, as doubles or exact integers, and takes its type at the end.
 * Fails at record `index`. */
spl_status spl_reduce(const spl_keys *keys, uint64_t *records, size_t *count, spl_duplicates policy,
                      uint64_t *repeats, spl_fault *fault);

/* For sums whose terms come in several calls. A tally is the first record of a key, and then this
 * many words that hold its sum so far. */
enum { SPL_TALLY_WORDS = 4 };

/* Merges sorted records into sorted tallies. `out` has room for a tally per key of each. Fails at
 * record `index`. */
spl_status spl_add_to_tallies(const spl_keys *keys, const uint64_t *tallies, size_t tally_count,
                              const uint64_t *records, size_t count, uint64_t *out,
                              size_t *out_count, spl_fault *fault);

/* Writes the record that `spl_reduce` would make of each tally's terms. Fails at record `index`. */
spl_status spl_finish_tallies(const spl_keys *keys, const uint64_t *tallies, size_t count,
                              uint64_t *records, spl_fault *fault);

/* Removes the records whose value is zero, and returns how many are left. */
size_t spl_drop_zeros(const spl_keys *keys, uint64_t *records, size_t count);

/* Leaves at most `slots` records per group (all fields equal but the last) by removing zeros.
 * Fails at record `index`, whose group has `part` non-zeros. */
spl_status spl_fit_groups(const spl_keys *keys, uint64_t *records, size_t *count, uint64_t slots,
                          spl_fault *fault);

/* ---- assemble.c ---- */

typedef enum {
    SPL_DENSE,
    SPL_COMPRESSED,
    SPL_LOOSE_COMPRESSED,
    SPL_SINGLETON,
    SPL_STRUCTURED
} spl_level_format;

/* The items `first` up to `first + count` of an array. Writes outside it are skipped. */
typedef struct {
    spl_indices items;
    uint64_t first;
    uint64_t count;
} spl_window;

typedef struct {
    spl_level_format format;
    uint64_t fanout; /* Children per parent, of a dense or structured level. */
    uint64_t bias;   /* Subtracted from the key field to give the stored coordinate. */
    size_t span;     /* A node opens when one of this many fields changes; 0: at each record. */
    uint64_t nodes_before; /* Nodes opened by earlier records. */
    spl_window positions;  /* Zeroed by the caller. */
    spl_window coordinates;
} spl_level_plan;

/* Counts the records that differ from the one before them in their first `span` fields. */
uint64_t spl_count_changes(const spl_keys *keys, const uint64_t *records, size_t count,
                           size_t span);

/* Writes what sorted records contribute to each window. `previous` is the key before them, or NULL.
 * Values that no record reaches keep their bytes, and a pattern's records write 1s.
 * A singleton level `part` fails at record `index` and parent position `offset`. */
spl_status spl_assemble(const spl_keys *keys, const uint64_t *records, size_t count,
                        const uint64_t *previous, const spl_level_plan *levels, spl_window values,
                        spl_fault *fault);

/* ---- assemble_tree.c ---- */

/* The same for layouts like CSR, CSF and COO, if the windows are all that these records fill.
 * Returns false, having written nothing, for any other layout. */
bool spl_assemble_tree(const spl_keys *keys, const uint64_t *records, size_t count,
                       const uint64_t *previous, const spl_level_plan *levels, spl_window values);

/* ---- walk.c ---- */

/* Writes `first`, and each number that is `step` above the one before. */
void spl_count_up(uint64_t first, uint64_t step, size_t count, uint64_t *numbers);

/* Copies the item at each of the node positions, which must be inside `items`. */
void spl_take(spl_indices items, const uint64_t *nodes, size_t count, void *taken);

/* Replaces ascending node positions with their parents'. `positions` is valid, for `parents`
 * parents, with `scale` items each: 2 for a loose level, else 1. */
void spl_find_parents(spl_indices positions, uint64_t parents, uint64_t scale, uint64_t *nodes,
                      size_t count);

/* The same for the `count` consecutive nodes from `first`, which need not be listed. */
void spl_expand_parents(spl_indices positions, uint64_t parents, uint64_t scale, uint64_t first,
                        uint64_t *nodes, size_t count);

/* Replaces node positions with their parents', which have `fanout` children each, and writes each
 * node's place among its siblings. */
void spl_divide_nodes(uint64_t fanout, uint64_t *nodes, size_t count, uint64_t *places);

/* ---- validate.c ---- */

/* Each returns the first offender from `begin` up to `end`, or `end`. */

/* An item smaller than the one before it. */
uint64_t spl_find_descent(spl_indices items, uint64_t begin, uint64_t end);

/* An item that, plus `bias`, is not below `size`. */
uint64_t spl_find_outside(spl_indices items, uint64_t bias, uint64_t size, uint64_t begin,
                          uint64_t end);

/* A node whose tuple of `run` coordinates comes before that of its elder sibling, or equals it when
 * `unique`. `parent_of` has the parent of each node from `begin`, which is not checked itself. */
uint64_t spl_find_disorder(const spl_indices *coordinates, size_t run, bool unique,
                           const uint64_t *parent_of, uint64_t begin, uint64_t end);

/* ---- splice.c ---- */

/* The last level of a tensor whose other levels are dense. */
typedef struct {
    spl_indices positions;
    spl_indices coordinates;
    void *values;
    uint64_t offset; /* Added to its coordinates. */
} spl_fibres;

/* Joins fibre p of every input into fibre p of `out`, for p from `begin` up to `end`, and writes
 * where each ends. All coordinate arrays have one width. */
void spl_splice(const spl_fibres *inputs, size_t count, size_t value_bytes, uint64_t begin,
                uint64_t end, const spl_fibres *out);

/* ---- blocks.c ---- */

/* A CSR matrix with ascending columns, and the same in blocks of `height` by `width`. */
typedef struct {
    const uint32_t *positions, *columns;
    const void *values;
    size_t value_bytes;
    size_t height, width;
    size_t row_step, column_step; /* Between neighbouring cells of a block. */
    uint32_t *block_positions, *block_columns;
    void *block_values; /* Zeroed by the caller. */
} spl_blocking;

/* Fills the rows of blocks from `begin` up to `end`. With no `block_values` it only counts, and
 * leaves the blocks of row r in block_positions[r + 1]. */
void spl_merge_blocks(const spl_blocking *plan, uint64_t begin, uint64_t end);

/* ---- transpose.c ---- */

/* CSR to CSC in three steps, each of which any number of threads can share. Entries are counted by
 * band, which is 2^shift columns; dealt out to their bands in the result's own arrays; and then
 * ordered within each band, in cache. */
typedef struct {
    const uint32_t *columns;
    const void *values;
    size_t value_bytes;
    uint32_t shift; /* At most 16. */
    uint32_t *new_positions, *new_rows;
    void *new_values;
    uint16_t *places; /* Scratch: each entry's column within its band. */
} spl_transposition;

/* Adds the entries from `begin` up to `end` to the counts of their bands. */
void spl_count_bands(const spl_transposition *plan, size_t begin, size_t end, uint32_t *counts);

/* Moves the same entries, whose `rows` are given, to the `next` free places of their bands. */
void spl_deal_bands(const spl_transposition *plan, size_t begin, size_t end, const uint64_t *rows,
                    uint32_t *next);

/* Orders a band of `width` columns, and writes where each ends. `spare` holds a row and a value for
 * each of its entries. The positions start as zeros. */
void spl_order_band(const spl_transposition *plan, size_t band, size_t width, size_t begin,
                    size_t end, void *spare);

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
