/*
 * Builds a net and its layer table from a file's operators, whatever the format. For each one, a
 * loader emits operators of ours and then adds the layer that they stand for.
 *
 * The first failure stays in `err`. From then on every call does nothing and returns NULL, so a
 * lowering reads as a formula and needs no checks, as long as it only passes its results on.
 */
#ifndef NNS_FORMATS_BUILDER_H
#define NNS_FORMATS_BUILDER_H

#include "formats/formats.h"

/* A tensor that is written once. Writing a file's name again makes another value. */
typedef struct nns_value {
    const char *name;          /* in the net; an emitted value has none until its layer is added */
    nns_tensor_info declared;  /* by the file; of unknown type and rank for an emitted value */
    nns_tensor constant;       /* has data if the elements are known while loading */
    size_t reads;              /* by layers */
    size_t reads_as_shape;     /* of those, the ones that take a shape or axes from it */
    int depth;                 /* of the body that made it; 0 outside every body */
    bool is_shared;            /* emitted, and no layer's output, yet later layers may read it */
    struct nns_value *widened; /* the loader's: the same elements as FP32, once they are made */
} nns_value;

typedef NNS_LIST(nns_value *) nns_value_list;
typedef NNS_LIST(nns_tensor_info) nns_info_list;

/*
 * A file's operator. It is copied, so it may live in the builder's scratch region. Only a tensor's
 * quantization is not, here or anywhere: make that once, in the builder's own region.
 */
typedef struct nns_layer_draft {
    const char *type;
    const char *name;   /* optional; it is numbered if it is taken */
    const char *domain; /* these two are for formats that version their operators */
    int64_t opset;
    NNS_LIST(nns_attribute) attributes;
    nns_info_list inputs, outputs; /* with a NULL name where omitted */
    nns_value *const *results;     /* one for each output; NULL if the engine lacks the operator */
    const char *unsupported_reason;
    const char *scope; /* optional: its module's path, as in "encoder/layer.0" */
} nns_layer_draft;

/* The model's own net, or a body that is being built inside it. */
typedef struct nns_builder_scope {
    struct nns_builder_scope *outer;
    int depth;
    nns_net *net;
    nns_layer *parent;     /* the layer that holds this body */
    nns_layer *next_layer; /* if it has taken its place in the table ahead of its bodies' layers */
    size_t first_binding;
    NNS_LIST(struct nns_emitted_op) emitted;
} nns_builder_scope;

typedef struct nns_builder {
    const char *format; /* these three are the loader's to set */
    bool dims_are_hints, ties_away;
    nns_error *err;
    nns_region scratch; /* freed on finishing */

    nns_region *region;
    nns_builder_scope *scope;
    nns_info_list inputs, outputs;
    NNS_LIST(const nns_layer *) layers;
    NNS_LIST(struct nns_binding) bindings;
    NNS_LIST(struct nns_weight) weights;
    NNS_LIST(struct nns_variable *) variables;
    nns_names latest;      /* from a file's name to the index of its binding */
    nns_names value_names; /* those that are taken, in any scope */
    nns_names layer_names;
    nns_names stem_counts; /* of numbered layers so far */
    size_t made_up_names;
} nns_builder;

nns_status nns_builder_start(nns_builder *b, nns_region *region, nns_error *err);

/* Ends every build that started, and reports its first failure. */
nns_status nns_builder_finish(nns_builder *b, nns_import *import);

static inline bool nns_builder_failed(const nns_builder *b)
{
    return b->err->status != NNS_OK;
}

/* As nns_fail, unless something has failed already. */
#define NNS_BUILDER_FAIL(b, ...) ((void)(nns_builder_failed(b) || nns_fail((b)->err, __VA_ARGS__)))

#define NNS_SCRATCH_NEW(b, type, count)                                                            \
    (nns_builder_failed(b) ? NULL : NNS_NEW(&(b)->scratch, type, count, (b)->err))
#define NNS_SCRATCH_FORMAT(b, ...)                                                                 \
    (nns_builder_failed(b) ? NULL : nns_region_format(&(b)->scratch, (b)->err, __VA_ARGS__))
