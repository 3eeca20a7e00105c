/* Building, walking and checking level arrays. */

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

/* ---- slots.c ---- */

/* A padded or sliced level, as slices of `height` parents. Slot k of a slice's parent p is
 * k * height + p into it: row-major ELL has slices of one parent, and interleaved ELL one slice.
 * A walk goes parent by parent instead, and a slot's place in that order is its turn. */
typedef struct {
    spl_indices starts; /* Valid positions. With no data, every parent has `slots`. */
    uint64_t parents, height, slots;
    uint64_t siblings; /* Parents that share their coordinates; above 1 only if `height` is 1. */
} spl_slots;

/* Replaces ascending turns with their parents. Spare slots of the last slice get the last one. */
void spl_find_slot_parents(const spl_slots *level, uint64_t *turns, size_t count);

/* Copies the item at each of the ascending turns, from an array with `cell` items for each slot.
 * Those whose slots are not from `begin` up to `end` are left for another call. */
void spl_take_slots(const spl_slots *level, const void *items, size_t bytes, uint64_t cell,
                    const uint64_t *turns, size_t count, uint64_t begin, uint64_t end, void *taken);

/* Each returns the first offender from `begin` up to `end`, or `end`. */

uint64_t spl_find_indivisible(spl_indices items, uint64_t divisor, uint64_t begin, uint64_t end);

/* A child that has no parent, follows padding, or is no greater than its elder sibling. */
uint64_t spl_find_misplaced(const spl_slots *level, spl_indices coordinates, uint64_t begin,
                            uint64_t end);

/* A value that is not zero, though its slot is padding. */
uint64_t spl_find_valued_padding(const spl_slots *level, spl_indices coordinates,
                                 const void *values, spl_type type, uint64_t cell, uint64_t begin,
                                 uint64_t end);

/* ---- pad.c ---- */

/* Children of the parents in some sorted records. The first and last may have more elsewhere. */
typedef struct {
    uint64_t first; /* 0 if that parent is also the last. */
    uint64_t last;
    uint64_t longest;   /* Of the parents between them. */
    uint64_t offender;  /* A record of the first of those that has too many. */
    uint64_t offending; /* How many it has; 0 if there is none. */
} spl_child_counts;

/* Measures level `depth`, in which a parent may have `most` children. There must be a record. */
spl_child_counts spl_measure_fibres(const spl_keys *keys, const uint64_t *records, size_t count,
                                    size_t depth, uint64_t most);

/* Returns the sum, over slices of a compressed level's parents, of the most children of any.
 * Unless `starts` is NULL, writes where each slice starts and the last one ends. */
uint64_t spl_measure_slices(spl_indices positions, uint64_t parents, uint64_t height,
                            uint64_t *starts);

/* The coordinates or values of a compressed level, with an item for each child and each sibling. */
typedef struct {
    spl_indices positions;
    const void *items;
    size_t bytes, stride; /* Only coordinates may differ in size from the slots that they fill. */
    uint8_t padding;      /* Every byte of an empty slot. */
} spl_children;

/* Fills those slots in a window that belong to the parents from `begin` up to `end`. */
void spl_pad(const spl_slots *level, const spl_children *children, uint64_t begin, uint64_t end,
             spl_window out);

/* ---- validate.c ---- */

/* Each returns the first offender from `begin` up to `end`, or `end`. */

/* An item smaller than the one before it. */
uint64_t spl_find_descent(spl_indices items, uint64_t begin, uint64_t end);

/* An item that, plus `bias`, is not below `size`. */
uint64_t spl_find_outside(spl_indices items, uint64_t bias, uint64_t size, uint64_t begin,
                          uint64_t end);

/* These two count instead: unsigned items that are no greater than the one before them. The second
 * looks only at the first children of some parents. If the totals agree, siblings ascend. */
uint64_t spl_count_stalls(spl_indices items, uint64_t begin, uint64_t end);
uint64_t spl_count_first_stalls(spl_indices items, spl_indices positions, uint64_t begin,
                                uint64_t end);

/* A node whose tuple of `run` coordinates comes before that of its elder sibling, or equals it when
 * `unique`. `parent_of` has the parent of each node from `begin`, which is not checked itself. */
uint64_t spl_find_disorder(const spl_indices *coordinates, size_t run, bool unique,
                           const uint64_t *parent_of, uint64_t begin, uint64_t end);

/* ---- batched.c ---- */

/* What each batch has of a level with positions. `scale` is 2 for a loose level, else 1. */
typedef struct {
    uint64_t parents, scale, positions, nodes;
} spl_batching;

/* Writes the `count` batched positions from item `first` on. `joined` has those that dense levels
 * would give in place of the batch levels, from item `joined_first` on. */
void spl_restart_positions(spl_batching each, spl_indices joined, uint64_t joined_first,
                           uint64_t first, size_t count, spl_indices restarted);

/* As spl_find_parents and spl_expand_parents. Nodes and parents count on through the batches. */
void spl_find_batched_parents(spl_batching each, spl_indices positions, uint64_t *nodes,
                              size_t count);
void spl_expand_batched_parents(spl_batching each, spl_indices positions, uint64_t first,
                                uint64_t *nodes, size_t count);

/* The first position from `begin` that keeps its batch from rising, with no gap, from 0 to its
 * count of nodes; or `end`. */
uint64_t spl_find_bad_restart(spl_batching each, spl_indices positions, uint64_t begin,
                              uint64_t end);

/* Of `count` items that lie `stride` apart, how many leading ones rise from `first` by `pace`. */
size_t spl_count_paced(spl_indices items, uint64_t stride, size_t count, uint64_t first,
                       uint64_t pace);
