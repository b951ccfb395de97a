/* Runs an operation on one model, with no server, and prints what it wrote. */
#ifndef SERVER_CLI_OFFLINE_H
#define SERVER_CLI_OFFLINE_H

#include "cli/command.h"

typedef struct offline {
    operation operation;
    const invocation *given;
    uint64_t load_ns;
} offline;

/* `function` is handed the `operation` inside an `offline`. */
nns_status offline_run(const invocation *given, nns_engine *engine, operation_function *function,
                       nns_error *err);

#endif
