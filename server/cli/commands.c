#include "cli/command.h"

#include <string.h>

/* clang-format off */
#define AT(member) .offset = offsetof(invocation, member)
#define REQUEST_FLAG \
    {.name = "request", .type = OPTION_PATH, AT(request), .form = "FILE", \
     .help = "a JSON infer body, or an image; - is standard input"}
#define JSON_FLAG {.name = "json", .type = OPTION_SWITCH, AT(json), .help = "print JSON"}
#define WIDTH_FLAG \
    {.name = "width", .type = OPTION_COUNT, AT(report.width), .form = "N", \
     .min = NARROWEST_TEXT, .max = WIDEST_TEXT, \
     .help = "columns that text must fit (default: the terminal's, or 120)"}

static const option config_flags[] = {
    {.name = "config", .type = OPTION_PATH, AT(config), .form = "FILE",
     .help = "an INI file of settings"},
    {0},
};

static const option infer_flags[] = {REQUEST_FLAG, {0}};

static const option summary_flags[] = {REQUEST_FLAG, JSON_FLAG, WIDTH_FLAG, {0}};

static const option profile_flags[] = {
    REQUEST_FLAG,
    JSON_FLAG,
    {.name = "trace", .type = OPTION_SWITCH, AT(trace), .help = "print a Chrome trace"},
    WIDTH_FLAG,
    {0},
};

static const option bench_flags[] = {
    REQUEST_FLAG,
    SHAPE_OPTION(offsetof(invocation, report.shapes)),
    {.name = "seconds", .type = OPTION_SECONDS, AT(bench_ns), .form = "S",
     .initial = "3", .max = 86400,
     .help = "how long to measure"},
    JSON_FLAG,
    {0},
};

static const option health_flags[] = {
    {.name = "pid", .type = OPTION_COUNT, AT(pid), .form = "N", .min = 1, .max = 1 << 22,
     .help = "take the flags of this running `nnservd serve`"},
    {0},
};

#define SETTINGS(table) {.rows = (table), AT(settings), .are_settings = true}
#define REPORT(table) {.rows = (table), AT(report)}
#define SERVER_GROUPS {{.rows = config_flags}, SETTINGS(server_settings), SETTINGS(engine_settings)}

const command commands[] = {
    {.name = "serve", .arguments = "[[NAME=]MODEL...] [--models DIR]",
     .purpose = "Serve models over HTTP, in the foreground.",
     .groups = SERVER_GROUPS, .takes_many_models = true, .run = run_serve},
    {.name = "infer", .arguments = "MODEL --request FILE",
     .purpose = "Answer one infer request, without a server.",
     .groups = {{.rows = infer_flags}, REPORT(infer_options), SETTINGS(engine_settings)},
     .needs_request = true, .run = run_infer},
    {.name = "summary", .arguments = "MODEL",
     .purpose = "List a model's layers, with shapes, parameters and MACs.",
     .groups = {{.rows = summary_flags}, REPORT(summary_options), SETTINGS(engine_settings)},
     .run = run_summary},
    {.name = "profile", .arguments = "MODEL",
     .purpose = "Time each kernel of a model.",
     .groups = {{.rows = profile_flags}, REPORT(profile_options), SETTINGS(engine_settings)},
     .run = run_profile},
    {.name = "bench", .arguments = "MODEL",
     .purpose = "Measure the latency of a whole run.",
     .groups = {{.rows = bench_flags}, SETTINGS(engine_settings)},
     .run = run_bench},
    {.name = "requantize", .arguments = "IN.tflite OUT.tflite",
     .purpose = "Write an int8 model with int16 activations.",
     .groups = {{.rows = infer_flags}, SETTINGS(engine_settings)},
     .writes_model = true, .run = run_requantize},
    {.name = "check", .arguments = "[[NAME=]MODEL...] [--models DIR]",
     .purpose = "Validate settings and models, then exit.",
     .groups = SERVER_GROUPS, .takes_many_models = true, .run = run_check},
    {.name = "health", .arguments = "[--pid N]",
     .purpose = "Ask a running server whether it is ready.",
     .groups = {{.rows = health_flags}, {.rows = config_flags}, SETTINGS(server_settings),
                SETTINGS(engine_settings)},
     .takes_no_model = true, .run = run_health},
    {0},
};
/* clang-format on */

const command *command_named(const char *name)
{
    for (const command *next = commands; next->name; next++) {
        if (strcmp(next->name, name) == 0)
            return next;
    }
    return NULL;
}
