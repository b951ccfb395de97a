/* Integers of fewer than 8 bits, which are widened to bytes as they are read. */
#include "formats/onnx/model.h"

#include <string.h>

int nns_onnx_packed_bits(const char *foreign, nns_dtype *widened)
{
    static const struct {
        const char *foreign;
        int bits;
        nns_dtype widened;
    } PACKED[] = {{"type uint4", 4, NNS_UINT8},
                  {"type int4", 4, NNS_INT8},
                  {"type uint2", 2, NNS_UINT8},
                  {"type int2", 2, NNS_INT8}};
    for (size_t i = 0; foreign && i < NNS_COUNT(PACKED); i++)
        if (strcmp(foreign, PACKED[i].foreign) == 0) {
            *widened = PACKED[i].widened;
            return PACKED[i].bits;
        }
    return 0;
}

void nns_onnx_unpack(const nns_tensor *tensor, int bits)
{
    uint8_t *bytes = tensor->data;
    unsigned sign = tensor->dtype == NNS_INT8 ? 1U << (bits - 1) : 0;
    for (int64_t i = nns_shape_count(&tensor->shape); i-- > 0;) {
        unsigned field = bytes[i * bits / CHAR_BIT] >> (i * bits % CHAR_BIT) & ((1U << bits) - 1);
        bytes[i] = (uint8_t)((field ^ sign) - sign);
    }
}
