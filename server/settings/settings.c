#include "settings/settings.h"

#include "util/fail.h"

#include <ctype.h>
#include <ini.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KIB (UINT64_C(1) << 10)
#define GIB (UINT64_C(1) << 30)
#define AT(member) .offset = offsetof(settings, member)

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
     .initial = "128", .min = 0, .max = 1000000,
     .help = "requests that may wait for one model"},
    {.name = "max-body-bytes", .type = OPTION_SIZE, AT(max_body_bytes), .form = "SIZE",
     .initial = "64M", .min = KIB, .max = 64 * GIB,
     .help = "largest request body"},
    {.name = "timeout-seconds", .type = OPTION_SECONDS, AT(timeout_ns), .form = "S",
     .initial = "60", .max = 86400,
     .help = "deadline of a request, from its first byte"},
    {.name = "max-connections", .type = OPTION_COUNT, AT(max_connections), .form = "N",
     .initial = "8192", .min = 1, .max = 1000000,
     .help = "open connections; more clients wait"},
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
    {.name = "drain-seconds", .type = OPTION_SECONDS, AT(drain_ns), .form = "S", .max = 3600,
     .help = "after SIGTERM, fail readiness but go on serving for so long"},
    {.name = "keys", .type = OPTION_PATH, AT(keys), .form = "FILE",
     .help = "lines of ROLE KEY; clients then need a key"},
    {.name = "tls-cert", .type = OPTION_PATH, AT(tls_cert), .form = "FILE",
     .help = "certificate chain in PEM; with tls-key, the listener speaks HTTPS"},
    {.name = "tls-key", .type = OPTION_PATH, AT(tls_key), .form = "FILE",
     .help = "the certificate's private key in PEM"},
    {0},
};
/* clang-format on */

nns_status settings_read_environment(const option *rows, void *values, nns_error *err)
{
    for (; rows->name; rows++) {
        char variable[64];
        snprintf(variable, sizeof variable, "NNSERVD_%s", rows->name);
        for (char *at = variable; *at != '\0'; at++)
            *at = *at == '-' ? '_' : (char)toupper((unsigned char)*at);

        const char *text = getenv(variable);
        if (text && *text != '\0' && option_set(rows, values, text, err) != NNS_OK)
            return nns_fail_within(err, "%s", variable);
    }
    return NNS_OK;
}

typedef struct ini_reading {
    settings *values;
    FILE *file;
    int line;
    int line_that_set[sizeof(settings)]; /* by the value's offset */
    int failed_line;
    nns_error *err;
} ini_reading;

/* inih tells its handler no line number, so count the lines as it takes them. */
static char *next_line(char *line, int size, void *context)
{
    ini_reading *reading = context;
    if (reading->failed_line || !fgets(line, size, reading->file))
        return NULL;
    reading->line++;
    const char *end = line + strcspn(line, "\r\n");
    end += strspn(end, "\r");
    if (*end == '\n' || (*end == '\0' && feof(reading->file)))
        return line;
    nns_fail(reading->err, NNS_BAD_INPUT,
             "expected a line of UTF-8 text, under %d bytes long and ended by LF or CRLF", size);
    reading->failed_line = reading->line;
    return NULL;
}

static nns_status set_key(ini_reading *reading, const char *section, const char *key,
                          const char *text)
{
    nns_error *err = reading->err;
    if (*section != '\0')
        return nns_fail(err, NNS_BAD_INPUT, "settings belong in no section; remove [%s]", section);

    const option *row = option_find(server_settings, key, strlen(key));
    if (!row)
        row = option_find(engine_settings, key, strlen(key));
    if (!row)
        return nns_fail(err, NNS_BAD_INPUT, "no such setting; `nnservd serve --help` lists them");

    int *line_that_set = &reading->line_that_set[row->offset];
    if (*line_that_set)
        return nns_fail(err, NNS_BAD_INPUT, "already set on line %d", *line_that_set);
    *line_that_set = reading->line;
    return option_set(row, reading->values, text, err);
}

static int on_key(void *context, const char *section, const char *key, const char *text)
{
    ini_reading *reading = context;
    if (set_key(reading, section, key, text) == NNS_OK)
        return true;
    nns_fail_within(reading->err, "%s", key);
    reading->failed_line = reading->line;
    return false;
}

static nns_status parse_file(ini_reading *reading, const char *path)
{
    static char comment_prefixes[] = ";#";
    ini_inline_comment_prefixes = comment_prefixes;
    ini_allow_multiline = false; /* an indented key is a key, not more of the last value */
    ini_max_line = PATH_MAX;

    nns_error *err = reading->err;
    int bad_line = ini_parse_stream(next_line, reading, on_key, reading);
    if (ferror(reading->file))
        return nns_fail(err, NNS_NOT_FOUND, "cannot read %s: %m", path);
    if (bad_line < 0)
        return fail_no_memory(err);
    if (bad_line > 0 && bad_line != reading->failed_line)
        return nns_fail(err, NNS_BAD_INPUT, "%s:%d: expected KEY = VALUE", path, bad_line);
    return reading->failed_line ? nns_fail_within(err, "%s:%d", path, reading->failed_line)
                                : NNS_OK;
}

nns_status settings_read_file(settings *self, const char *path, nns_error *err)
{
    ini_reading reading = {.values = self, .file = fopen(path, "re"), .err = err};
    if (!reading.file)
        return nns_fail(err, NNS_NOT_FOUND, "cannot read %s: %m", path);
    nns_status status = parse_file(&reading, path);
    fclose(reading.file);
    return status;
}
