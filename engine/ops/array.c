#include "ops/array.h"

#include "ops/rules.h"

#include <string.h>

/* An item is these words and then its elements. After the last, a vector has only zeros. */
enum {
    DTYPE,
    RANK,
    DIMS,
    HEADER_WORDS = DIMS + NNS_MAX_RANK
};

/* A shape is passed as the header's words from RANK on. */
#define SHAPE_WORDS (HEADER_WORDS - RANK)

typedef struct cursor {
    const int64_t *at, *end;
    nns_tensor item; /* the latest that was read */
} cursor;

static int64_t words_of(const nns_tensor *item)
{
    return HEADER_WORDS + nns_divide_up((int64_t)nns_tensor_bytes(item), sizeof(int64_t));
}

static nns_shape read_shape(const int64_t *words)
{
    nns_shape shape = {.rank = (int)nns_clamp(words[0], 0, NNS_MAX_RANK)};
    memcpy(shape.dims, words + 1, sizeof shape.dims);
    return shape;
}

static void write_shape(int64_t *words, const nns_shape *shape)
{
    words[0] = shape->rank;
    for (int i = 0; i < NNS_MAX_RANK; i++)
        words[1 + i] = i < shape->rank ? shape->dims[i] : 0;
}

static cursor start(const nns_tensor *array)
{
    const int64_t *words = array->data;
    return (cursor){words, .end = array->shape.dims[0] ? words + array->shape.dims[0] : words};
}

/* A model can pass any vector for an array, so the array ends at what is no whole item. */
static bool next(cursor *c)
{
    if (c->end - c->at < HEADER_WORDS || c->at[DTYPE] <= 0 || c->at[DTYPE] > INT16_MAX)
        return false;
    nns_tensor item = {(nns_dtype)c->at[DTYPE], read_shape(c->at + RANK),
                       (void *)(c->at + HEADER_WORDS)};
    nns_error ignored;
    if (!nns_dtype_size(item.dtype) ||
        nns_shape_size(&item.shape, item.dtype, NULL, NULL, &ignored) != NNS_OK ||
        words_of(&item) > c->end - c->at)
        return false;
    c->item = item;
    c->at += words_of(&item);
    return true;
}

static int64_t length_of(const nns_tensor *array)
{
    int64_t length = 0;
    for (cursor c = start(array); next(&c);)
        length++;
    return length;
}

static nns_status check_operands(const nns_tensor *array, const nns_tensor *index, nns_error *err)
{
    if (array->dtype != NNS_INT64 || array->shape.rank != 1)
        return nns_fail(err, NNS_BAD_INPUT, "expected an array, but got a tensor");
    return nns_check_single(index, "index", err);
}

static nns_status refuse_index(int64_t index, int64_t length, nns_error *err)
{
    return nns_fail(err, NNS_BAD_INPUT, "index %" PRId64 " is outside an array of %" PRId64, index,
                    length);
}

/* ---- Write ---- */

static nns_status write_shape_rule(const nns_call *call, nns_error *err)
{
    NNS_TRY(check_operands(call->inputs[0], call->inputs[1], err));
    nns_output_like_input(call)->shape.dims[0] += words_of(call->inputs[2]);
    return NNS_OK;
}

static int64_t *put(int64_t *words, const nns_tensor *item)
{
    words[DTYPE] = item->dtype;
    write_shape(words + RANK, &item->shape);
    if (nns_tensor_bytes(item))
        memcpy(words + HEADER_WORDS, item->data, nns_tensor_bytes(item));
    return words + words_of(item);
}

static nns_status write_reference(const nns_call *call, nns_error *err)
{
    int64_t index = nns_tensor_integer(call->inputs[1], 0), length = 0;
    int64_t *words = nns_tensor_clear(call->outputs[0]);
    for (cursor c = start(call->inputs[0]); next(&c); length++)
        words = put(words, length == index ? call->inputs[2] : &c.item);
    if (index == length)
        put(words, call->inputs[2]);
    return index < 0 || index > length ? refuse_index(index, length, err) : NNS_OK;
}

const nns_op_type nns_op_array_write = {
    .name = "array_write",
    .min_inputs = 3,
    .max_inputs = 3,
    .outputs = 1,
    .shape = write_shape_rule,
    .reference = write_reference,
};

/* ---- Length ---- */

static nns_status length_shape(const nns_call *call, nns_error *err)
{
    nns_output_as(call, 0, NNS_INT64, (nns_shape){1, {1}});
    return check_operands(call->inputs[0], NULL, err);
}

static nns_status length_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    nns_tensor_set_integer(call->outputs[0], 0, length_of(call->inputs[0]));
    return NNS_OK;
}

const nns_op_type nns_op_array_length = {
    .name = "array_length",
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 1,
    .counts_results = true,
    .shape = length_shape,
    .reference = length_reference,
};

/* ---- Measure and take ---- */

