/* Einsum, as views, sums and matrix products from left to right; and other algebra. */
#include "formats/onnx/lowering.h"

#include "formats/positions.h"
#include "ops/determinant.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/routed_matmul.h"
#include "ops/stride.h"

#include <string.h>

/* An axis's label is its letter. These two are ours, for the sides of a matrix that has none. */
enum {
    ONE_ROW = 1,
    ONE_COLUMN,
    LABELS = 'z' + 1
};

/* Room for two terms, the ellipsis and our own labels. */
typedef struct labels {
    int count;
    int64_t of[2 * NNS_MAX_RANK + 3];
} labels;

typedef struct term {
    nns_value *value;
    labels axes;
} term;

typedef struct einsum {
    nns_onnx_lowering *l;
    labels front;     /* the ellipsis, if any input has one: it leads in every step */
    int uses[LABELS]; /* by the output, and by the inputs that are still to come */
} einsum;

static bool has(const labels *list, int64_t label)
{
    for (int i = 0; i < list->count; i++)
        if (list->of[i] == label)
            return true;
    return false;
}

static void add(labels *list, int64_t label)
{
    if (!has(list, label))
        list->of[list->count++] = label;
}

static labels joined(labels list, labels more)
{
    for (int i = 0; i < more.count; i++)
        add(&list, more.of[i]);
    return list;
}

static bool is_letter(int64_t label)
{
    return (label >= 'a' && label <= 'z') || (label >= 'A' && label <= 'Z');
}

/* ---- The equation ---- */

/* Reads up to the next character that is no part of a term. */
static labels read_term(nns_onnx_lowering *l, const char **text)
{
    labels axes = {0};
    for (;; ++*text) {
        bool is_ellipsis = strncmp(*text, "...", 3) == 0 && !has(&axes, NNS_OTHER_AXES);
        if (**text == ' ')
            continue;
        if (!is_ellipsis && !is_letter(**text))
            return axes;
        if (axes.count == NNS_MAX_RANK)
            NNS_ONNX_REFUSE(l, "a term of more than %d axes", NNS_MAX_RANK);
        else
            axes.of[axes.count++] = is_ellipsis ? NNS_OTHER_AXES : **text;
        *text += is_ellipsis ? 2 : 0;
    }
}

static void count_uses(einsum *e, const labels *axes, int change)
{
    for (int i = 0; i < axes->count; i++)
        if (is_letter(axes->of[i]))
            e->uses[axes->of[i]] += change;
}

/* The letters that appear once, in order. */
static labels implied_output(einsum *e)
{
    labels output = e->front;
    for (int label = 0; label < LABELS; label++) {
        if (e->uses[label] == 1 && output.count == NNS_MAX_RANK)
            NNS_ONNX_REFUSE(e->l, "a result of more than %d axes", NNS_MAX_RANK);
        else if (e->uses[label] == 1)
            add(&output, label);
    }
    return output;
}

/* Fills a term for each input, and returns the output's labels. */
static labels read_equation(einsum *e, term *terms)
{
    nns_onnx_lowering *l = e->l;
    const char *equation = nns_onnx_string(l, "equation", ""), *text = equation;
    bool valid = true;
    for (size_t i = 0; i < l->input_count && valid; i++) {
        terms[i].axes = read_term(l, &text);
        count_uses(e, &terms[i].axes, 1);
        if (has(&terms[i].axes, NNS_OTHER_AXES))
            add(&e->front, NNS_OTHER_AXES);
        valid = i + 1 == l->input_count || *text++ == ',';
    }
    bool is_explicit = valid && strncmp(text, "->", 2) == 0;
    text += is_explicit ? 2 : 0;
    labels output = is_explicit ? read_term(l, &text) : implied_output(e);
    valid = valid && !*text && joined((labels){0}, output).count == output.count;
    for (int i = 0; i < output.count; i++)
        valid &= !is_letter(output.of[i]) || e->uses[output.of[i]];
    if (!valid)
        NNS_ONNX_REJECT(l, "\"%s\" is no equation for %zu inputs", equation, l->input_count);
    count_uses(e, &output, 1);
    return output;
}

/* ---- The steps ---- */

/* Every term passes this before the next step, which has room for no longer one. */
static void check_rank(einsum *e, const labels *axes)
{
    if (axes->count > NNS_MAX_RANK)
        NNS_ONNX_REFUSE(e->l, "a partial result of more than %d axes", NNS_MAX_RANK);
}

static nns_value *arrange(einsum *e, const term *t, labels axes)
{
    nns_builder *b = e->l->b;
    check_rank(e, &axes);
    return NNS_EMIT(b, &nns_op_arrange, NULL, t->value,
                    nns_emit_integers(b, t->axes.of, t->axes.count),
                    nns_emit_integers(b, axes.of, axes.count));
}

/* The letters of a term, by whether another term has them too and whether they are still needed. */
static labels letters_of(const einsum *e, const term *t, const term *other, bool shared,
                         bool needed)
{
    labels found = {0};
    for (int i = 0; i < t->axes.count; i++) {
        int64_t label = t->axes.of[i];
        if (is_letter(label) && has(&other->axes, label) == shared &&
            (e->uses[label] > 0) == needed)
            add(&found, label);
    }
    return found;
}

