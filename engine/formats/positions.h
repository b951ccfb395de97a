/* More words for lowerings: sizes and coordinates of tensors whose rank may not be known. */
#ifndef NNS_FORMATS_POSITIONS_H
#define NNS_FORMATS_POSITIONS_H

#include "formats/emit.h"

/* The length of an axis, as a vector of one. */
nns_value *nns_emit_length(nns_builder *b, nns_value *x, int64_t axis);

/* A copy of a vector with other values at some places. */
nns_value *nns_emit_replace(nns_builder *b, nns_value *vector, nns_value *places,
                            nns_value *values);

/* 0, 1, 2 and so on, as INT64. `count` is a vector of one. */
nns_value *nns_emit_count_up(nns_builder *b, nns_value *count);

/* A vector laid along an axis of x, with one cell on x's other axes. */
nns_value *nns_emit_along(nns_builder *b, nns_value *vector, nns_value *x, int64_t axis);

/* Each element's coordinate on an axis of x, in that form. */
nns_value *nns_emit_positions(nns_builder *b, nns_value *x, int64_t axis);

/* For each cell of x's matrices, its column less its row. */
nns_value *nns_emit_diagonals(nns_builder *b, nns_value *x);

/* The first `count` slices along an axis. `count` is a vector of one. */
nns_value *nns_emit_first(nns_builder *b, nns_value *x, nns_value *count, int64_t axis);

/* The coordinates of the elements that are not zero: [rank, count]. */
nns_value *nns_emit_nonzero(nns_builder *b, nns_value *x);

/* x with the start of each of a batch's sequences backwards. `lengths` is an INT64 vector. */
nns_value *nns_emit_reversed_sequences(nns_builder *b, nns_value *x, nns_value *lengths,
                                       int64_t time_axis, int64_t batch_axis);

/* x with its first axis moved to `axis`. */
nns_value *nns_emit_first_axis_moved(nns_builder *b, nns_value *x, int64_t axis);

/* Integers that a run checks against `least` and, if it is given, `most`. `what` names one. */
nns_value *nns_emit_within(nns_builder *b, const char *what, nns_value *integers, int64_t least,
                           nns_value *most);

#endif
