/* A net made ready to run: its graph after the passes, and a bounded cache of its plans. */
#ifndef NNS_RUNTIME_PROGRAM_H
#define NNS_RUNTIME_PROGRAM_H

#include "runtime/tally.h"

/* For each node at which segments start, so that a run never evicts its own plans. */
#define NNS_MAX_PLANS 64

typedef struct nns_program {
    nns_graph graph;
    const nns_kernels *kernels; /* NULL for reference kernels and no passes */
    nns_tally *tally;           /* optional */
    bool *exists;               /* by value: a run can give it, so no pass has erased it */
    struct nns_program *bodies; /* the loops' have taken over the graph's; see nns_node_body */
    size_t body_count;
    struct nns_program
        *lender;     /* if it is borrowed: that one owns the graph, and makes the plans */
    int first_layer; /* as in its plans */

    pthread_mutex_t lock;
    nns_plan **plans; /* by first node: a list, with the latest used first */
    size_t list_count;
} nns_program;

/* Free the program even if either step fails. Between them the caller can let the net's data go. */
nns_status nns_program_init(nns_program *program, nns_budget *budget, const nns_net *net,
                            const nns_kernels *kernels, nns_tally *tally, nns_error *err);

/* `keep_values` leaves out the passes that erase values. */
nns_status nns_program_compile(nns_program *program, bool keep_values, nns_error *err);

/*
 * After compiling, gives the next submodel the program of its part, which must outlive this one.
 * Weights and plans stay the part's. Only what counts and times the runs is the network's own.
 */
nns_status nns_program_borrow(nns_program *program, nns_program *part, nns_error *err);

void nns_program_free(nns_program *program);

/* From the cache, or made now. Release it. */
nns_status nns_program_plan(nns_program *program, const nns_plan_key *key, nns_worksheet *worksheet,
                            nns_plan **plan, nns_error *err);

nns_plan *nns_plan_retain(nns_plan *plan);
void nns_plan_release(nns_plan *plan);

/* Retains those that start at a node into `plans`, which has room for NNS_MAX_PLANS, and counts. */
size_t nns_program_list_plans(nns_program *program, size_t first_node, nns_plan **plans);

/* These two cover the bodies too. */
void nns_program_settle_tally(nns_program *program);
void nns_program_evict_plans(nns_program *program);

#endif
