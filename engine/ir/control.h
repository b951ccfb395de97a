/*
 * Branches and loops: operators that hold nets. Such a net is complete, declares its outputs, and
 * derives its inputs: a name that it reads and does not bind comes from the enclosing net.
 */
#ifndef NNS_IR_CONTROL_H
#define NNS_IR_CONTROL_H

#include "ir/net.h"

/* A loop that has not ended by then is taken to be endless. */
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

#endif
