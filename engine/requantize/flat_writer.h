/*
 * Writes a FlatBuffer in front of an old one, which follows it whole. References only lead forward,
 * so new tables may use any part of the old file without knowing its schema. A parent is written
 * before its children, and each child is given the place of the reference to it.
 *
 * The first failure stays in the old file's `err`, and nothing is written from then on.
 */
#ifndef NNS_REQUANTIZE_FLAT_WRITER_H
#define NNS_REQUANTIZE_FLAT_WRITER_H

#include "base/region.h"
#include "formats/tflite/flatbuffer.h"

#define NNS_FLAT_MAX_BYTES INT32_MAX
#define NNS_FLAT_MAX_SLOTS 16
#define NNS_FLAT_REFERENCE_BYTES 4

/* A field's kind is a letter, so that a table's layout is a string. */
enum {
    NNS_FLAT_ABSENT = 0,
    NNS_FLAT_BYTE = '1',
    NNS_FLAT_WORD = '4',
    NNS_FLAT_LONG = '8',
    NNS_FLAT_OLD_CHILD = 'r',    /* the value is where the child lies in the old file */
    NNS_FLAT_OLD_POSITION = 'p', /* the same, but written as a distance from the file's start */
    NNS_FLAT_NEW_CHILD = 'n',
};

typedef struct nns_flat_slot {
    char kind;
    uint64_t value;
    size_t place; /* once the table is written */
} nns_flat_slot;

typedef struct nns_flat_record {
    nns_flat_slot slots[NNS_FLAT_MAX_SLOTS];
} nns_flat_record;

typedef struct nns_flat_writer {
    nns_flat_file *old;
    nns_region *region;
    uint8_t *bytes;
    size_t size, capacity;
    NNS_LIST(nns_flat_slot) links; /* into the old file, whose place is known last */
} nns_flat_writer;

/* The root table's reference has place 0. */
nns_flat_writer nns_flat_begin(nns_flat_file *old, nns_region *region);

/* The whole file, in memory that the region adopts. Call it also after a failure. */
nns_status nns_flat_finish(nns_flat_writer *w, const uint8_t **bytes, size_t *size);

/* Fails if `table` has a field from `known` on: it could not be carried over. */
void nns_flat_check_known(nns_flat_table table, size_t known, const char *what);

/* The fields of an old table. */
nns_flat_record nns_flat_inherit(nns_flat_table table, const char *layout, const char *what);

static inline void nns_flat_set(nns_flat_record *record, int slot, char kind, uint64_t value)
{
    record->slots[slot] = (nns_flat_slot){.kind = kind, .value = value};
}

void nns_flat_write_table(nns_flat_writer *w, size_t referrer, nns_flat_record *record);
void nns_flat_write_numbers(nns_flat_writer *w, size_t referrer, const void *numbers, size_t count,
                            size_t size);
void nns_flat_write_blob(nns_flat_writer *w, size_t referrer, const void *bytes, size_t size);
void nns_flat_write_string(nns_flat_writer *w, size_t referrer, const char *text);

/* A vector of references. Returns the place of the first. */
size_t nns_flat_write_references(nns_flat_writer *w, size_t referrer, size_t count);
void nns_flat_refer_to_old(nns_flat_writer *w, size_t referrer, nns_flat_table table);

#endif
