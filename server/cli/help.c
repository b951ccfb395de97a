#include "cli/help.h"

enum {
    HELP_COLUMN = 34,
};

#define WHAT_A_MODEL_IS                                                                            \
    "MODEL is a model file, a Paddle prefix, or a folder that holds one model.\n"

void help_print_overview(FILE *stream)
{
    fputs("nnservd serves neural networks on CPUs, and explains them.\n\n"
          "Usage: nnservd COMMAND [ARGUMENT...]\n\n",
          stream);
    for (const command *next = commands; next->name; next++)
        fprintf(stream, "  %-12s%s\n", next->name, next->purpose);
    fputs("\n" WHAT_A_MODEL_IS "`nnservd COMMAND --help` lists a command's flags.\n", stream);
}

static void print_option(FILE *stream, const option *row)
{
    int width = fprintf(stream, "  --%s %s", row->name, row->form ? row->form : "");
    fprintf(stream, "%*s%s", HELP_COLUMN - width, "", row->help);
    if (row->initial)
        fprintf(stream, " (default: %s)", row->initial);
    fputc('\n', stream);
}

static void print_groups(FILE *stream, const command *chosen, bool are_settings)
{
    for (const option_group *group = chosen->groups; group->rows; group++) {
        for (const option *row = group->rows; row->name; row++) {
            if (group->are_settings == are_settings)
                print_option(stream, row);
        }
    }
}

void help_print_command(FILE *stream, const command *chosen)
{
    fprintf(stream, "%s\n\nUsage: nnservd %s %s [FLAG...]\n\n%sFlags:\n", chosen->purpose,
            chosen->name, chosen->arguments,
            chosen->writes_model || chosen->takes_no_model ? "" : WHAT_A_MODEL_IS "\n");
    print_groups(stream, chosen, false);
    fputs("\nSettings, which variables such as NNSERVD_THREADS give too:\n", stream);
    print_groups(stream, chosen, true);
}
