/*
 * Branches and loops: operators that hold nets. Such a net is complete, declares its outputs, and
 * derives its inputs: a name that it reads and does not bind comes from the enclosing net.
 */
#ifndef NNS_IR_CONTROL_H
#define NNS_IR_CONTROL_H

#include "ir/net.h"

/* Of all the loops in one run. Past this, one of them is taken to be endless. */
#define NNS_MAX_ITERATIONS 1000000

typedef struct nns_if {
    const char *condition; /* one element, of any type */
    const nns_net *then_net, *else_net;
    const char *const *outputs; /* as many as each net has, by position */
    int output_count;
    const struct nns_layer *layer;
} nns_if;

typedef struct nns_loop {
    const char *trip_count; /* optional: one integer, the most iterations */
    const char *condition;  /* optional: one element, tested before the first iteration */
    const char *const *initial;
    int carried_count;

    /* Gives the next condition, then the carried values, then one step of each scanned output. */
    const nns_net *body;
    bool ignores_condition; /* the body's, so that only the trip count ends the loop */
    /* What the body calls its arguments. It need not read them, and the first two may be NULL. */
    const char *body_iteration; /* an INT64 scalar */
    const char *body_condition; /* a BOOL scalar */
    const char *const *body_carried;

    /* The carried values, whose shapes may change; then the scanned, stacked on a new axis 0. */
    const char *const *outputs;
    int output_count;
    const struct nns_layer *layer;
} nns_loop;

extern const nns_op_type nns_op_if;
extern const nns_op_type nns_op_loop;

/* They copy the names, borrow the nets, and add what those capture to the operator's inputs. */
nns_status nns_op_create_if(nns_region *region, const nns_if *description, nns_op **op,
                            nns_error *err);
nns_status nns_op_create_loop(nns_region *region, const nns_loop *description, nns_op **op,
                              nns_error *err);

/* How deep nets nest in an operator: 0 if it neither is one nor holds one. */
int nns_op_depth(const nns_op *op);

/*
 * A graph holds both branches side by side. What a branch reads passes a gate, (condition, x),
 * whose result exists only if the branch is taken; a node that lacks an input is left out; and a
 * merge, (condition, if_true, if_false), gives each result. So a plan has no branches.
 */
extern const nns_op_type nns_op_gate_true, nns_op_gate_false, nns_op_merge;

/* NNS_BAD_INPUT unless it has one element. */
nns_status nns_read_condition(const nns_tensor *condition, bool *holds, nns_error *err);

/* The inputs of a loop's node; and of its body, whose first is the iteration's number. */
enum {
    NNS_LOOP_TRIP_COUNT,
    NNS_LOOP_CONDITION,
    NNS_LOOP_CARRIED, /* then the captured */
};

/* The attributes of a loop's node. */
typedef struct nns_loop_node {
    size_t body; /* in the graph's list */
    int carried_count;
    bool ignores_condition;
    bool condition_varies; /* the body's, from one iteration to the next */
} nns_loop_node;

#endif
