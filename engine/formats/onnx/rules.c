#include "formats/onnx/lowering.h"

#include <string.h>

extern const nns_onnx_rule nns_onnx_activation_rules[];
extern const nns_onnx_rule nns_onnx_function_rules[];
extern const nns_onnx_rule nns_onnx_arithmetic_rules[];
extern const nns_onnx_rule nns_onnx_logic_rules[];
extern const nns_onnx_rule nns_onnx_conv_rules[];
extern const nns_onnx_rule nns_onnx_product_rules[];
extern const nns_onnx_rule nns_onnx_linear_attention_rules[];
extern const nns_onnx_rule nns_onnx_norm_rules[];
extern const nns_onnx_rule nns_onnx_attention_rules[];
extern const nns_onnx_rule nns_onnx_microsoft_rules[];
extern const nns_onnx_rule nns_onnx_microsoft_attention_rules[];
extern const nns_onnx_rule nns_onnx_microsoft_decoder_rules[];
extern const nns_onnx_rule nns_onnx_reduce_rules[];
extern const nns_onnx_rule nns_onnx_shape_rules[];
extern const nns_onnx_rule nns_onnx_slice_rules[];
extern const nns_onnx_rule nns_onnx_control_rules[];
extern const nns_onnx_rule nns_onnx_algebra_rules[];
extern const nns_onnx_rule nns_onnx_image_rules[];
extern const nns_onnx_rule nns_onnx_pool_rules[];
extern const nns_onnx_rule nns_onnx_scatter_rules[];
extern const nns_onnx_rule nns_onnx_search_rules[];
extern const nns_onnx_rule nns_onnx_signal_rules[];
extern const nns_onnx_rule nns_onnx_recurrent_rules[];
extern const nns_onnx_rule nns_onnx_quantized_rules[];
extern const nns_onnx_rule nns_onnx_quantized_element_rules[];
extern const nns_onnx_rule nns_onnx_quantized_product_rules[];

/* clang-format off */
const nns_onnx_rule *const nns_onnx_families[] = {
    nns_onnx_activation_rules,
    nns_onnx_function_rules,
    nns_onnx_arithmetic_rules,
    nns_onnx_logic_rules,
    nns_onnx_conv_rules,
    nns_onnx_product_rules,
    nns_onnx_linear_attention_rules,
    nns_onnx_norm_rules,
    nns_onnx_attention_rules,
    nns_onnx_microsoft_rules,
    nns_onnx_microsoft_attention_rules,
    nns_onnx_microsoft_decoder_rules,
    nns_onnx_reduce_rules,
    nns_onnx_shape_rules,
    nns_onnx_slice_rules,
    nns_onnx_control_rules,
    nns_onnx_algebra_rules,
    nns_onnx_image_rules,
    nns_onnx_pool_rules,
    nns_onnx_scatter_rules,
    nns_onnx_search_rules,
    nns_onnx_signal_rules,
    nns_onnx_recurrent_rules,
    nns_onnx_quantized_rules,
    nns_onnx_quantized_element_rules,
    nns_onnx_quantized_product_rules,
    NULL,
};
/* clang-format on */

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