static term sum_lone_axes(einsum *e, term t, const term *other)
{
    labels lone = letters_of(e, &t, other, false, false), kept = e->front;
    if (!lone.count)
        return t;
    for (int i = 0; i < t.axes.count; i++)
        if (is_letter(t.axes.of[i]) && !has(&lone, t.axes.of[i]))
            add(&kept, t.axes.of[i]);
    nns_builder *b = e->l->b;
    nns_value *lines = nns_emit_flatten(b, arrange(e, &t, joined(kept, lone)), -lone.count, -1);
    return (term){nns_emit_reduce(b, NNS_REDUCE_SUM, lines, NNS_INTEGERS(b, -1), false), kept};
}

/* The sizes of `count` axes, which lie before the last `after`. */
static nns_value *sizes_of(nns_builder *b, nns_value *x, int count, int after)
{
    return nns_emit_range_of(b, nns_emit_shape(b, x), -count - after, after ? -after : INT64_MAX);
}

static nns_value *as_matrices(nns_builder *b, nns_value *x, int row_axes, int column_axes)
{
    return nns_emit_flatten(b, nns_emit_flatten(b, x, -column_axes, -1), -1 - row_axes, -2);
}

static term multiply(einsum *e, term left, term right, bool right_is_stored)
{
    nns_builder *b = e->l->b;
    labels batch = joined(e->front, letters_of(e, &left, &right, true, true));
    labels depth = letters_of(e, &left, &right, true, false);
    labels rows = letters_of(e, &left, &right, false, true);
    labels columns = letters_of(e, &right, &left, false, true);
    if (!depth.count) {
        labels all = joined(joined(batch, rows), columns);
        nns_value *x = arrange(e, &left, all);
        return (term){nns_emit_binary(b, NNS_MULTIPLY, x, arrange(e, &right, all)), all};
    }
    rows = rows.count ? rows : (labels){1, {ONE_ROW}};
    columns = columns.count ? columns : (labels){1, {ONE_COLUMN}};
    nns_value *x = arrange(e, &left, joined(joined(batch, rows), depth));
    nns_value *y = arrange(e, &right, joined(joined(batch, columns), depth));
    /* Summed axes broadcast too. Weights stay constant, so that they can be packed at load. */
    x = nns_emit_expand(b, x, sizes_of(b, y, depth.count, 0));
    if (!right_is_stored)
        y = nns_emit_expand(b, y, sizes_of(b, x, depth.count, 0));

    nns_value *x_matrices = as_matrices(b, x, rows.count, depth.count);
    nns_value *product = NNS_EMIT(b, &nns_op_matmul, &(nns_matmul_attributes){.transpose_b = true},
                                  x_matrices, as_matrices(b, y, columns.count, depth.count));
    if (rows.count > 1 || columns.count > 1) {
        nns_value *sizes[] = {nns_emit_range_of(b, nns_emit_shape(b, product), 0, -2),
                              sizes_of(b, x, rows.count, depth.count),
                              sizes_of(b, y, columns.count, depth.count)};
        product = nns_emit_reshape(b, product, nns_emit_concat(b, sizes, NNS_COUNT(sizes), 0));
    }
    labels axes = joined(joined(batch, rows), columns);
    check_rank(e, &axes);
    return (term){product, axes};
}

static nns_value *contract(nns_onnx_lowering *l)
{
    einsum e = {.l = l};
    nns_value **inputs = nns_onnx_inputs(l);
    term *terms = NNS_SCRATCH_NEW(l->b, term, l->input_count);
    if (!inputs || !terms)
        return NULL;
    labels output = read_equation(&e, terms);
    term total = {0};
    for (size_t i = 0; i < l->input_count && !l->refusal; i++) {
        terms[i].value = inputs[i];
        count_uses(&e, &terms[i].axes, -1);
        term next = sum_lone_axes(&e, terms[i], &total);
        total = i ? multiply(&e, total, next, nns_onnx_constant(l, i)) : next;
    }
    return l->refusal ? NULL : arrange(&e, &total, output);
}

static nns_value *determinant(nns_onnx_lowering *l)
{
    return NNS_EMIT(l->b, &nns_op_determinant, NULL, nns_onnx_input(l, 0));
}

static nns_value *grouped_matmul(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *matrices = nns_onnx_input(l, 1);
    nns_value *routes = nns_emit_within(b, "group index", nns_onnx_input(l, 2), 0, NULL);
    if (nns_onnx_flag(l, "transB", false))
        matrices = nns_emit_transpose(b, matrices, NNS_INTEGERS(b, 0, 2, 1));
    nns_value *y = NNS_EMIT(b, &nns_op_routed_matmul, NULL, nns_onnx_input(l, 0), matrices, routes);
    nns_value *bias = nns_onnx_input(l, 3);
    return bias ? nns_emit_binary(b, NNS_ADD, y, nns_emit_gather(b, bias, routes, 0)) : y;
}

const nns_onnx_rule nns_onnx_algebra_rules[] = {
    {"GroupedMatMul", 29, grouped_matmul, 0, 3, 4, "0"},
    {"Einsum", 12, contract, 0, 1, NNS_MANY, "0"},
    {"Det", 11, determinant, 0, 1, 1, "0"},
    {0},
};
