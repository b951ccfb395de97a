#ifndef SERVER_SERVICE_TENSOR_BYTES_H
#define SERVER_SERVICE_TENSOR_BYTES_H

#include <nnservd.h>

/* For a tensor whose shape the engine has checked. */
static inline size_t tensor_bytes(const nns_tensor *tensor)
{
    size_t bytes = 0;
    nns_error unused;
    nns_shape_size(&tensor->shape, tensor->dtype, NULL, &bytes, &unused);
    return bytes;
}

#endif
