#include "ops/collapse.h"

#include "ops/rules.h"

enum {
    SCORES,
    PATH
};

static int64_t blank_of(const nns_call *call)
{
    const nns_shape *shape = &call->inputs[SCORES]->shape;
    int64_t blank = ((const nns_collapse_attributes *)call->attributes)->blank;
    return blank < 0 ? blank + shape->dims[shape->rank - 1] : blank;
}

static nns_status collapse_shape(const nns_call *call, nns_error *err)
{
    const nns_shape *scores = &call->inputs[SCORES]->shape;
    if (scores->rank < 2)
        return nns_fail(err, NNS_BAD_INPUT, "expected scores [..., time, classes], but got %s",
                        nns_shape_format(scores).text);
    if (blank_of(call) < 0 || blank_of(call) >= scores->dims[scores->rank - 1])
        return nns_fail(err, NNS_BAD_INPUT, "the blank is no class of scores with shape %s",
                        nns_shape_format(scores).text);
    nns_shape path = *scores, lines = *scores;
    path.rank -= 1;
    lines.rank -= 2;
    NNS_TRY(nns_check_operand(call->inputs[PATH], "path", NNS_INT64, path, err));
    nns_output_as(call, NNS_COLLAPSE_TOKENS, NNS_INT64, path);
    nns_output_as(call, NNS_COLLAPSE_LENGTHS, NNS_INT64, lines);
    nns_output_as(call, NNS_COLLAPSE_SCORES, NNS_FP32, lines);
    nns_output_as(call, NNS_COLLAPSE_LONGEST, NNS_INT64, (nns_shape){1, {1}});
    return NNS_OK;
}

static nns_status collapse_line(const nns_call *call, int64_t line, nns_error *err)
{
    const nns_tensor *scores = call->inputs[SCORES];
    int last = scores->shape.rank - 1;
    int64_t time = scores->shape.dims[last - 1], classes = scores->shape.dims[last];
    int64_t blank = blank_of(call), previous = blank, length = 0, first = line * time;
    int64_t *tokens = call->outputs[NNS_COLLAPSE_TOKENS]->data;
    double sum = 0;
    for (int64_t at = first; at < first + time; at++) {
        int64_t token;
        NNS_TRY(nns_read_index(call->inputs[PATH], at, &scores->shape, last, &token, err));
        tokens[at] = -1;
        if (token != blank && token != previous) {
            tokens[first + length++] = token;
            sum += nns_real_at(scores, at * classes + token);
        }
        previous = token;
    }
    nns_tensor_set_integer(call->outputs[NNS_COLLAPSE_LENGTHS], line, length);
    nns_tensor_set_real(call->outputs[NNS_COLLAPSE_SCORES], line,
                        length ? sum / (double)length : 0);
    int64_t *longest = call->outputs[NNS_COLLAPSE_LONGEST]->data;
    *longest = nns_max(*longest, length);
    return NNS_OK;
}

static nns_status collapse_reference(const nns_call *call, nns_error *err)
{
    nns_tensor_clear(call->outputs[NNS_COLLAPSE_LONGEST]);
    int64_t lines = nns_shape_count(&call->outputs[NNS_COLLAPSE_LENGTHS]->shape);
    for (int64_t line = 0; line < lines; line++)
        NNS_TRY(collapse_line(call, line, err));
    return NNS_OK;
}

const nns_op_type nns_op_collapse = {
    .name = "collapse",
    .attributes_size = sizeof(nns_collapse_attributes),
    .min_inputs = 2,
    .max_inputs = 2,
    .outputs = NNS_COLLAPSE_OUTPUTS,
    .counts_results = true,
    .shape = collapse_shape,
    .cost = nns_cost_of_output,
    .reference = collapse_reference,
};
