/* An ONNX file as lists in the builder's scratch region. Elements stay in the file's bytes. */
#ifndef NNS_FORMATS_ONNX_MODEL_H
#define NNS_FORMATS_ONNX_MODEL_H

#include "formats/builder.h"
#include "formats/onnx/outline.h"
#include "formats/protobuf.h"

/* The file's "" is read as this. */
#define NNS_ONNX_DOMAIN "ai.onnx"
#define NNS_ONNX_NEWEST_OPSET 29

typedef struct nns_onnx_info {
    nns_tensor_info declared;
    const char *foreign; /* what it is, if the engine has no such tensors: "type string" */
} nns_onnx_info;

typedef struct nns_onnx_tensor {
    nns_onnx_info info;
    nns_proto message;
    bool is_sparse; /* in the file. It is read as a dense one. */
} nns_onnx_tensor;

typedef struct nns_onnx_attribute {
    nns_attribute value; /* has only a name if it is a tensor, a graph or of another kind */
    const nns_onnx_tensor *tensor;
    const struct nns_onnx_graph *graph;
    bool is_plain; /* numbers or strings */
    bool was_used;
} nns_onnx_attribute;

typedef NNS_LIST(nns_onnx_attribute) nns_onnx_attributes;

typedef struct nns_onnx_node {
    const char *name;  /* NULL if it has none */
    const char *scope; /* the path of the module that it was exported from, or NULL */
    const char *type, *domain, *overload;
    int64_t opset;                 /* 0 if its domain is not imported */
    nns_name_list inputs, outputs; /* NULL where omitted */
    nns_onnx_attributes attributes;
} nns_onnx_node;

typedef NNS_LIST(nns_onnx_info) nns_onnx_infos;

typedef struct nns_onnx_graph {
    NNS_LIST(nns_onnx_node) nodes; /* each after those whose results it reads */
    NNS_LIST(nns_onnx_tensor) initializers;
    nns_onnx_infos inputs; /* without the initializers */
    nns_onnx_infos outputs;
    nns_onnx_infos described; /* the outputs, and any inner values that the file describes */
    nns_names described_names;
    nns_name_list captures; /* what it reads from the graphs around it */
} nns_onnx_graph;

typedef struct nns_onnx_model {
    nns_builder *b;
    nns_files *files;
    const nns_onnx_outline *outline;
    nns_names opsets; /* by domain */
    NNS_LIST(nns_proto) functions;
    nns_names function_names;
    nns_onnx_graph graph;

    nns_names foreign_inputs; /* to their places in `graph` */
    nns_names packed_bits;    /* by value: the bits of a weight that has been widened to bytes */
    int64_t work_left;        /* calls within calls could make a small file endless */
    int depth;                /* of calls and bodies */
    size_t calls;
} nns_onnx_model;

/* The module path in an entry of a node's metadata, or NULL if that says something else. */
const char *nns_onnx_read_scope(nns_proto entry);

void nns_onnx_parse_model(nns_onnx_model *model, nns_proto message);

/* A call's function, as a graph over the caller's names. False if the model defines none. */
bool nns_onnx_expand_call(nns_onnx_model *model, const nns_onnx_node *call, nns_onnx_graph *body);

/* Counts work against the model's allowance, and fails when that is spent. */
void nns_onnx_spend(nns_onnx_model *model, size_t work);

/* Puts the nodes in run order, and lists the captures. Fails on a cycle or a name written twice. */
void nns_onnx_order_graph(nns_builder *b, nns_onnx_graph *graph);

/* The type with this code. If the engine lacks it, gives none and says in `foreign` what it is. */
nns_dtype nns_onnx_dtype_of_code(int64_t code, const char **foreign);

/* The bits of such a foreign type, if it is an integer that a byte can hold; else 0. */
int nns_onnx_packed_bits(const char *foreign, nns_dtype *widened);

/* Widens the packed elements that lie at the start of a tensor's data. */
void nns_onnx_unpack(const nns_tensor *tensor, int bits);

nns_onnx_info nns_onnx_parse_info(nns_proto message);
nns_onnx_tensor nns_onnx_parse_tensor(nns_proto message);
nns_onnx_tensor nns_onnx_parse_sparse_tensor(nns_proto message);

/* The elements of a tensor, unless foreign and not packed: a weight if named, else a constant. */
nns_value *nns_onnx_read_tensor(nns_onnx_model *model, const nns_onnx_tensor *tensor,
                                const char *name);

/* Adds a graph's weights and layers to the builder's current scope. Its inputs must be bound. */
void nns_onnx_add_graph(nns_onnx_model *model, const nns_onnx_graph *graph);

/* The value of one of such a graph's outputs. NULL only on failure. */
nns_value *nns_onnx_find_output(nns_builder *b, const nns_onnx_graph *graph, size_t index);

#endif
