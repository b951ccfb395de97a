#include "kernels/extremes.h"

#include "kernels/tiles.h"

#define TYPES(X) X(NNS_FP32, float) X(NNS_INT8, int8_t) X(NNS_UINT8, uint8_t) X(NNS_INT16, int16_t)

bool nns_extremes_take(nns_dtype dtype)
{
#define IS(name, type) dtype == (name) ||
    return TYPES(IS) false;
#undef IS
}

static int64_t tile_rows(const nns_extremes_problem *p)
{
    return nns_divide_up(NNS_TILE_ELEMENTS, p->length);
}

/* Floats hold all of these types, and the choice is made without a branch to mispredict. */
#define FIND(name, type)                                                                           \
    static int64_t find_##type(const nns_extremes_problem *p, const void *data, int64_t row)       \
    {                                                                                              \
        const type *x = (const type *)data + row * p->stride;                                      \
        const float sign = p->smallest ? -1 : 1;                                                   \
        int64_t step = p->last ? -1 : 1, place = p->last ? p->length - 1 : 0;                      \
        float best = sign * (float)x[place];                                                       \
        for (int64_t i = place + step, left = p->length - 1; left; i += step, left--) {            \
            float value = sign * (float)x[i];                                                      \
            place ^= (place ^ i) & -(int64_t)(value > best);                                       \
            best = value > best ? value : best;                                                    \
        }                                                                                          \
        return place;                                                                              \
    }
TYPES(FIND)
#undef FIND

static void extremes_tile(const void *context, int64_t tile, void *scratch)
{
    (void)scratch;
    const nns_kernel_call *call = context;
    const nns_extremes_problem *p = call->problem;
    int64_t *places = call->data[0], first = tile * tile_rows(p);
    int64_t end = nns_min(first + tile_rows(p), p->count);
#define RUN(name, type)                                                                            \
    for (int64_t row = first; row < end && p->dtype == (name); row++)                              \
        places[row] = find_##type(p, call->data[1], row);
    TYPES(RUN)
#undef RUN
}

void nns_run_extremes(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_extremes_problem *p = problem;
    nns_worker_run_tiles(worker, nns_divide_up(p->count, tile_rows(p)), extremes_tile,
                         &(nns_kernel_call){problem, data});
}
