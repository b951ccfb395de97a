#include "formats/tflite/lowering.h"

extern const nns_tflite_rule nns_tflite_product_rules[];
extern const nns_tflite_rule nns_tflite_function_rules[];
extern const nns_tflite_rule nns_tflite_reduce_rules[];
extern const nns_tflite_rule nns_tflite_blend_rules[];
extern const nns_tflite_rule nns_tflite_search_rules[];
extern const nns_tflite_rule nns_tflite_image_rules[];
extern const nns_tflite_rule nns_tflite_gather_rules[];
extern const nns_tflite_rule nns_tflite_conversion_rules[];
extern const nns_tflite_rule nns_tflite_shape_rules[];
extern const nns_tflite_rule nns_tflite_slice_rules[];
extern const nns_tflite_rule nns_tflite_control_rules[];
extern const nns_tflite_rule nns_tflite_state_rules[];
extern const nns_tflite_rule nns_tflite_recurrent_rules[];
extern const nns_tflite_rule nns_tflite_integer_recurrent_rules[];
extern const nns_tflite_rule nns_tflite_integer_product_rules[];
extern const nns_tflite_rule nns_tflite_integer_arithmetic_rules[];
extern const nns_tflite_rule nns_tflite_integer_table_rules[];
extern const nns_tflite_rule nns_tflite_integer_row_rules[];

/* clang-format off */
const nns_tflite_family nns_tflite_families[] = {
    {nns_tflite_product_rules, NNS_TFLITE_PLAIN},
    {nns_tflite_function_rules, NNS_TFLITE_PLAIN},
    {nns_tflite_reduce_rules, NNS_TFLITE_PLAIN},
    {nns_tflite_blend_rules, NNS_TFLITE_PLAIN},
    {nns_tflite_search_rules, NNS_TFLITE_ANY},
    {nns_tflite_image_rules, NNS_TFLITE_ANY},
    {nns_tflite_gather_rules, NNS_TFLITE_ANY},
    {nns_tflite_conversion_rules, NNS_TFLITE_ANY},
    {nns_tflite_shape_rules, NNS_TFLITE_ANY},
    {nns_tflite_slice_rules, NNS_TFLITE_ANY},
    {nns_tflite_control_rules, NNS_TFLITE_ANY},
    {nns_tflite_state_rules, NNS_TFLITE_ANY},
    {nns_tflite_recurrent_rules, NNS_TFLITE_PLAIN},
    {nns_tflite_integer_recurrent_rules, NNS_TFLITE_QUANTIZED},
    {nns_tflite_integer_product_rules, NNS_TFLITE_QUANTIZED},
    {nns_tflite_integer_arithmetic_rules, NNS_TFLITE_QUANTIZED},
    {nns_tflite_integer_table_rules, NNS_TFLITE_QUANTIZED},
    {nns_tflite_integer_row_rules, NNS_TFLITE_QUANTIZED},
    {0},
};
/* clang-format on */

const nns_tflite_rule *nns_tflite_find_rule(int builtin, nns_tflite_domain domain)
{
    for (const nns_tflite_family *family = nns_tflite_families; family->rules; family++)
        for (const nns_tflite_rule *rule = family->rules; rule->lower; rule++)
            if (family->domain == domain && (int)rule->builtin == builtin)
                return rule;
    return NULL;
}
