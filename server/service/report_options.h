/* What a route's query or a command's flags may ask of an operation. */
#ifndef SERVER_SERVICE_REPORT_OPTIONS_H
#define SERVER_SERVICE_REPORT_OPTIONS_H

#include "settings/option.h"

typedef enum report_format {
    REPORT_JSON,
    REPORT_TEXT,
    REPORT_CSV, /* of a summary; a profile has a trace as its third format */
    REPORT_TRACE = REPORT_CSV,
    REPORT_WIDE, /* text that fits no width */
} report_format;

typedef struct report_options {
    shape_list shapes;
    int depth;
    int runs;
    int format;
    int top;      /* of an inference: classes to answer with, in place of tensors; or 0 */
    char *output; /* of an inference: the only one that is wanted; or NULL */
    int width;    /* of the terminal, or 0 if that is not known */
} report_options;

/* clang-format off */
#define SHAPE_OPTION(at) \
    {.name = "shape", .type = OPTION_SHAPE, .offset = (at), .form = "NAME:1x3x224x224", \
     .help = "the shape of an input; repeat it for each"}
/* clang-format on */

/* Tables that describe `report_options`. */
extern const option infer_options[];
extern const option summary_options[];
extern const option profile_options[];
extern const option live_profile_options[];

#endif
