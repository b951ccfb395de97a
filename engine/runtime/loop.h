#ifndef NNS_RUNTIME_LOOP_H
#define NNS_RUNTIME_LOOP_H

#include "runtime/executor.h"

/*
 * Runs a loop's node between two segments. `arguments` has a port of the body for each of its
 * inputs, and is written over. The data of its outputs lies in `region`.
 */
nns_status nns_run_loop(nns_runner *runner, const nns_node *node, nns_program *body,
                        nns_port *arguments, nns_tensor *outputs, nns_region *region,
                        nns_error *err);

#endif
