#include "settings/settings.h"

#include "util/log.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KIB (UINT64_C(1) << 10)
#define GIB (UINT64_C(1) << 30)
#define AT(member) .offset = offsetof(settings, member)

#define LONGEST_QUEUE 1000000
#define LARGEST_BATCH 65536
#define LONGEST_DELAY_US 60000000

/* clang-format off */
const option engine_settings[] = {
    {.name = "threads", .type = OPTION_COUNT, AT(engine.threads), .form = "N",
     .min = 1, .max = NNS_MAX_THREADS,
     .help = "size of the worker pool (default: the CPUs that it may use)"},
    {.name = "isa", .type = OPTION_ISA, AT(engine.isa), .form = "generic|avx2|avx512|neon",
     .help = "use no kernels beyond this instruction set"},
    {.name = "no-optimize", .type = OPTION_SWITCH, AT(engine.no_optimize),
     .help = "run the reference kernels, unfused"},
    {.name = "max-memory-bytes", .type = OPTION_SIZE, AT(engine.max_memory_bytes), .form = "SIZE",
     .min = 1024 * KIB, .max = 65536 * GIB,
     .help = "memory budget (default: 3/4 of what the machine allows)"},
    {0},
};

const option server_settings[] = {
    {.name = "listen", .type = OPTION_ADDRESS, AT(listen), .form = "HOST:PORT",
     .initial = "127.0.0.1:8000",
     .help = "port 0 picks a free one"},
    {.name = "models", .type = OPTION_PATH, AT(models), .form = "DIR",
     .help = "a folder of models"},
    {.name = "max-queue", .type = OPTION_COUNT, AT(max_queue), .form = "N",
     .initial = "128", .min = 0, .max = LONGEST_QUEUE,
     .help = "requests that may wait for one model"},
    {.name = "max-batch", .type = OPTION_COUNT, AT(max_batch), .form = "N",
     .initial = "1", .min = 1, .max = LARGEST_BATCH,
     .help = "merge waiting requests into runs of up to so many items"},
    {.name = "batch-delay-us", .type = OPTION_COUNT, AT(batch_delay_us), .form = "N",
     .initial = "0", .min = 0, .max = LONGEST_DELAY_US,
     .help = "microseconds that a request may wait for its batch to fill"},
    {.name = "max-body-bytes", .type = OPTION_SIZE, AT(max_body_bytes), .form = "SIZE",
     .initial = "64M", .min = KIB, .max = 64 * GIB,
     .help = "largest request body"},
    {.name = "timeout-seconds", .type = OPTION_SECONDS, AT(timeout_ns), .form = "S",
     .initial = "60", .max = 86400,
     .help = "deadline of a request, from its request line"},
    {.name = "max-connections", .type = OPTION_COUNT, AT(max_connections), .form = "N",
     .initial = "8192", .min = 1, .max = 1000000,
     .help = "open connections; idle ones make room for new clients"},
    {.name = "max-sequences", .type = OPTION_COUNT, AT(max_sequences), .form = "N",
     .initial = "4096", .min = 1, .max = 10000000,
     .help = "open sequences, of all models with state"},
    {.name = "sequence-idle-seconds", .type = OPTION_SECONDS, AT(sequence_idle_ns), .form = "S",
     .initial = "60", .max = 2592000,
     .help = "a sequence expires after so long without a request"},
    {.name = "log-format", .type = OPTION_CHOICE, AT(log_format), .form = "text|json",
     .initial = "text",
     .help = "form of the lines on standard error"},
    {.name = "access-log", .type = OPTION_SWITCH, AT(access_log),
     .help = "log a line for each request"},
    {.name = "layer-metrics", .type = OPTION_SWITCH, AT(layer_metrics),
     .help = "label the kernel metrics by layer too"},
    {.name = "watch", .type = OPTION_SWITCH, AT(watch),
     .help = "reload the models whose files change"},
    {.name = "watch-quiet-seconds", .type = OPTION_SECONDS, AT(watch_quiet_ns), .form = "S",
     .initial = "2", .max = 3600,
     .help = "with watch, how long files must stay unchanged"},
    {.name = "drain-seconds", .type = OPTION_SECONDS, AT(drain_ns), .form = "S",
     .initial = "0", .may_be_zero = true, .max = 3600,
     .help = "after SIGTERM, fail readiness but go on serving for so long"},
    {.name = "keys", .type = OPTION_PATH, AT(keys), .form = "FILE",
     .help = "lines of ROLE KEY; clients then need a key"},
    {.name = "tls-cert", .type = OPTION_PATH, AT(tls_cert), .form = "FILE",
     .help = "certificate chain in PEM; with tls-key, the listener speaks HTTPS"},
    {.name = "tls-key", .type = OPTION_PATH, AT(tls_key), .form = "FILE",
     .help = "the certificate's private key in PEM"},
    {0},
};

