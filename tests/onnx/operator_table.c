/* Prints docs/onnx-operators.md from the loader's own tables. */
#include "formats/onnx/lowering.h"

#include <stdio.h>
#include <string.h>

/* An earlier opset is accepted wherever an operator already had this one's meaning. */
#define OLDEST_OPSET 7

static bool has_domain(const nns_onnx_rule *rule)
{
    return strchr(rule->type, '.') != NULL;
}

static int64_t first_opset(const nns_onnx_rule *rule)
{
    return has_domain(rule) ? rule->since : nns_max(rule->since, OLDEST_OPSET);
}

static int compare_rows(const nns_onnx_rule *a, const nns_onnx_rule *b)
{
    int domains = has_domain(a) - has_domain(b);
    return domains ? domains : (int)(first_opset(a) - first_opset(b));
}

static bool precedes(const nns_onnx_rule *a, const nns_onnx_rule *b)
{
    int rows = compare_rows(a, b);
    return (rows ? rows : strcmp(a->type, b->type)) < 0;
}

static const nns_onnx_rule *rule_after(const nns_onnx_rule *last)
{
    const nns_onnx_rule *next = NULL;
    for (const nns_onnx_rule *const *family = nns_onnx_families; *family; family++)
        for (const nns_onnx_rule *rule = *family; rule->type; rule++)
            if ((!last || precedes(last, rule)) && (!next || precedes(rule, next)))
                next = rule;
    return next;
}

int main(void)
{
    printf("# ONNX operators\n\n"
           "`make docs` writes this page from the loader's tables. Each operator of the default "
           "domain runs from the opset in its row up to opset %d. `Constant` nodes are weights. "
           "[Formats and operators](formats.md#onnx) has the limits.\n\n"
           "| From opset | Operators |\n| --- | ---",
           NNS_ONNX_NEWEST_OPSET);
    for (const nns_onnx_rule *last = NULL, *rule; (rule = rule_after(last)); last = rule) {
        if (!last || compare_rows(last, rule))
            printf(" |\n| %" PRId64 "%s |", first_opset(rule),
                   has_domain(rule) ? " of its domain" : "");
        printf(" `%s`", rule->type);
    }
    printf(" |\n");
    return 0;
}