#define NNS_SCRATCH_APPEND(b, list, ...)                                                           \
    ((void)(nns_builder_failed(b) || NNS_APPEND(&(b)->scratch, list, (b)->err, __VA_ARGS__)))

/* Notes what the engine lacks for an operator. The first reason counts. */
#define NNS_BUILDER_REFUSE(b, reason, ...)                                                         \
    ((void)((reason) || ((reason) = NNS_SCRATCH_FORMAT(b, __VA_ARGS__))))

/* The place of an attribute's value among NULL-ended `choices`. Any other is refused, and gives 0.
 */
int nns_builder_choice(nns_builder *b, const char *name, const char *value,
                       const char *const *choices, const char **refusal);

/* An attribute's value if it lies from `least` to `most`. Any other fails, and gives `least`. */
int64_t nns_builder_bounded(nns_builder *b, const char *name, int64_t value, int64_t least,
                            int64_t most);

/* What a file's name holds now, or NULL. Names given to a builder must live until it finishes. */
nns_value *nns_builder_find(const nns_builder *b, const char *name);

/* The model's interface, in order. */
void nns_builder_add_input(nns_builder *b, const nns_tensor_info *declared);
void nns_builder_add_output(nns_builder *b, const nns_value *value);

/* A stored tensor, or a constant of the loader's own. The caller fills `constant.data`. */
nns_value *nns_builder_add_weight(nns_builder *b, const nns_tensor_info *stored);
nns_value *nns_builder_add_constant(nns_builder *b, nns_dtype dtype, const nns_shape *shape);

/* Adds an operator to the next layer, and returns its results. An input is NULL where omitted. */
nns_value **nns_builder_emit(nns_builder *b, const nns_op_type *type, const void *attributes,
                             nns_value *const *inputs, size_t input_count, size_t output_count);

/*
 * Puts what was emitted into the net, as a nested net if it is several operators, or a placeholder
 * in its stead if the draft has no results. Then the names of the outputs hold the results.
 */
void nns_builder_add_layer(nns_builder *b, const nns_layer_draft *draft);

/*
 * The layers that are added between these two lie within one more, and share the names outside it.
 * Its draft has no results: its operands are what their names hold at its end.
 */
nns_layer *nns_builder_begin_group(nns_builder *b);
void nns_builder_end_group(nns_builder *b, nns_layer *group, const nns_layer_draft *draft);

/*
 * Branches and loops. While a layer is being emitted, each of its bodies is built between `enter`
 * and `leave`, with layers of its own. A body sees the names outside it; what it binds ends with
 * it.
 */
void nns_builder_enter(nns_builder *b);
const nns_net *nns_builder_leave(nns_builder *b, nns_value *const *results, size_t count);

/* As nns_builder_enter, for a body within a body of the same layer. */
void nns_builder_enter_inner(nns_builder *b);

/* A value that a loop hands its body. It is bound to the declared name, if there is one. */
nns_value *nns_builder_add_argument(nns_builder *b, const nns_tensor_info *declared);

/*
 * Inside a body, puts what was emitted into it as part of the layer that holds the body. Then the
 * declared name holds `value`, unless both are NULL.
 */
void nns_builder_commit(nns_builder *b, const nns_tensor_info *declared, nns_value *value);

nns_value **nns_builder_emit_if(nns_builder *b, nns_value *condition, const nns_net *then_net,
                                const nns_net *else_net);

/* As nns_loop in ir/control.h. The last three are the body's arguments. */
typedef struct nns_loop_draft {
    nns_value *trip_count, *condition;
    nns_value *const *initial;
    size_t carried_count;
    const nns_net *body;
    bool ignores_condition;
    const nns_value *body_iteration, *body_condition;
    nns_value *const *body_carried;
} nns_loop_draft;

/* Its results are the carried values and then the scanned. */
nns_value **nns_builder_emit_loop(nns_builder *b, const nns_loop_draft *loop);

#endif
