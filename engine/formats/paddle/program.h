/* The main block of a Paddle program, as plain data that says nothing of its encoding. */
#ifndef NNS_FORMATS_PADDLE_PROGRAM_H
#define NNS_FORMATS_PADDLE_PROGRAM_H

#include "ir/net.h"

typedef struct nns_paddle_variable {
    nns_tensor_info declared; /* no dimensions give rank 0, which may also mean "not known" */
    bool is_tensor;           /* a dense one, as against an array, a scope or strings */
    bool is_stored;           /* in the parameter files */
    bool is_read;             /* by any operator */
} nns_paddle_variable;

typedef struct nns_paddle_slot {
    const char *name;
    nns_name_list variables;
} nns_paddle_slot;

typedef NNS_LIST(nns_paddle_slot) nns_paddle_slots;

typedef struct nns_paddle_attribute {
    nns_attribute value;
    bool names_variables; /* its strings name the tensors that hold the value at run time */
    bool was_used;        /* by the lowering, so a summary shows it */
} nns_paddle_attribute;

typedef struct nns_paddle_op {
    const char *type;
    nns_paddle_slots inputs, outputs;
    NNS_LIST(nns_paddle_attribute) attributes;
} nns_paddle_op;

typedef struct nns_paddle_program {
    NNS_LIST(nns_paddle_variable) variables;
    nns_names variable_indexes;
    NNS_LIST(nns_paddle_op) ops;
} nns_paddle_program;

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

/* NNS_DTYPE_UNKNOWN for a code of a type that the engine lacks. */
nns_dtype nns_paddle_dtype_of_code(int64_t code);

#endif
