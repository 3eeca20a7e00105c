/* The operands of CUTLASS's sparse matrix product. */

/* ---- tiles.c ---- */

/* Some rows of a 2:4 matrix of f16, bf16 or i8, or of a 1:2 matrix of f32. A word of metadata
 * describes 16 bytes of values. It has 32 bits for i8, and otherwise 16. */
typedef struct {
    const uint8_t *coordinates; /* Ascending within each group. */
    const void *values;
    spl_type type;
    size_t pitch; /* Slots from one row to the next. */
    size_t rows;  /* A multiple of 16 for i8, and otherwise of 32. */
    size_t words; /* Of each row. An even number. */
} spl_tile;

/* Writes the tile's values row after row, with zeros moved to the places that CUTLASS pads. Its
 * metadata is reordered as if the tile were the whole matrix. */
void spl_pack_tile(const spl_tile *tile, void *values, void *meta);
