/*
 * Reads an untrusted FlatBuffer in place, at any alignment. The first failure stays in `err`; from
 * then on every table and vector is absent and every field has its default.
 */
#ifndef NNS_FORMATS_TFLITE_FLATBUFFER_H
#define NNS_FORMATS_TFLITE_FLATBUFFER_H

#include "ir/tensor.h"

typedef struct nns_flat_file {
    const uint8_t *bytes;
    uint64_t size;
    /* Tables and vectors may be shared, so each visit is charged: reading stays linear in size. */
    int64_t allowance;
    nns_error *err;
} nns_flat_file;

typedef struct nns_flat_table {
    nns_flat_file *file;
    uint64_t position; /* 0 if it is absent */
    uint64_t vtable;
    int slot_count;
} nns_flat_table;

typedef struct nns_flat_vector {
    nns_flat_file *file;
    uint64_t position; /* of the first element; 0 if it is absent */
    size_t count;
    nns_dtype dtype; /* UINT32 for references */
} nns_flat_vector;

/* `file` is filled, and must stay in place while its tables are read. Clears `err`. */
nns_flat_table nns_flat_open(nns_flat_file *file, const uint8_t *bytes, size_t size,
                             nns_error *err);

static inline bool nns_flat_failed(const nns_flat_file *file)
{
    return file->err->status != NNS_OK;
}

/* As nns_fail with NNS_BAD_MODEL, unless something has failed already. */
#define NNS_FLAT_REJECT(file, ...)                                                                 \
    ((void)(nns_flat_failed(file) || nns_fail((file)->err, NNS_BAD_MODEL, __VA_ARGS__)))

/* Where a field of `size` bytes lies in the file, or 0 if it is absent. */
uint64_t nns_flat_field(nns_flat_table table, int slot, size_t size);

int64_t nns_flat_integer(nns_flat_table table, int slot, nns_dtype dtype, int64_t absent);
float nns_flat_float(nns_flat_table table, int slot);
nns_flat_table nns_flat_child(nns_flat_table table, int slot);

/* It points into the file. NULL if it is absent. */
const char *nns_flat_string(nns_flat_table table, int slot);

nns_flat_vector nns_flat_numbers(nns_flat_table table, int slot, nns_dtype dtype);
nns_flat_vector nns_flat_tables(nns_flat_table table, int slot);

/* Bytes that will not be walked, and so are not charged. */
nns_flat_vector nns_flat_blob(nns_flat_table table, int slot);

/* The index must be below the count. */
int64_t nns_flat_integer_at(nns_flat_vector vector, size_t index);
float nns_flat_float_at(nns_flat_vector vector, size_t index);
nns_flat_table nns_flat_table_at(nns_flat_vector vector, size_t index);

#endif
