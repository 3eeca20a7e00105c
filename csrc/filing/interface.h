/* Index arrays as files hold them: signed, counted from 1, or packed. */

/* ---- bases.c ---- */

/* The greatest item, or 0 if none is above that. */
uint64_t spl_greatest_index(spl_indices items, size_t count);

/* The first of some signed items that is from `least` to `greatest`, or else `count`. */
size_t spl_find_between(spl_indices items, size_t count, int64_t least, int64_t greatest);

/* Copies signed items, and adds `offset` to all but the negative ones, which are padding. */
void spl_rebase(spl_indices from, size_t count, int64_t offset, spl_indices to);

/* ---- bits.c ---- */

/* Fills `bytes` bytes with coordinates of 1, 2 or 4 `bits`, the first in the lowest. */
void spl_pack_bits(const uint8_t *coordinates, uint32_t bits, size_t bytes, uint8_t *packed);

/* The reverse. */
void spl_unpack_bits(const uint8_t *packed, uint32_t bits, size_t bytes, uint8_t *coordinates);
