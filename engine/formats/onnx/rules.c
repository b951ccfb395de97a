#include "formats/onnx/lowering.h"

#include <string.h>

extern const nns_onnx_rule nns_onnx_product_rules[];

const nns_onnx_rule *const nns_onnx_families[] = {
    nns_onnx_product_rules,
    NULL,
};

const nns_onnx_rule *nns_onnx_find_rule(const char *domain, const char *type)
{
    size_t length = strcmp(domain, NNS_ONNX_DOMAIN) == 0 ? 0 : strlen(domain);
    for (const nns_onnx_rule *const *family = nns_onnx_families; *family; family++)
        for (const nns_onnx_rule *rule = *family; rule->type; rule++) {
            const char *dot = strrchr(rule->type, '.');
            if ((dot ? (size_t)(dot - rule->type) : 0) == length &&
                strncmp(rule->type, domain, length) == 0 &&
                strcmp(dot ? dot + 1 : rule->type, type) == 0)
                return rule;
        }
    return NULL;
}
