/* Kernels on records: grouping, sorting and merging them. */

/* ---- records.c ---- */

/* Splits records into one column of 4 or 8 bytes per field, and their values. */
void spl_unpack(const spl_keys *keys, const uint64_t *records, size_t count,
                const spl_indices *columns, void *values);

/* Prints them as spl_print_entries does, unpacking as many at a time as `room` counts. Its columns
 * are those of `fields`, in any order. */
size_t spl_print_records(const spl_keys *keys, const uint64_t *records, size_t count,
                         const spl_indices *fields, const spl_batch *room, uint64_t base,
                         char *text);

/* ---- slices.c ---- */

/* One bucket's records in several runs, by compartment and then by run. Run r is at `addresses[r]`.
 * Its slice of compartment c goes from record `starts[r * step + c]` up to the one that the next
 * item of `starts` names. Every key of a compartment is below those of the next. */
typedef struct {
    size_t runs, compartments;
    const uint64_t *addresses;
    const uint32_t *starts;
    size_t step;
    size_t stride;
} spl_slices;

/* Copies the first `count` records of the slices to one buffer, or back. */
void spl_gather(const spl_slices *slices, size_t count, uint64_t *buffer);
void spl_scatter(const spl_slices *slices, size_t count, const uint64_t *buffer);

typedef struct {
    size_t span_count;
    const size_t *spans;
    uint64_t *changes; /* Zeros, which become what spl_count_changes gives for each span. */
    uint64_t *ends;    /* The first and the last record. */
} spl_sorted_slices;

/* Sorts the first `count` records of the slices where they are, a compartment at a time, so that
 * each comes into the cache once. `room` is scratch for twice that many. */
void spl_sort_slices(const spl_keys *keys, const spl_slices *slices, size_t count, uint64_t *room,
                     const spl_sorted_slices *found);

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
    SPL_MEAN,
    SPL_KEEP,
    SPL_REFUSE,
    SPL_EQUAL /* Keeps the first, and refuses another that differs from it. NaN equals NaN. */
} spl_duplicates;

/* These take only plain records. */

/* Merges sorted records with equal keys in place, updating `count` and adding the repeats to
 * `repeats`. A sum is added in order, as doubles or exact integers, and takes its type at the end.
 * A mean is that sum over its count, and fails with SPL_NOT_WHOLE if an integer type cannot hold
 * it. Fails at record `index`. */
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
                              bool is_mean, uint64_t *records, spl_fault *fault);

/* Removes the records whose value is zero, and returns how many are left. */
size_t spl_drop_zeros(const spl_keys *keys, uint64_t *records, size_t count);

/* Leaves at most `slots` records per group (all fields equal but the last) by removing zeros.
 * Fails at record `index`, whose group has `part` non-zeros. */
spl_status spl_fit_groups(const spl_keys *keys, uint64_t *records, size_t *count, uint64_t slots,
                          spl_fault *fault);