#define IN_SECTION(member) .type = OPTION_COUNT, .offset = offsetof(model_section, member)

const option section_settings[] = {
    {.name = "max-queue", IN_SECTION(max_queue), .max = LONGEST_QUEUE},
    {.name = "max-batch", IN_SECTION(max_batch), .min = 1, .max = LARGEST_BATCH},
    {.name = "batch-delay-us", IN_SECTION(batch_delay_us), .max = LONGEST_DELAY_US},
    {0},
};
/* clang-format on */

#define VARIABLE_PREFIX "NNSERVD_"

typedef struct variable_name {
    char text[64];
} variable_name;

static variable_name variable_of(const option *row)
{
    variable_name name;
    snprintf(name.text, sizeof name.text, VARIABLE_PREFIX "%s", row->name);
    for (char *at = name.text; *at != '\0'; at++)
        *at = *at == '-' ? '_' : (char)toupper((unsigned char)*at);
    return name;
}

/* Returns whether `nearest` was no mistake. The prefix would make every name look near. */
static bool offer_variables(const option *rows, nns_nearest *nearest)
{
    for (; rows->name; rows++) {
        variable_name name = variable_of(rows);
        if (strcmp(name.text + strlen(VARIABLE_PREFIX), nearest->mistaken) == 0)
            return true;
        nns_nearest_offer(nearest, name.text + strlen(VARIABLE_PREFIX));
    }
    return false;
}

void settings_warn_of_mistaken_variables(void)
{
    for (char **entry = environ; *entry; entry++) {
        variable_name name;
        if (sscanf(*entry, VARIABLE_PREFIX "%63[^=]", name.text) != 1)
            continue;
        nns_nearest nearest = {.mistaken = name.text};
        if (!offer_variables(server_settings, &nearest) &&
            !offer_variables(engine_settings, &nearest) && *nearest.hint)
            log_warning("the variable " VARIABLE_PREFIX "%s names no setting%s", name.text,
                        nearest.hint);
    }
}

nns_status settings_read_environment(const option *rows, void *values, nns_error *err)
{
    for (; rows->name; rows++) {
        variable_name variable = variable_of(rows);
        const char *text = getenv(variable.text);
        if (text && *text != '\0' && option_set(rows, values, text, err) != NNS_OK)
            return nns_fail_within(err, "%s", variable.text);
    }
    return NNS_OK;
}

static int compare_to_section(const void *name, const void *section)
{
    return strcmp(name, ((const model_section *)section)->name);
}

const model_section *settings_find_section(const settings *self, const char *name)
{
    if (self->section_count == 0)
        return NULL;
    return bsearch(name, self->sections, self->section_count, sizeof *self->sections,
                   compare_to_section);
}

void settings_free_sections(settings *self)
{
    for (size_t i = 0; i < self->section_count; i++)
        free(self->sections[i].name);
    free(self->sections);
    self->sections = NULL;
    self->section_count = 0;
}
