/*
 * GELU, SiLU and hard-swish are each x times a gate: a scaled and shifted function of a polynomial
 * in x. Exporters order the factors and split the constants as they please, so this works out the
 * coefficients and compares those.
 */
#include "passes/pattern.h"

#include <math.h>

#define MAX_STEPS 4 /* of scaling and shifting, in one place */
#define MAX_DEPTH 6 /* of a polynomial's expression */
#define TERMS 4

/* Files round the constants to float32, or to a few decimals. */
#define TOLERANCE 1e-5

#define GELU_TANH_LINEAR (M_2_SQRTPI * M_SQRT1_2)
#define GELU_TANH_CUBIC (0.044715 * GELU_TANH_LINEAR)

/* From the constant term up. NaN there stands for what is no polynomial of this degree. */
typedef struct polynomial {
    double at[TERMS];
} polynomial;

static polynomial multiply(polynomial a, polynomial b)
{
    polynomial product = {0};
    for (int i = 0; i < TERMS; i++) {
        for (int j = 0; j < TERMS; j++) {
            if (i + j < TERMS)
                product.at[i + j] += a.at[i] * b.at[j];
            else if (a.at[i] * b.at[j] != 0)
                return (polynomial){{NAN}};
        }
    }
    return product;
}

static polynomial in_terms_of(const nns_matcher *m, int value, int x, int depth)
{
    int rank = m->ranks.of[x].least;
    const nns_node *node;
    double k;
    if (value == x)
        return (polynomial){{0, 1}};
    if (depth == MAX_DEPTH)
        return (polynomial){{NAN}};
    nns_affine step = {value, 1, 0};
    if (nns_step_back(m, rank, &step)) {
        polynomial p =
            multiply(in_terms_of(m, step.source, x, depth + 1), (polynomial){{step.factor}});
        p.at[0] += step.term;
        return p;
    }
    if ((node = nns_computed_by(m, value, NNS_POWER)) && node->inputs[0] == x &&
        nns_is_scalar(m, node->inputs[1], rank, &k) && (k == 2 || k == 3))
        return (polynomial){{0, 0, k == 2, k == 3}};
    const nns_node *sum = nns_computed_by(m, value, NNS_ADD);
    node = sum ? sum : nns_computed_by(m, value, NNS_MULTIPLY);
    if (!node)
        return (polynomial){{NAN}};
    polynomial a = in_terms_of(m, node->inputs[0], x, depth + 1);
    polynomial b = in_terms_of(m, node->inputs[1], x, depth + 1);
    for (int i = 0; sum && i < TERMS; i++)
        a.at[i] += b.at[i];
    return sum ? a : multiply(a, b);
}

static bool is_near(double value, double target)
{
    return fabs(value - target) <= TOLERANCE * fabs(target);
}

static bool equals(polynomial p, polynomial target)
{
    for (int i = 0; i < TERMS; i++)
        if (!is_near(p.at[i], target.at[i]))
            return false;
    return true;
}

/* Whether x (gate.factor f(p) + gate.term) is one function of x. */
static bool name_activation(nns_affine gate, const nns_unary_attributes *f, polynomial p,
                            nns_unary_attributes *found)
{
    bool halves = is_near(gate.factor, 0.5) && is_near(gate.term, 0.5);
    bool plain = is_near(gate.factor, 1) && gate.term == 0;
    bool linear = equals(p, (polynomial){{p.at[0], p.at[1]}});
    switch (f->function) {
    case NNS_ERF:
        *found = (nns_unary_attributes){.function = NNS_GELU};
        return halves && equals(p, (polynomial){{0, M_SQRT1_2}});
    case NNS_TANH:
        *found = (nns_unary_attributes){.function = NNS_GELU_TANH};
        return halves && equals(p, (polynomial){{0, GELU_TANH_LINEAR, 0, GELU_TANH_CUBIC}});
    case NNS_SIGMOID:
        *found = (nns_unary_attributes){NNS_SWISH, p.at[1], 0};
        return plain && linear && p.at[0] == 0;
    case NNS_HARD_SIGMOID:
        *found = (nns_unary_attributes){NNS_HARD_SWISH, f->alpha * p.at[1],
                                        f->alpha * p.at[0] + f->beta};
        return plain && linear;
    case NNS_CLAMP:
        *found = (nns_unary_attributes){NNS_HARD_SWISH, p.at[1] / f->beta, p.at[0] / f->beta};
        /* Integers can be clamped too, but not after a slope between 0 and 1. */
        return linear && f->alpha == 0 && f->beta > 0 && is_near(gate.factor * f->beta, 1) &&
               gate.term == 0 && found->alpha > 0 && found->alpha < 1;
    default:
        return false;
    }
}

static nns_affine step_far_back(const nns_matcher *m, int rank, nns_affine affine)
{
    for (int i = 0; i < MAX_STEPS && nns_step_back(m, rank, &affine);)
        i++;
    return affine;
}

/* `scaled` is x with any factor that was applied to it, or to the whole product. */
static bool match_gate(const nns_matcher *m, nns_affine scaled, int gate_value,
                       nns_unary_attributes *found)
{
    nns_affine gate = step_far_back(m, m->ranks.of[scaled.source].least,
                                    (nns_affine){gate_value, scaled.factor, 0});
    const nns_node *function = nns_written_by(m, gate.source, &nns_op_unary);
    return function && scaled.term == 0 &&
           name_activation(gate, function->attributes,
                           in_terms_of(m, function->inputs[0], scaled.source, 0), found);
}

nns_status nns_recognise_activation(nns_matcher *m, nns_node *node, nns_error *err)
{
    int result = node->outputs[0], rank = m->ranks.of[result].least;
    nns_affine outer = step_far_back(m, rank, (nns_affine){result, 1, 0});
    const nns_node *product = nns_computed_by(m, outer.source, NNS_MULTIPLY);
    for (int side = 0; product && outer.term == 0 && side < 2; side++) {
        nns_affine x = {product->inputs[side], outer.factor, 0};
        nns_unary_attributes found;
        /* If x has the result's rank, no scalar on the way added an axis. */
        for (int i = 0; i < MAX_STEPS && m->ranks.of[x.source].least == rank; i++) {
            if (match_gate(m, x, product->inputs[!side], &found))
                return nns_replace(m, node, &nns_op_unary, &found, &x.source, err);
            if (!nns_step_back(m, rank, &x))
                break;
        }
    }
    return NNS_OK;
}
