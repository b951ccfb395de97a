#include "codec/shape_advice.h"

#include <stdio.h>
#include <string.h>

enum {
    IMAGE_RANK = 4,
    CHANNELS_FIRST = 1, /* the axis of the channels */
    CHANNELS_LAST = 3,
    MOST_COLORS = 4,
};

bool shape_matches(const nns_shape *shape, const nns_shape *pattern)
{
    bool same = shape->rank == pattern->rank;
    for (int i = 0; same && i < shape->rank; i++)
        same = pattern->dims[i] < 0 || pattern->dims[i] == shape->dims[i];
    return same;
}

/*
 * Moves the channels to `axis` from the other end, if that is where the model's are. Colors are
 * evidence enough, since a Paddle model's height and width are only hints.
 */
static bool move_channels(nns_shape *shape, const nns_shape *declared, int axis)
{
    if (shape->rank != IMAGE_RANK || declared->rank != IMAGE_RANK)
        return false;
    const int64_t *dims = shape->dims, channels = declared->dims[axis];
    nns_shape moved = axis == CHANNELS_FIRST
                          ? (nns_shape){IMAGE_RANK, {dims[0], dims[3], dims[1], dims[2]}}
                          : (nns_shape){IMAGE_RANK, {dims[0], dims[2], dims[3], dims[1]}};
    if (dims[axis] == channels || moved.dims[axis] != channels ||
        (channels > MOST_COLORS && !shape_matches(&moved, declared)))
        return false;
    *shape = moved;
    return true;
}

shape_advice shape_advise(const char *input, const nns_shape *given, const nns_shape *declared)
{
    shape_advice advice = {""};
    nns_shape mended = *given;
    bool lacks_batch = given->rank >= 0 && given->rank + 1 == declared->rank;
    if (lacks_batch) {
        mended = (nns_shape){declared->rank, {1}};
        memcpy(mended.dims + 1, given->dims, (size_t)given->rank * sizeof *given->dims);
    }
    const char *layout = move_channels(&mended, declared, CHANNELS_FIRST)
                             ? "looks like NHWC, but the model takes NCHW"
                         : move_channels(&mended, declared, CHANNELS_LAST)
                             ? "looks like NCHW, but the model takes NHWC"
                             : NULL;
    if (layout)
        snprintf(advice.text, sizeof advice.text, "; '%.100s' %s%s: transpose its data to %s",
                 input, lacks_batch ? "lacks the batch dimension, and " : "", layout,
                 nns_shape_format(&mended).text);
    else if (lacks_batch && shape_matches(&mended, declared))
        snprintf(advice.text, sizeof advice.text,
                 "; '%.100s' lacks the batch dimension: send it as %s", input,
                 nns_shape_format(&mended).text);
    return advice;
}
