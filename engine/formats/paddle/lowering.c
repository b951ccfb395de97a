#include "formats/paddle/lowering.h"

#include "ops/reshape.h"

#include <string.h>

nns_value *nns_paddle_required_value(nns_paddle_lowering *l, const char *name)
{
    nns_value *value = nns_builder_find(l->b, name);
    if (!value)
        NNS_PADDLE_REJECT(l, "it reads '%s', which is no input, parameter or earlier result", name);
    return value;
}

static nns_value_list find_values(nns_paddle_lowering *l, const char *const *names, size_t count)
{
    nns_value_list values = {0};
    for (size_t i = 0; i < count; i++) {
        nns_value *value = nns_paddle_required_value(l, names[i]);
        NNS_SCRATCH_APPEND(l->b, &values, value);
    }
    return values;
}

nns_value *nns_paddle_input(nns_paddle_lowering *l, const char *slot)
{
    nns_name_list names = nns_paddle_find_slot(&l->op->inputs, slot);
    return names.count ? nns_builder_find(l->b, names.items[0]) : NULL;
}

nns_value_list nns_paddle_inputs(nns_paddle_lowering *l, const char *slot)
{
    nns_name_list names = nns_paddle_find_slot(&l->op->inputs, slot);
    return find_values(l, names.items, names.count);
}

nns_value *nns_paddle_value_of(nns_paddle_lowering *l, const char *name)
{
    nns_value *value = nns_builder_find(l->b, name);
    nns_dtype dtype = nns_paddle_describe(l->program, name).dtype;
    return value ? value
                 : nns_builder_add_constant(l->b, dtype != NNS_DTYPE_UNKNOWN ? dtype : NNS_FP32,
                                            &(nns_shape){1, {0}});
}

static nns_paddle_attribute *use(nns_paddle_lowering *l, const char *name)
{
    nns_paddle_attribute *attribute = nns_paddle_find_attribute(l->op, name);
    if (attribute)
        attribute->was_used = true;
    return attribute;
}

/* The elements of short constants, end to end. Anything else is refused, and gives none. */
static nns_attribute read_constants(nns_paddle_lowering *l, const char *name, nns_value_list values)
{
    nns_attribute none = {.name = name, .kind = NNS_ATTRIBUTE_INTEGER};
    int64_t *integers = NNS_SCRATCH_NEW(l->b, int64_t, NNS_MAX_RANK);
    double *reals = NNS_SCRATCH_NEW(l->b, double, NNS_MAX_RANK);
    if (!integers || !reals)
        return none;
    nns_attribute found = {name, NNS_ATTRIBUTE_INTEGER, .integers = integers, .reals = reals};
    for (size_t i = 0; i < values.count; i++) {
        const nns_tensor *constant = &values.items[i]->constant;
        int64_t count = nns_shape_count(&constant->shape);
        if (!constant->data || found.count + (size_t)count > NNS_MAX_RANK) {
            NNS_PADDLE_REFUSE(l, "%s given at run time", name);
            return none;
        }
        values.items[i]->reads_as_shape++;
        if (nns_dtype_is_float(constant->dtype))
            found.kind = NNS_ATTRIBUTE_FLOAT64;
        nns_tensor_read_integers(constant, 0, 1, count, integers + found.count);
        nns_tensor_read_reals(constant, 0, 1, count, reals + found.count);
        found.count += (size_t)count;
    }
    return found;
}

static bool holds_integers(const nns_attribute *value)
{
    return value->kind == NNS_ATTRIBUTE_INTEGER || value->kind == NNS_ATTRIBUTE_BOOL;
}

/* Rejects an attribute of the wrong kind, and takes its elements away. */
static void require(nns_paddle_lowering *l, nns_attribute *value, bool is_right, const char *what)
{
    if (!is_right && value->count) {
        NNS_PADDLE_REJECT(l, "the attribute %s must be %s", value->name, what);
        value->count = 0;
    }
}

nns_attribute nns_paddle_numbers(nns_paddle_lowering *l, const char *name)
{
    const nns_paddle_attribute *attribute = use(l, name);
    if (!attribute)
        return (nns_attribute){.name = name, .kind = NNS_ATTRIBUTE_INTEGER};
    nns_attribute value = attribute->value;
    if (attribute->names_variables)
        return read_constants(l, name, find_values(l, value.strings, value.count));
    require(l, &value, value.kind != NNS_ATTRIBUTE_STRING, "numeric");
    return value;
}

nns_attribute nns_paddle_integers(nns_paddle_lowering *l, const char *name)
{
    nns_attribute value = nns_paddle_numbers(l, name);
    require(l, &value, holds_integers(&value), "of integers");
    return value;
}

static int64_t one_integer(nns_paddle_lowering *l, nns_attribute value, int64_t absent)
{
    require(l, &value, holds_integers(&value) && value.count == 1, "one integer");
    return value.count ? value.integers[0] : absent;
}

int64_t nns_paddle_integer(nns_paddle_lowering *l, const char *name, int64_t absent)
{
    return one_integer(l, nns_paddle_numbers(l, name), absent);
}

bool nns_paddle_flag(nns_paddle_lowering *l, const char *name, bool absent)
{
    return nns_paddle_integer(l, name, absent) != 0;
}

int64_t nns_paddle_bounded(nns_paddle_lowering *l, const char *name, int64_t absent, int64_t least,
                           int64_t most)
{
    return nns_builder_bounded(l->b, name, nns_paddle_integer(l, name, absent), least, most);
}