/* The items that are asked for, and the shape that they have together. */
typedef struct choice {
    cursor items;
    int axis; /* NNS_NONE for a single item */
    nns_shape shape;
} choice;

static nns_status choose_one(const nns_tensor *array, int64_t index, choice *chosen, nns_error *err)
{
    int64_t length = length_of(array);
    if (index < -length || index >= length)
        return refuse_index(index, length, err);
    cursor c = start(array);
    for (int64_t skipped = index < 0 ? index + length : index; skipped > 0; skipped--)
        next(&c);
    chosen->items = c;
    next(&c);
    chosen->items.end = c.at;
    chosen->axis = NNS_NONE;
    chosen->shape = c.item.shape;
    return NNS_OK;
}

/* An item's shape as a part of the whole. The axis has been checked. */
static nns_shape as_part(const nns_array_attributes *attributes, nns_shape shape, int axis)
{
    if (attributes->stacks) {
        for (int i = shape.rank++; i > axis; i--)
            shape.dims[i] = shape.dims[i - 1];
        shape.dims[axis] = 1;
    }
    return shape;
}

static nns_status choose_all(const nns_array_attributes *attributes, const nns_tensor *array,
                             choice *chosen, nns_error *err)
{
    cursor c = chosen->items = start(array);
    if (!next(&c))
        return nns_fail(err, NNS_BAD_INPUT, "an empty array cannot be joined");
    const nns_shape first = c.item.shape;
    if (first.rank + attributes->stacks > NNS_MAX_RANK)
        return nns_fail(err, NNS_BAD_INPUT, "the result would have more than %d axes",
                        NNS_MAX_RANK);
    NNS_TRY(
        nns_axis_resolve(attributes->axis, first.rank + attributes->stacks, &chosen->axis, err));
    chosen->shape = as_part(attributes, first, chosen->axis);
    int64_t *length = &chosen->shape.dims[chosen->axis];
    while (next(&c)) {
        nns_shape expected = first;
        if (!attributes->stacks)
            expected.dims[chosen->axis] = c.item.shape.dims[chosen->axis];
        if (!nns_shape_equal(&expected, &c.item.shape))
            return nns_fail(err, NNS_BAD_INPUT, "items of shapes %s and %s cannot be joined",
                            nns_shape_format(&first).text, nns_shape_format(&c.item.shape).text);
        *length = nns_add_saturating(*length, attributes->stacks ? 1 : expected.dims[chosen->axis]);
    }
    return NNS_OK;
}

static nns_status choose(const nns_call *call, choice *chosen, nns_error *err)
{
    const nns_tensor *array = call->inputs[0], *index = call->inputs[call->input_count - 1];
    return index ? choose_one(array, nns_tensor_integer(index, 0), chosen, err)
                 : choose_all(call->attributes, array, chosen, err);
}

static nns_status measure_shape(const nns_call *call, nns_error *err)
{
    nns_output_as(call, 0, NNS_INT64, (nns_shape){1, {SHAPE_WORDS}});
    return check_operands(call->inputs[0], call->inputs[1], err);
}

static nns_status measure_reference(const nns_call *call, nns_error *err)
{
    choice chosen;
    NNS_TRY(choose(call, &chosen, err));
    write_shape(call->outputs[0]->data, &chosen.shape);
    return NNS_OK;
}

const nns_op_type nns_op_array_measure = {
    .name = "array_measure",
    .attributes_size = sizeof(nns_array_attributes),
    .min_inputs = 1,
    .max_inputs = 2,
    .outputs = 1,
    .counts_results = true,
    .shape = measure_shape,
    .reference = measure_reference,
};

static nns_status take_shape(const nns_call *call, nns_error *err)
{
    const nns_array_attributes *attributes = call->attributes;
    nns_output_as(call, 0, attributes->dtype, read_shape(call->inputs[1]->data));
    return check_operands(call->inputs[0], call->inputs[2], err);
}

static nns_status take_reference(const nns_call *call, nns_error *err)
{
    const nns_tensor *whole = call->outputs[0];
    choice chosen;
    NNS_TRY(choose(call, &chosen, err));
    int64_t blocks = nns_shape_product(&whole->shape, 0, (int)nns_max(chosen.axis, 0));
    int64_t block_size = nns_shape_count(&whole->shape) / blocks, filled = 0;
    while (next(&chosen.items)) {
        const nns_tensor *item = &chosen.items.item;
        NNS_TRY(nns_check_same_type(whole, item, err));
        int64_t run = nns_shape_count(&item->shape) / blocks;
        for (int64_t block = 0; run && block < blocks; block++)
            nns_tensor_copy(whole, block * block_size + filled, item, block * run, run);
        filled += run;
    }
    return NNS_OK;
}

const nns_op_type nns_op_array_take = {
    .name = "array_take",
    .attributes_size = sizeof(nns_array_attributes),
    .min_inputs = 2,
    .max_inputs = 3,
    .outputs = 1,
    .value_inputs = NNS_INPUT(1),
    .shape = take_shape,
    .reference = take_reference,
};
