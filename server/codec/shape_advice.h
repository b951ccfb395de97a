/* Recognizes the commonest mistakes in a shape: the wrong layout, and a forgotten batch. */
#ifndef SERVER_CODEC_SHAPE_ADVICE_H
#define SERVER_CODEC_SHAPE_ADVICE_H

#include <nnservd.h>

/* `pattern` may have open dimensions. */
bool shape_matches(const nns_shape *shape, const nns_shape *pattern);

typedef struct shape_advice {
    char text[480]; /* "; ...", to end a message with; "" if there is none */
} shape_advice;

shape_advice shape_advise(const char *input, const nns_shape *given, const nns_shape *declared);

#endif
