/* Reading and printing numbers. */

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
    bool no_vectors;    /* Skip only the one that needs AVX2 or NEON. */
    bool no_avx512;     /* Let that one use AVX2 alone. */
    bool dictionaries;  /* A line may end in a Python dictionary, whose 'weight' is the value. */
    size_t row_length;  /* If not 0, the rank is, and a line holds this many entries. */
    uint64_t cells; /* If not 0, a bit per filled cell between tabs, and one after the last cell.
                     * A line with as many cells must fill the same ones. */
    size_t spare_fields; /* A line may have this many more, which are not read. */
    bool lettered;       /* As in DIMACS, a letter may say that a line is no entry. */
    char letter;         /* That of an entry, or 0 if it has none. */
} spl_line_format;

typedef struct {
    size_t capacity;       /* Items per column. An entry of n fields needs 2n bytes of text. */
    uint64_t *coordinates; /* `rank` columns of `capacity` words, counted from 0. */
    bool is_narrow;        /* Their items take half a word, until one needs more. */
    void *values;
    uint32_t *line_of; /* Each entry's line. */
    size_t entries;
    uint32_t lines;
    uint64_t greatest[SPL_MAX_RANK]; /* Coordinate in each dimension. */
    uint64_t rounded;                /* Whole numbers that the value type could not hold exactly. */
    bool has_notes;                  /* A lettered line described a node, or the problem. */
    size_t skeleton_lines, avx512_blocks; /* So that tests can see which parser ran. */
} spl_parsed;

/* Appends the entries of `text`, which ends in a newline. Stops at the first bad line, which is
 * line `parsed->lines`: it starts at byte `index`, and its field `part` at byte `offset` is wrong.
 */
spl_status spl_parse_entries(const char *text, size_t length, const spl_line_format *format,
                             spl_parsed *parsed, spl_fault *fault);

/* Moves the parsed entries of a matrix that are above its diagonal to their mirrors. */
void spl_fold_entries(spl_parsed *parsed);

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

/* ---- printed_lists.c ---- */

typedef struct {
    spl_type type;    /* Not complex or pattern. */
    uint64_t group;   /* If not 0, this many numbers stand in each pair of parentheses. */
    bool is_unsigned; /* The type is SPL_I64, and a negative number stands for an unsigned one... */
    uint32_t bits;    /* ...of this width. If it cannot, it is SPL_INDEX_BELOW_BASE. */
} spl_printed_format;

typedef struct {
    size_t position;  /* In the text: just after the last number that was read. */
    uint64_t items;   /* Of the whole list, which may come in many texts. */
    uint64_t rounded; /* Whole numbers that the type could not hold exactly. */
} spl_printed_progress;

/* Reads on in a list of sparse_tensor.print, until `room` numbers are read or the text ends. The
 * padding after the text must be zeros. Fails at item `index`, which is the `part` bytes at
 * `offset`; with SPL_EXTRA_FIELD if the punctuation before it is wrong. */
spl_status spl_read_printed(const char *text, size_t length, const spl_printed_format *format,
                            void *items, size_t room, spl_printed_progress *progress,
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

/* The same for DIMACS's arcs, whose values are SPL_I64. Each needs 66 bytes. */
size_t spl_print_arcs(const spl_batch *batch, char *text);

/* Prints each value followed by the style's separator, and returns the length. */
size_t spl_print_list(const void *values, spl_type type, size_t count, spl_style style, char *text);

/* ---- print_source.c ---- */

/* Prints integers, doubles or floats as indented lines of C literals, each with a comma after it,
 * and returns the length. An item needs SPL_VALUE_CHARS bytes. */
size_t spl_print_initialisers(const void *values, spl_type type, size_t count, size_t per_line,
                              char *text);
