/* Running totals, and spectra. */
#include "formats/onnx/lowering.h"

#include "formats/positions.h"
#include "ops/cumulate.h"
#include "ops/spectrum.h"

#include <math.h>

static nns_value *cumulate(nns_onnx_lowering *l)
{
    nns_cumulate_attributes attributes = {(nns_cumulation)l->variant,
                                          .exclusive = nns_onnx_flag(l, "exclusive", false),
                                          .reverse = nns_onnx_flag(l, "reverse", false)};
    nns_value *axis = nns_onnx_list(l, 1, NULL);
    axis = axis ? axis : NNS_INTEGERS(l->b, nns_onnx_integer(l, "axis", 0));
    return NNS_EMIT(l->b, &nns_op_cumulate, &attributes, nns_onnx_input(l, 0), axis);
}

static nns_value *fourier(nns_onnx_lowering *l)
{
    nns_fourier_attributes attributes = {nns_onnx_flag(l, "inverse", false),
                                         nns_onnx_flag(l, "onesided", false)};
    nns_value *axis = nns_onnx_list(l, 2, NULL);
    axis = axis ? axis : NNS_INTEGERS(l->b, l->opset < 20 ? nns_onnx_integer(l, "axis", 1) : -2);
    return NNS_EMIT(l->b, &nns_op_fourier, &attributes, nns_onnx_input(l, 0), axis,
                    nns_onnx_list(l, 1, NULL));
}

/* The indices [frames, length] of every whole frame that starts at a multiple of the step. */
static nns_value *frame_indices(nns_builder *b, nns_value *samples, nns_value *step,
                                nns_value *length)
{
    nns_value *room = nns_emit_binary(b, NNS_SUBTRACT, samples, length);
    nns_value *frames = nns_emit_affine(b, nns_emit_binary(b, NNS_FLOOR_DIVIDE, room, step), 1, 1);
    nns_value *starts = nns_emit_binary(b, NNS_MULTIPLY, nns_emit_count_up(b, frames), step);
    return nns_emit_binary(b, NNS_ADD, nns_emit_unsqueeze(b, starts, 1),
                           nns_emit_count_up(b, length));
}

static nns_value *one_integer(nns_onnx_lowering *l, size_t index)
{
    nns_value *given = nns_onnx_list(l, index, NULL);
    if (!given)
        return NULL;
    return nns_emit_reshape(l->b, nns_emit_cast(l->b, given, NNS_INT64), NNS_INTEGERS(l->b, 1));
}

static nns_value *short_time_fourier(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    /* A real signal may come without its last axis. */
    nns_value *x = nns_emit_flatten(b, nns_emit_unsqueeze(b, nns_onnx_input(l, 0), -1), 2, -1);
    nns_value *samples = nns_emit_length(b, x, 1), *window = nns_onnx_input(l, 2);
    nns_value *length = one_integer(l, 3);
    if (!length)
        length = window ? nns_emit_length(b, window, 0) : samples;
    nns_value *frames =
        nns_emit_gather(b, x, frame_indices(b, samples, one_integer(l, 1), length), 1);
    if (window)
        frames = nns_emit_aligned(b, NNS_MULTIPLY, frames, nns_emit_reshape(b, window, length), 2);
    nns_fourier_attributes attributes = {.one_sided = nns_onnx_flag(l, "onesided", true)};
    return NNS_EMIT(b, &nns_op_fourier, &attributes, frames, NNS_INTEGERS(b, 2));
}

static nns_value *to_output_type(nns_onnx_lowering *l, nns_value *x)
{
    l->types[0] = nns_onnx_dtype(l, "output_datatype", NNS_FP32);
    return nns_emit_cast(l->b, x, nns_onnx_working_type(l->types[0]));
}

/* a0 + a1 cos(phase) + a2 cos(2 phase), through one turn. */
static nns_value *cosine_window(nns_onnx_lowering *l, double a0, double a1, double a2)
{
    nns_builder *b = l->b;
    nns_value *size = one_integer(l, 0);
    nns_value *period = nns_emit_affine(b, nns_emit_cast(b, size, NNS_FP64), 1,
                                        nns_onnx_flag(l, "periodic", true) ? 0 : -1);
    nns_value *turns = nns_emit_binary(
        b, NNS_DIVIDE, nns_emit_cast(b, nns_emit_count_up(b, size), NNS_FP64), period);
    nns_value *first = nns_emit_unary(b, NNS_COS, nns_emit_affine(b, turns, 2 * M_PI, 0), 0, 0);
    nns_value *second = nns_emit_unary(b, NNS_COS, nns_emit_affine(b, turns, 4 * M_PI, 0), 0, 0);
    return to_output_type(l, nns_emit_binary(b, NNS_ADD, nns_emit_affine(b, first, a1, a0),
                                             nns_emit_affine(b, second, a2, 0)));
}

static nns_value *hann(nns_onnx_lowering *l)
{
    return cosine_window(l, 0.5, -0.5, 0);
}

static nns_value *hamming(nns_onnx_lowering *l)
{
    if (l->opset < 29)
        return cosine_window(l, 25.0 / 46, -21.0 / 46, 0);
    return cosine_window(l, nns_onnx_real(l, "alpha", 0.54), -nns_onnx_real(l, "beta", 0.46), 0);
}

static nns_value *blackman(nns_onnx_lowering *l)
{
    return cosine_window(l, 0.42, -0.5, 0.08);
}

static nns_value *mel_filters(nns_onnx_lowering *l)
{
    return to_output_type(l, NNS_EMIT(l->b, &nns_op_mel_filters, NULL, nns_onnx_list(l, 0, NULL),
                                      nns_onnx_list(l, 1, NULL), nns_onnx_input(l, 2),
                                      nns_onnx_input(l, 3), nns_onnx_input(l, 4)));
}

const nns_onnx_rule nns_onnx_signal_rules[] = {
    {"CumSum", 11, cumulate, NNS_CUMULATE_SUM, 2, 2, "0"},
    {"CumProd", 26, cumulate, NNS_CUMULATE_PRODUCT, 2, 2, "0"},
    {"LogCumSumExp", 29, cumulate, NNS_CUMULATE_LOG_SUM_EXP, 1, 1, "0"},
    {"DFT", 17, fourier, 0, 1, 3, "0"},
    {"STFT", 17, short_time_fourier, 0, 2, 4, "0"},
    {"HannWindow", 17, hann, 0, 1, 1, "f"},
    {"HammingWindow", 17, hamming, 0, 1, 1, "f"},
    {"BlackmanWindow", 17, blackman, 0, 1, 1, "f"},
    {"MelWeightMatrix", 17, mel_filters, 0, 5, 5, "f"},
    {0},
};
