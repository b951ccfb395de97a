#include "cli/help.h"
#include "cli/invocation.h"
#include "util/log.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

static bool has_flag(char **arguments, const char *flag)
{
    for (; *arguments && strcmp(*arguments, "--") != 0; arguments++) {
        if (strcmp(*arguments, flag) == 0)
            return true;
    }
    return false;
}

static int run_with_engine(const command *chosen, const invocation *given, nns_error *err)
{
    nns_engine *engine;
    if (nns_engine_create(&given->settings.engine, &engine, err) != NNS_OK)
        return EXIT_FAILURE;
    nns_status status = chosen->run(given, engine, err);
    nns_engine_destroy(engine);
    return status == NNS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run_command(const command *chosen, char **arguments)
{
    invocation given;
    nns_error err;
    int exit_status = invocation_read(&given, chosen, arguments, &err);
    if (exit_status == EXIT_SUCCESS)
        exit_status = run_with_engine(chosen, &given, &err);
    else if (err.status == NNS_NO_MEMORY)
        exit_status = EXIT_FAILURE;
    invocation_free(&given, chosen);

    if (exit_status != EXIT_SUCCESS)
        log_error("%s", err.message);
    if (exit_status == EXIT_USAGE)
        fprintf(stderr, "Try `nnservd %s --help`.\n", chosen->name);
    return exit_status;
}

static int dispatch(char **arguments)
{
    const command *chosen = command_named(arguments[0]);
    if (has_flag(arguments, "--help") || has_flag(arguments, "-h")) {
        if (chosen)
            help_print_command(stdout, chosen);
        else
            help_print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (has_flag(arguments, "--version")) {
        puts("nnservd " NNS_VERSION);
        return EXIT_SUCCESS;
    }
    if (chosen)
        return run_command(chosen, arguments + 1);
    nns_nearest nearest = {.mistaken = arguments[0]};
    for (const command *next = commands; next->name; next++)
        nns_nearest_offer(&nearest, next->name);
    log_error("there is no command '%s'%s", arguments[0],
              *nearest.hint ? nearest.hint : "; `nnservd --help` lists them");
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        help_print_overview(stderr);
        return EXIT_USAGE;
    }
    text_init();
    json_object_seed(0); /* left to its first use, threads would race for it */

    int exit_status = dispatch(argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        log_error("cannot write the output: %m");
        return EXIT_FAILURE;
    }
    return exit_status;
}
