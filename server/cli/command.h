/* The commands, and what the user gave them. */
#ifndef SERVER_CLI_COMMAND_H
#define SERVER_CLI_COMMAND_H

#include "service/operation.h"
#include "settings/settings.h"

enum {
    EXIT_USAGE = 2,
    NARROWEST_TEXT = 60,
    WIDEST_TEXT = 1000,
};

typedef struct invocation {
    settings settings;
    report_options report;
    char *config;
    char *request;
    uint64_t bench_ns;
    int pid;
    bool json;
    bool trace;
    int models_flags; /* how many --models were given */
    char **models;    /* the MODEL arguments, borrowed */
    size_t model_count;
} invocation;

/* A table of options, and where the struct that it describes lies in an invocation. */
typedef struct option_group {
    const option *rows;
    size_t offset;
    bool are_settings; /* the environment gives them too */
} option_group;

#define COMMAND_MAX_GROUPS 4

typedef struct command {
    const char *name;
    const char *arguments;
    const char *purpose;
    option_group groups[COMMAND_MAX_GROUPS + 1]; /* ended by one without rows */
    bool takes_many_models;
    bool takes_no_model;
    bool writes_model; /* its second argument says where */
    bool needs_request;
    nns_status (*run)(const invocation *given, nns_engine *engine, nns_error *err);
} command;

/* Ended by one without a name. */
extern const command commands[];

/* NULL if there is none. */
const command *command_named(const char *name);

nns_status run_serve(const invocation *given, nns_engine *engine, nns_error *err);
nns_status run_check(const invocation *given, nns_engine *engine, nns_error *err);
nns_status run_health(const invocation *given, nns_engine *engine, nns_error *err);
nns_status run_infer(const invocation *given, nns_engine *engine, nns_error *err);
nns_status run_summary(const invocation *given, nns_engine *engine, nns_error *err);
nns_status run_profile(const invocation *given, nns_engine *engine, nns_error *err);
nns_status run_bench(const invocation *given, nns_engine *engine, nns_error *err);
nns_status run_requantize(const invocation *given, nns_engine *engine, nns_error *err);

#endif
