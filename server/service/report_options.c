#include "service/report_options.h"

#include "codec/labels.h"

/* clang-format off */
#define AT(member) .offset = offsetof(report_options, member)
#define PROFILE_FORMAT_OPTION \
    {.name = "format", .type = OPTION_CHOICE, AT(format), .form = "json|text|trace|wide", \
     .help = "form of the output (default: text)"}

const option infer_options[] = {
    {.name = "top", .type = OPTION_COUNT, AT(top), .form = "N",
     .min = 1, .max = LABELS_MAX_COUNT,
     .help = "answer with the best classes and their labels"},
    {.name = "output", .type = OPTION_NAME, AT(output), .form = "NAME",
     .help = "the one output to answer with, or to rank"},
    {0},
};

const option summary_options[] = {
    SHAPE_OPTION(offsetof(report_options, shapes)),
    {.name = "depth", .type = OPTION_COUNT, AT(depth), .form = "N",
     .min = 1, .max = 64,
     .help = "group the layers by module, and show this many levels"},
    {.name = "format", .type = OPTION_CHOICE, AT(format), .form = "json|text|csv|wide",
     .help = "form of the output (default: text)"},
    {0},
};

const option profile_options[] = {
    SHAPE_OPTION(offsetof(report_options, shapes)),
    {.name = "runs", .type = OPTION_COUNT, AT(runs), .form = "N",
     .initial = "20", .min = 1, .max = NNS_MAX_PROFILE_RUNS,
     .help = "timed runs, after the warm-up"},
    PROFILE_FORMAT_OPTION,
    {0},
};

const option live_profile_options[] = {PROFILE_FORMAT_OPTION, {0}};
/* clang-format on */
