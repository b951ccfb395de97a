#include "cli/invocation.h"

#include "util/fail.h"
#include "util/log.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

static void *values_of(invocation *self, const option_group *group)
{
    return (char *)self + group->offset;
}

static nns_status refuse_flag(const command *chosen, const char *flag, size_t size, nns_error *err)
{
    char name[64];
    size_t dashes = strspn(flag, "-");
    snprintf(name, sizeof name, "%.*s", (int)(size - dashes), flag + dashes);
    nns_nearest nearest = {.mistaken = name};
    for (const option_group *group = chosen->groups; group->rows; group++)
        options_offer_names(group->rows, &nearest);
    return nns_fail(err, NNS_BAD_INPUT, "%s has no flag %.*s%s", chosen->name, (int)size, flag,
                    nearest.hint);
}

static bool is_true_or_false(const char *argument)
{
    return argument && (strcasecmp(argument, "true") == 0 || strcasecmp(argument, "false") == 0);
}

/* Reads the flag at `**cursor`, and leaves the cursor on the last argument that it took. */
static nns_status read_flag(invocation *self, const command *chosen, char ***cursor, nns_error *err)
{
    const char *flag = **cursor;
    size_t size = strcspn(flag, "=");
    const option_group *group = chosen->groups;
    const option *row = NULL;
    while (flag[1] == '-' && group->rows && !(row = option_find(group->rows, flag + 2, size - 2)))
        group++;
    if (!row)
        return refuse_flag(chosen, flag, size, err);
    self->models_flags += strcmp(row->name, "models") == 0;

    const char *text = "true";
    if (flag[size] == '=')
        text = flag + size + 1;
    else if (row->type != OPTION_SWITCH || is_true_or_false((*cursor)[1]))
        text = *++*cursor;
    if (!text)
        return nns_fail(err, NNS_BAD_INPUT, "--%s needs a value: %s", row->name, row->form);
    if (option_set(row, values_of(self, group), text, err) != NNS_OK)
        return nns_fail_within(err, "--%s", row->name);
    return NNS_OK;
}

static nns_status read_arguments(invocation *self, const command *chosen, char **arguments,
                                 nns_error *err)
{
    bool flags_ended = false;
    for (char **at = arguments; *at; at++) {
        if (flags_ended || (*at)[0] != '-')
            self->models[self->model_count++] = *at;
        else if (strcmp(*at, "--") == 0)
            flags_ended = true;
        else
            TRY(read_flag(self, chosen, &at, err));
    }
    return NNS_OK;
}

static nns_status check_usage(const invocation *self, const command *chosen, nns_error *err)
{
    if (chosen->takes_no_model && self->model_count > 0)
        return nns_fail(err, NNS_BAD_INPUT, "%s takes no MODEL", chosen->name);
    if (chosen->takes_no_model)
        return NNS_OK;
    if (chosen->writes_model && self->model_count != 2)
        return nns_fail(err, NNS_BAD_INPUT, "%s takes two files, %s, got %zu", chosen->name,
                        chosen->arguments, self->model_count);
    if (!chosen->takes_many_models && !chosen->writes_model && self->model_count != 1)
        return nns_fail(err, NNS_BAD_INPUT, "%s takes one MODEL, got %zu", chosen->name,
                        self->model_count);
    if (chosen->needs_request && !self->request)
        return nns_fail(err, NNS_BAD_INPUT, "%s needs --request FILE", chosen->name);
    if (self->request && self->report.shapes.count > 0)
        return nns_fail(err, NNS_BAD_INPUT, "give --request or --shape, not both");
    if (self->json && self->trace)
        return nns_fail(err, NNS_BAD_INPUT, "give --json or --trace, not both");
    if (chosen->run == run_serve && self->model_count == 0 && !self->settings.models)
        return nns_fail(err, NNS_BAD_INPUT, "serve needs a MODEL or --models DIR");
    return NNS_OK;
}

static nns_status set_defaults(invocation *self, const command *chosen, char **arguments,
                               nns_error *err)
{
    size_t count = 0;
    while (arguments[count])
        count++;
    *self = (invocation){.report.format = REPORT_TEXT, .models = calloc(count + 1, sizeof(char *))};
    if (!self->models)
        return fail_no_memory(err);
    struct winsize terminal;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col > 0)
        self->report.width = MAX(terminal.ws_col, NARROWEST_TEXT);
    for (const option_group *group = chosen->groups; group->rows; group++) {
        TRY(options_init(group->rows, values_of(self, group), err));
        /* The file's name is needed before the other variables, which override the file. */
        if (option_find(group->rows, "config", strlen("config")))
            TRY(settings_read_environment(group->rows, values_of(self, group), err));
    }
    return NNS_OK;
}

static nns_status read_weaker_sources(invocation *self, const command *chosen, const char *config,
                                      nns_error *err)
{
    if (config)
        TRY(settings_read_file(&self->settings, config, err));
    for (const option_group *group = chosen->groups; group->rows; group++) {
        if (group->are_settings)
            TRY(settings_read_environment(group->rows, values_of(self, group), err));
    }
    return NNS_OK;
}

/* Flags are read last, to override the rest; `flags` is a first reading, for the file's name. */
static int read_all(invocation *self, invocation *flags, const command *chosen, char **arguments,
                    nns_error *err)
{
    if (set_defaults(flags, chosen, arguments, err) != NNS_OK ||
        set_defaults(self, chosen, arguments, err) != NNS_OK)
        return EXIT_FAILURE;
    if (read_arguments(flags, chosen, arguments, err) != NNS_OK)
        return EXIT_USAGE;
    if (read_weaker_sources(self, chosen, flags->config, err) != NNS_OK ||
        read_arguments(self, chosen, arguments, err) != NNS_OK)
        return EXIT_FAILURE;
    /* Triton's flag adds a folder each time, so that the last wins may be a surprise. */
    if (self->models_flags > 1)
        log_warning("only the last --models counts; name further models as MODEL arguments");
    if (self->json || self->trace)
        self->report.format = self->json ? REPORT_JSON : REPORT_TRACE;
    return check_usage(self, chosen, err) == NNS_OK ? EXIT_SUCCESS : EXIT_USAGE;
}

int invocation_read(invocation *self, const command *chosen, char **arguments, nns_error *err)
{
    invocation flags = {0};
    *self = flags;
    int exit_status = read_all(self, &flags, chosen, arguments, err);
    invocation_free(&flags, chosen);
    return exit_status;
}

void invocation_free(invocation *self, const command *chosen)
{
    for (const option_group *group = chosen->groups; group->rows; group++)
        options_free(group->rows, values_of(self, group));
    settings_free_sections(&self->settings);
    free(self->models);
}
