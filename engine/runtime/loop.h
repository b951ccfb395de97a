#ifndef NNS_RUNTIME_LOOP_H
#define NNS_RUNTIME_LOOP_H

#include "runtime/executor.h"

/*
 * Runs a loop's node between two segments. Its inputs are constants, or in `handed_over` by value.
 * The data of its outputs lies in `region`.
 */
nns_status nns_run_loop(nns_runner *runner, nns_program *program, const nns_node *node,
                        const nns_tensor *const *handed_over, nns_tensor *outputs,
                        nns_region *region, nns_error *err);

#endif
