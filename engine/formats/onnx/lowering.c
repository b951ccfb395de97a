#include "formats/onnx/lowering.h"

#include "ops/reshape.h"

#include <string.h>

static nns_value *stored_input(const nns_onnx_lowering *l, size_t index)
{
    return index < l->input_count ? l->stored[index] : NULL;
}

bool nns_onnx_has_input(const nns_onnx_lowering *l, size_t index)
{
    return stored_input(l, index) != NULL;
}

nns_dtype nns_onnx_working_type(nns_dtype dtype)
{
    return dtype == NNS_FP16 || dtype == NNS_BF16 ? NNS_FP32 : dtype;
}

nns_value *nns_onnx_input(nns_onnx_lowering *l, size_t index)
{
    nns_value *input = stored_input(l, index);
    if (!input || nns_onnx_working_type(input->declared.dtype) == input->declared.dtype)
        return input;
    if (input->widened)
        return input->widened;
    if (!l->widened[index])
        l->widened[index] = nns_emit_cast(l->b, input, NNS_FP32);
    return l->widened[index];
}

nns_value *nns_onnx_required_input(nns_onnx_lowering *l, size_t index)
{
    if (!stored_input(l, index))
        NNS_ONNX_REJECT(l, "it lacks its input %zu", index);
    return nns_onnx_input(l, index);
}

nns_value **nns_onnx_inputs(nns_onnx_lowering *l)
{
    nns_value **inputs = NNS_SCRATCH_NEW(l->b, nns_value *, l->input_count);
    for (size_t i = 0; inputs && i < l->input_count; i++)
        inputs[i] = nns_onnx_required_input(l, i);
    return nns_builder_failed(l->b) ? NULL : inputs;
}

nns_dtype nns_onnx_type(const nns_onnx_lowering *l, size_t index)
{
    /* A type is lost only after a placeholder, in a model that will not run. */
    const nns_value *input = stored_input(l, index);
    return input && input->declared.dtype ? nns_onnx_working_type(input->declared.dtype) : NNS_FP32;
}

int nns_onnx_rank(const nns_onnx_lowering *l, size_t index)
{
    const nns_value *input = stored_input(l, index);
    if (!input)
        return NNS_RANK_UNKNOWN;
    return input->constant.data ? input->constant.shape.rank : input->declared.shape.rank;
}

const nns_tensor *nns_onnx_constant(const nns_onnx_lowering *l, size_t index)
{
    const nns_value *input = stored_input(l, index);
    return input && input->constant.data ? &input->constant : NULL;
}

int nns_onnx_input_bits(const nns_onnx_lowering *l, size_t index)
{
    const nns_value *input = stored_input(l, index);
    return input ? (int)nns_max(nns_names_get(&l->model->packed_bits, input->name), 0) : 0;
}

bool nns_onnx_wants(const nns_onnx_lowering *l, size_t output)
{
    return output < l->output_count && l->node->outputs.items[output];
}

nns_value *nns_onnx_take_results(nns_onnx_lowering *l, nns_value *const *results)
{
    for (size_t i = 0; results && i < l->output_count; i++)
        l->results[i] = results[i];
    return l->results[0];
}

const nns_onnx_attribute *nns_onnx_use(nns_onnx_lowering *l, const char *name)
{
    for (size_t i = 0; i < l->node->attributes.count; i++) {
        nns_onnx_attribute *attribute = &l->node->attributes.items[i];
        if (strcmp(attribute->value.name, name) == 0) {
            attribute->was_used = true;
            return attribute;
        }
    }
    return NULL;
}

static nns_attribute read_plain(nns_onnx_lowering *l, const char *name, nns_attribute_kind kind,
                                bool is_list, const char *what)
{
    const nns_onnx_attribute *found = nns_onnx_use(l, name);
    if (found && found->is_plain && found->value.kind == kind && found->value.is_list == is_list)
        return found->value;
    if (found)
        NNS_ONNX_REJECT(l, "the attribute %s must be %s", name, what);
    return (nns_attribute){.name = name, .kind = kind};
}

nns_attribute nns_onnx_integers(nns_onnx_lowering *l, const char *name)
{
    return read_plain(l, name, NNS_ATTRIBUTE_INTEGER, true, "a list of integers");
}

nns_attribute nns_onnx_reals(nns_onnx_lowering *l, const char *name)
{
    return read_plain(l, name, NNS_ATTRIBUTE_FLOAT32, true, "a list of floats");
}

nns_attribute nns_onnx_strings(nns_onnx_lowering *l, const char *name)
{
    return read_plain(l, name, NNS_ATTRIBUTE_STRING, true, "a list of strings");
}

int64_t nns_onnx_integer(nns_onnx_lowering *l, const char *name, int64_t absent)
{
    nns_attribute value = read_plain(l, name, NNS_ATTRIBUTE_INTEGER, false, "an integer");
    return value.count ? value.integers[0] : absent;
}

int64_t nns_onnx_required_integer(nns_onnx_lowering *l, const char *name)
{
    if (!nns_onnx_use(l, name))
        NNS_ONNX_REJECT(l, "it lacks the attribute %s", name);
    return nns_onnx_integer(l, name, 0);
}

