/* Tables: where their text may be cut, and numbering the distinct keys of a column. */

/* ---- rows.c ---- */

enum { SPL_BARE_QUOTE = 0xFF }; /* No UTF-8 holds this byte. */

typedef struct {
    size_t end;         /* Of the last whole row. */
    size_t inner_lines; /* Line ends inside the quoted cells before `end`. */
    bool is_broken;     /* The row at `end` has a quote that opens a cell and does not close it. */
    bool has_bare_quotes;
} spl_rows;

/* Finds where text that starts with a row can be cut. If it `is_last`, it ends with a line end.
 * With tabs for a delimiter no row is broken: such a quote is overwritten with SPL_BARE_QUOTE. */
spl_rows spl_cut_rows(uint8_t *text, size_t size, uint8_t delimiter, bool is_last);

/* Where row `row` starts, or else `size`. */
size_t spl_find_row(const uint8_t *text, size_t size, uint8_t delimiter, size_t row);

/* ---- distinct.c ---- */

/* Keys as Arrow has them. Without `starts`, each is 8 bytes. */
typedef struct {
    size_t count;
    spl_indices starts; /* count + 1 ascending offsets into `bytes` */
    const uint8_t *bytes;
} spl_key_column;

/* A hash table. Its keys are numbered as they come, and laid out as cells with 64-bit starts. */
typedef struct {
    uint64_t *slots; /* 2^bits of them, zero at first. It holds half as many keys. */
    uint32_t bits;
    uint64_t *starts;
    uint8_t *bytes;
    size_t count, room; /* Keys so far, and the size of `bytes`. */
} spl_distinct;

/* Writes the number of each cell from `first` on, and returns the first cell that had no room.
 * Unless it `may_add`, the table is only read, and an unknown key gets UINT32_MAX. */
size_t spl_number_cells(spl_distinct *table, const spl_key_column *cells, size_t first,
                        bool may_add, uint32_t *numbers);

/* Fills more slots, which are zero, from the table's. */
void spl_spread_slots(const spl_distinct *table, uint64_t *slots, uint32_t bits);

/* ---- order.c ---- */

/* Lists distinct cells in the order of their bytes. `scratch` has four words for each. */
void spl_order_cells(const spl_key_column *cells, uint64_t *scratch, uint32_t *order);
