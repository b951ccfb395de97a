#ifndef NNS_RUNTIME_LOOP_H
#define NNS_RUNTIME_LOOP_H

#include "runtime/executor.h"

/*
 * Runs a loop's node between two segments. Its inputs are constants or among the first `count`
 * ports, which it sorts. Its outputs become the ports after those, with their data in `region`.
 */
nns_status nns_run_loop(nns_runner *runner, nns_program *program, const nns_node *node,
                        nns_port *ports, size_t count, nns_region *region, nns_error *err);

#endif
