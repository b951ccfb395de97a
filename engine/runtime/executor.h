#ifndef NNS_RUNTIME_EXECUTOR_H
#define NNS_RUNTIME_EXECUTOR_H

#include "runtime/program.h"

typedef struct nns_execution {
    nns_program *program;
    nns_plan_key key;       /* of the first segment, whose inputs are the graph's */
    nns_observer *observer; /* optional */
    nns_interrupt interrupt;
} nns_execution;

/*
 * Runs every segment, and gives a tensor for each wanted value. They and their data belong to the
 * worker, or are the inputs' own, and last until the worker runs anything else.
 */
nns_status nns_execute(const nns_execution *execution, nns_worker *worker,
                       nns_named_tensor **outputs, nns_error *err);

/* One execution under way, with the loops and submodels within it. */
typedef struct nns_runner {
    const nns_execution *execution;
    nns_worker *worker;
    int64_t iterations;
} nns_runner;

/* NNS_CANCELLED once the execution's callback asks to stop. */
nns_status nns_runner_check(const nns_runner *runner, nns_error *err);

/* Points the tensor at a copy of its elements, which outlasts the next plan's use of the arena. */
nns_status nns_tensor_keep(nns_tensor *tensor, nns_region *region, nns_error *err);

/* As nns_execute, for any program. The outputs may also lie in `region`. */
nns_status nns_run_segments(nns_runner *runner, nns_program *program, const nns_plan_key *key,
                            nns_region *region, nns_named_tensor **outputs, nns_error *err);

#endif