int64_t nns_paddle_axis(nns_paddle_lowering *l, const char *slot, const char *name)
{
    nns_value_list tensors = nns_paddle_inputs(l, slot);
    return tensors.count ? one_integer(l, read_constants(l, name, tensors), 0)
                         : nns_paddle_integer(l, name, 0);
}

double nns_paddle_real(nns_paddle_lowering *l, const char *name, double absent)
{
    nns_attribute value = nns_paddle_numbers(l, name);
    require(l, &value, value.count == 1, "one number");
    if (!value.count)
        return absent;
    return holds_integers(&value) ? (double)value.integers[0] : value.reals[0];
}

const char *nns_paddle_string(nns_paddle_lowering *l, const char *name, const char *absent)
{
    const nns_paddle_attribute *attribute = use(l, name);
    nns_attribute value = attribute ? attribute->value : (nns_attribute){0};
    require(l, &value, value.kind == NNS_ATTRIBUTE_STRING && value.count == 1, "one string");
    return value.count ? value.strings[0] : absent;
}

int nns_paddle_choice(nns_paddle_lowering *l, const char *name, const char *const *choices)
{
    return nns_builder_choice(l->b, name, nns_paddle_string(l, name, choices[0]), choices,
                              &l->refusal);
}

bool nns_paddle_is_channels_last(nns_paddle_lowering *l, const char *name)
{
    enum {
        FIRST_OF_CHANNELS_LAST = 7
    };
    return NNS_PADDLE_CHOICE(l, name, "NCHW", "AnyLayout", "ANYLAYOUT", "NC", "NCL", "NCW", "NCDHW",
                             "NHWC", "NLC", "NWC", "NDHWC") >= FIRST_OF_CHANNELS_LAST;
}

nns_dtype nns_paddle_dtype(nns_paddle_lowering *l, const char *name, nns_dtype absent)
{
    const nns_paddle_attribute *attribute = nns_paddle_find_attribute(l->op, name);
    if (attribute && attribute->value.strings && !attribute->names_variables) {
        const char *given = nns_paddle_string(l, name, "");
        nns_dtype named = nns_paddle_dtype_of_name(given);
        if (named == NNS_DTYPE_UNKNOWN && strncmp(given, "Undefined", strlen("Undefined")) != 0)
            NNS_PADDLE_REFUSE(l, "%s %s", name, given);
        return named == NNS_DTYPE_UNKNOWN ? absent : named;
    }
    int64_t code = nns_paddle_integer(l, name, -1);
    nns_dtype dtype = nns_paddle_dtype_of_code(code);
    if (code >= 0 && dtype == NNS_DTYPE_UNKNOWN)
        NNS_PADDLE_REFUSE(l, "%s %" PRId64, name, code);
    return dtype == NNS_DTYPE_UNKNOWN ? absent : dtype;
}

nns_value *nns_paddle_list(nns_paddle_lowering *l, const char *slot, const char *other_slot,
                           const char *name)
{
    nns_value_list parts = {0};
    if (slot)
        parts = nns_paddle_inputs(l, slot);
    if (!parts.count && other_slot)
        parts = nns_paddle_inputs(l, other_slot);
    const nns_paddle_attribute *attribute = parts.count || !name ? NULL : use(l, name);
    if (attribute && attribute->names_variables)
        parts = find_values(l, attribute->value.strings, attribute->value.count);
    const nns_tensor *known = parts.count == 1 ? &parts.items[0]->constant : NULL;
    if (known && known->data && known->dtype == NNS_INT64 && known->shape.rank == 1) {
        parts.items[0]->reads_as_shape++;
        return parts.items[0];
    }
    if (parts.count)
        return nns_emit_index_list(l->b, parts.items, parts.count);
    nns_attribute fixed = name ? nns_paddle_integers(l, name) : (nns_attribute){0};
    return nns_emit_integers(l->b, fixed.integers, fixed.count);
}

nns_value *nns_paddle_scalar_input(nns_paddle_lowering *l, const char *slot, nns_dtype dtype)
{
    nns_value *tensor = nns_paddle_input(l, slot);
    if (!tensor)
        return NULL;
    nns_value *no_dims = nns_emit_integers(l->b, NULL, 0);
    return nns_emit_cast(l->b, NNS_EMIT(l->b, &nns_op_reshape, NULL, tensor, no_dims), dtype);
}

bool nns_paddle_known_real(nns_paddle_lowering *l, const char *slot, const char *name,
                           double absent, double *value)
{
    const nns_value *tensor = nns_paddle_input(l, slot);
    bool is_known =
        tensor && tensor->constant.data && nns_shape_count(&tensor->constant.shape) == 1;
    *value = is_known ? nns_tensor_real(&tensor->constant, 0)
             : tensor ? absent
                      : nns_paddle_real(l, name, absent);
    return is_known || !tensor;
}

nns_value *nns_paddle_give(nns_paddle_lowering *l, nns_value *const *results, size_t count)
{
    for (size_t i = 0; results && i < count && i < l->output_count; i++)
        l->results[i] = results[i];
    return l->results[0];
}

nns_dtype nns_paddle_type_of(const nns_value *input)
{
    return input->declared.dtype != NNS_DTYPE_UNKNOWN ? input->declared.dtype : NNS_FP32;
}
