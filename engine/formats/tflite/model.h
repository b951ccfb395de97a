/* A TFLite file, parsed and checked: every index in it is good. It points into the file's bytes. */
#ifndef NNS_FORMATS_TFLITE_MODEL_H
#define NNS_FORMATS_TFLITE_MODEL_H

#include "base/names.h"
#include "formats/tflite/flatbuffer.h"
#include "formats/tflite/schema.h"

/* Of a subgraph's tensors. An operator's omitted operand is NNS_NONE. */
typedef struct nns_tflite_indices {
    const int32_t *items;
    size_t count;
} nns_tflite_indices;

typedef struct nns_tflite_code {
    nns_flat_table table;
    int builtin;      /* an nns_tflite_builtin, or the code of a newer operator */
    const char *name; /* "CONV_2D", a custom operator's own, or "BUILTIN_250" */
    int version;
} nns_tflite_code;

typedef struct nns_tflite_buffer {
    nns_flat_table table;
    const uint8_t *data; /* unaligned; NULL if it is empty */
    size_t size;
    bool is_appended; /* it lies after the FlatBuffer, at an absolute offset */
} nns_tflite_buffer;

typedef struct nns_tflite_tensor {
    nns_flat_table table, quantization_table;
    nns_flat_table sparsity; /* absent for a dense tensor; nns_tflite_read_elements checks it */
    /*
     * The name is the file's, unless that is missing or taken: it is unique in the model. Resizable
     * dimensions are -1. INT4 counts as INT8, and a RESOURCE as INT32. Only integers have a
     * quantization, with scales that are positive and finite, and zero points that fit.
     */
    nns_tensor_info info;
    nns_shape shape; /* as the file was written: concrete for a constant */
    nns_tflite_type type;
    const char *foreign; /* what the engine lacks to hold it, or NULL: "tensors of type STRING" */
    size_t buffer;
    const uint8_t *data; /* the buffer's, which is large enough; NULL unless it is a constant */
    bool is_variable;
    bool is_used;      /* as an input or output of an operator or of its subgraph */
    bool holds_zeros;  /* it is the value or the result of a FILL with 0 */
    bool is_described; /* the loader's: the quantization has moved to the model's own region */
} nns_tflite_tensor;

typedef struct nns_tflite_operator {
    nns_flat_table table, options_table;
    const nns_tflite_code *code;
    nns_tflite_indices inputs, outputs, intermediates;
    /* Every field of its options, by the schema's name. An enumerator is a string and an integer.
     */
    const nns_attribute *options;
    size_t option_count;
} nns_tflite_operator;

typedef struct nns_tflite_subgraph {
    nns_flat_table table;
    const char *name; /* or NULL */
    nns_tflite_tensor *tensors;
    size_t tensor_count;
    nns_tflite_indices inputs, outputs;
    nns_tflite_operator *operators;
    size_t operator_count;
} nns_tflite_subgraph;

typedef struct nns_tflite_entry {
    nns_flat_table table;
    const char *name; /* or NULL */
    size_t index;
} nns_tflite_entry;

typedef struct nns_tflite_entries {
    nns_tflite_entry *items;
    size_t count;
} nns_tflite_entries;

typedef struct nns_tflite_signature {
    nns_flat_table table;
    const char *key; /* or NULL */
    size_t subgraph;
    nns_tflite_entries inputs, outputs; /* of tensors */
} nns_tflite_signature;

typedef struct nns_tflite_model {
    nns_flat_file *file;
    nns_flat_table table;
    nns_tflite_code *codes;
    size_t code_count;
    nns_tflite_buffer *buffers;
    size_t buffer_count;
    nns_tflite_subgraph *subgraphs; /* at least one; the first is the entry */
    size_t subgraph_count;
    nns_tflite_signature *signatures;
    size_t signature_count;
    nns_tflite_entries metadata; /* of buffers */
} nns_tflite_model;

/* The model lives in `region`, and later reads of its tables report to `err` too. */
nns_status nns_tflite_parse(const uint8_t *bytes, size_t size, nns_region *region,
                            nns_tflite_model *model, nns_error *err);

/* The tensor at a position, or NNS_NONE if it is omitted or the list is shorter. */
static inline int nns_tflite_index_at(nns_tflite_indices indices, size_t position)
{
    return position < indices.count ? indices.items[position] : NNS_NONE;
}

/* The same tensor itself, or NULL. */
const nns_tflite_tensor *nns_tflite_tensor_at(const nns_tflite_subgraph *subgraph,
                                              nns_tflite_indices indices, size_t position);

/* As the schema spells it. */
const char *nns_tflite_builtin_name(nns_tflite_builtin builtin);

/* NULL if the operator has no option of that name. */
const nns_attribute *nns_tflite_find_option(const nns_tflite_operator *op, const char *name);

/* For a VAR_HANDLE: a key that the handles of one variable share. NULL fills `err`. */
const char *nns_tflite_variable_key(const nns_tflite_operator *op, nns_region *region,
                                    nns_error *err);

/* The file's type for elements of `dtype`, unpacked; NNS_TFLITE_TYPE_COUNT if it has none. */
nns_tflite_type nns_tflite_type_of(nns_dtype dtype);

/* Whether its integers, of at most 16 bits, stand for real numbers. A bias does not count. */
static inline bool nns_tflite_is_quantized(const nns_tflite_tensor *tensor)
{
    return tensor->info.quantization && nns_dtype_size(tensor->info.dtype) <= sizeof(int16_t);
}

/* Writes its elements, of `info.dtype` and `shape`, unpacked and dense. Without data they are 0. */
nns_status nns_tflite_read_elements(const nns_tflite_model *model, const nns_tflite_tensor *tensor,
                                    void *elements, nns_error *err);

#endif