bool nns_onnx_flag(nns_onnx_lowering *l, const char *name, bool absent)
{
    return nns_onnx_integer(l, name, absent) != 0;
}

double nns_onnx_real(nns_onnx_lowering *l, const char *name, double absent)
{
    nns_attribute value = read_plain(l, name, NNS_ATTRIBUTE_FLOAT32, false, "a float");
    return value.count ? value.reals[0] : absent;
}

const char *nns_onnx_string(nns_onnx_lowering *l, const char *name, const char *absent)
{
    nns_attribute value = read_plain(l, name, NNS_ATTRIBUTE_STRING, false, "a string");
    return value.count ? value.strings[0] : absent;
}

int64_t nns_onnx_bounded(nns_onnx_lowering *l, const char *name, int64_t absent, int64_t least,
                         int64_t most)
{
    return nns_builder_bounded(l->b, name, nns_onnx_integer(l, name, absent), least, most);
}

int nns_onnx_choice(nns_onnx_lowering *l, const char *name, const char *const *choices)
{
    return nns_builder_choice(l->b, name, nns_onnx_string(l, name, choices[0]), choices,
                              &l->refusal);
}

nns_dtype nns_onnx_dtype(nns_onnx_lowering *l, const char *name, nns_dtype absent)
{
    if (!nns_onnx_use(l, name))
        return absent;
    const char *foreign = NULL;
    nns_dtype dtype = nns_onnx_dtype_of_code(nns_onnx_integer(l, name, 0), &foreign);
    if (foreign)
        NNS_ONNX_REFUSE(l, "%s", foreign);
    return foreign ? absent : dtype;
}

nns_value *nns_onnx_list(nns_onnx_lowering *l, size_t index, const char *name)
{
    nns_value *input = stored_input(l, index);
    if (input) {
        input->reads_as_shape++;
        return nns_onnx_input(l, index);
    }
    if (!name || !nns_onnx_use(l, name))
        return NULL;
    nns_attribute fixed = nns_onnx_integers(l, name);
    return nns_emit_integers(l->b, fixed.integers, fixed.count);
}

nns_value *nns_onnx_required_list(nns_onnx_lowering *l, size_t index, const char *name)
{
    nns_value *list = nns_onnx_list(l, index, name);
    if (!list)
        NNS_ONNX_REJECT(l, "it lacks its %s", name);
    return list;
}

nns_value *nns_onnx_scalar_input(nns_onnx_lowering *l, size_t index)
{
    nns_value *input = nns_onnx_input(l, index);
    if (!input || (input->constant.data && input->constant.shape.rank == 0))
        return input;
    return NNS_EMIT(l->b, &nns_op_reshape, NULL, input, nns_emit_integers(l->b, NULL, 0));
}

void nns_onnx_per_axis(nns_onnx_lowering *l, const char *name, int count, int64_t absent,
                       int64_t *values)
{
    nns_attribute given = nns_onnx_integers(l, name);
    bool fits = given.count == (size_t)count;
    if (given.count && !fits && !l->refusal)
        NNS_ONNX_REJECT(l, "the attribute %s has %zu values, not %d", name, given.count, count);
    for (int i = 0; i < count; i++)
        values[i] = fits ? given.integers[i] : absent;
}

nns_window nns_onnx_window(nns_onnx_lowering *l, int64_t rank)
{
    enum {
        NOT_SET,
        BLANK,
        VALID,
        SAME_UPPER,
        SAME_LOWER
    };
    if (rank < 1)
        NNS_ONNX_REJECT(l, "its window has no axes");
    if (rank > NNS_MAX_SPATIAL)
        NNS_ONNX_REFUSE(l, "a window of %" PRId64 " axes", rank);
    nns_window window = {.rank = (int)nns_clamp(rank, 1, NNS_MAX_SPATIAL)};
    nns_onnx_per_axis(l, "strides", window.rank, 1, window.strides);
    nns_onnx_per_axis(l, "dilations", window.rank, 1, window.dilations);
    int64_t pads[2 * NNS_MAX_SPATIAL] = {0};
    nns_onnx_per_axis(l, "pads", 2 * window.rank, 0, pads);
    int mode = NNS_ONNX_CHOICE(l, "auto_pad", "NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER");
    if (mode >= SAME_UPPER)
        window.padding = mode == SAME_UPPER ? NNS_PADDING_SAME : NNS_PADDING_SAME_LOWER;
    for (int i = 0; i < window.rank && mode < VALID; i++) {
        window.pads_before[i] = pads[i];
        window.pads_after[i] = pads[window.rank + i];
    }
    return window;
}

nns_value *nns_onnx_lower_as(nns_onnx_lowering *l, const char *domain, const char *type,
                             nns_value **inputs, size_t count)
{
    const nns_onnx_rule *rule = nns_onnx_find_rule(domain, type);
    nns_onnx_lowering other = *l;
    other.variant = rule->variant;
    other.stored = inputs;
    other.input_count = count;
    other.widened = NNS_SCRATCH_NEW(l->b, nns_value *, count);
    if (!other.widened)
        return NULL;
    nns_value *result = rule->lower(&other);
    l->refusal = other.refusal;
    return result;
}
