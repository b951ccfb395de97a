/* A Paddle program, as plain data that says nothing of its encoding. */
#ifndef NNS_FORMATS_PADDLE_PROGRAM_H
#define NNS_FORMATS_PADDLE_PROGRAM_H

#include "ir/net.h"

typedef struct nns_paddle_variable {
    nns_tensor_info declared; /* no dimensions give rank 0, which may also mean "not known" */
    bool is_tensor;           /* a dense one, as against an array, a scope or strings */
    bool is_array;            /* of tensors, packed as ops/array.h has it */
    bool is_stored;           /* in the parameter files */
    bool is_read;             /* by any operator */
    bool is_sequence;         /* its rows come with LoD offsets */
} nns_paddle_variable;

typedef struct nns_paddle_slot {
    const char *name;
    nns_name_list variables;
} nns_paddle_slot;

typedef NNS_LIST(nns_paddle_slot) nns_paddle_slots;

typedef struct nns_paddle_attribute {
    nns_attribute value;
    const char *key;      /* what lowerings call it, if not by its name */
    bool names_variables; /* its strings name the tensors that hold the value at run time */
    bool was_used;        /* by the lowering, so a summary shows it */
} nns_paddle_attribute;

typedef struct nns_paddle_op {
    const char *type;
    const char *rule; /* the type's name in ProgramDesc, where it has one */
    nns_paddle_slots inputs, outputs;
    NNS_LIST(nns_paddle_attribute) attributes;
    bool is_positional;     /* as in PIR: then a summary shows `operands`, not slots */
    nns_name_list operands; /* NULL where omitted */
    NNS_LIST(struct nns_paddle_block *) blocks;
} nns_paddle_op;

/* Each belongs to one operator at most. Only PIR's have arguments and results. */
typedef struct nns_paddle_block {
    NNS_LIST(nns_paddle_op) ops;
    nns_name_list arguments, results;
    bool is_taken;
} nns_paddle_block;

typedef struct nns_paddle_program {
    NNS_LIST(nns_paddle_variable) variables;
    nns_names variable_indexes;
    NNS_LIST(nns_paddle_block *) blocks; /* the main one is first */
} nns_paddle_program;

nns_status nns_paddle_add_variable(nns_region *region, nns_paddle_program *program,
                                   const nns_paddle_variable *variable, nns_error *err);

void nns_paddle_declare_array(nns_paddle_variable *variable);

/* NULL fills `err`. */
nns_paddle_block *nns_paddle_add_block(nns_region *region, nns_paddle_program *program,
                                       nns_error *err);

/* Parts a table's entry at its spaces. */
nns_name_list nns_paddle_words(nns_region *region, const char *text, nns_error *err);

/* Each is NULL if there is none of that name. */
nns_paddle_variable *nns_paddle_find_variable(const nns_paddle_program *program, const char *name);
nns_paddle_attribute *nns_paddle_find_attribute(const nns_paddle_op *op, const char *name);

/* The variables in a slot; none if the slot is absent. */
nns_name_list nns_paddle_find_slot(const nns_paddle_slots *slots, const char *name);

/* What the program says of a name, which may be nothing. */
nns_tensor_info nns_paddle_describe(const nns_paddle_program *program, const char *name);

/* Whether the engine can hold the variable, and the words for one that it cannot. */
bool nns_paddle_is_plain_tensor(const nns_paddle_variable *variable);
#define NNS_PADDLE_NOT_PLAIN "is not a dense tensor of a supported type and rank"

/* NNS_DTYPE_UNKNOWN for a type that the engine lacks. PIR says both "float32" and "0.t_f32". */
nns_dtype nns_paddle_dtype_of_code(int64_t code);
nns_dtype nns_paddle_dtype_of_name(const char *name);

#endif
