#include "kernels/attention.h"

#include "kernels/tiles.h"

#include <math.h>
#include <string.h>

#define MAX_TILE_QUERIES 48

/* Rows of scores start on cache lines. */
static int64_t score_stride(const nns_attention_problem *p)
{
    return nns_round_up(p->keys, NNS_ALIGNMENT / sizeof(float));
}

static int64_t tile_queries(const nns_attention_problem *p)
{
    int64_t fitting = nns_min(NNS_ATTENTION_MAX_KEYS / score_stride(p), MAX_TILE_QUERIES);
    if (fitting <= NNS_GEMM_ROW_GRAIN)
        return fitting;
    return nns_even_part_in_grains(p->queries.size, fitting, NNS_GEMM_ROW_GRAIN);
}

static void attention_tile(const void *context, int64_t tile, void *scratch)
{
    const nns_kernel_call *call = context;
    const nns_attention_problem *p = call->problem;
    const int64_t *strides = p->queries.strides;
    int64_t height = tile_queries(p), down = nns_divide_up(p->queries.size, height);
    int64_t first = tile % down * height, rows = nns_min(height, p->queries.size - first);
    int64_t offsets[NNS_ATTENTION_OPERANDS];
    nns_batches_locate(&p->batches, tile / down, NNS_ATTENTION_OPERANDS, offsets);
    float *at[NNS_ATTENTION_OPERANDS], *scores = scratch;
    for (int i = 0; i < NNS_ATTENTION_OPERANDS; i++)
        at[i] = call->data[i] ? (float *)call->data[i] + offsets[i] + first * strides[i] : NULL;

    const int64_t stride = score_stride(p);
    bool far = p->keys * (p->depth + p->columns) > NNS_GEMM_STAYING_FLOATS;
    p->kernels->gemm(&(nns_gemm){.rows = rows,
                                 .depth = p->depth,
                                 .a = at[NNS_ATTENTION_QUERIES],
                                 .a_stride = strides[NNS_ATTENTION_QUERIES],
                                 .panels = at[NNS_ATTENTION_PACKED_KEYS],
                                 .columns = p->keys,
                                 .c = scores,
                                 .c_stride = stride,
                                 .fetch_panels = far});

    /* The results are fewer than the weights, so it is they that are divided by the sums. */
    const float *mask = at[NNS_ATTENTION_MASK], *scale = at[NNS_ATTENTION_SCALE];
    float sums[MAX_TILE_QUERIES];
    p->kernels->weigh_scores(&(nns_scores){rows, p->keys, scores, stride, scale ? *scale : 1, mask,
                                           strides[NNS_ATTENTION_MASK], sums});
    for (int64_t row = 0; row < rows; row++) {
        if (p->nan_gives_zero && isnan(sums[row])) {
            memset(scores + row * stride, 0, (size_t)p->keys * sizeof *scores);
            sums[row] = 1;
        }
    }

    nns_plane out = {at[NNS_ATTENTION_OUTPUT], strides[NNS_ATTENTION_OUTPUT], 1};
    p->kernels->gemm(&(nns_gemm){.rows = rows,
                                 .depth = p->keys,
                                 .a = scores,
                                 .a_stride = stride,
                                 .panels = at[NNS_ATTENTION_PACKED_VALUES],
                                 .columns = p->columns,
                                 .c = out.data,
                                 .c_stride = out.row_stride,
                                 .fetch_panels = far});
    static const nns_chain division = {2, 1, {{.function = NNS_DIVIDE, .a = 0, .b = 1}}};
    p->kernels->chain(&division, (nns_plane[]){out, {sums, 1, 0}}, out, rows, p->columns);
}

void nns_run_attention(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_attention_problem *p = problem;
    int64_t tiles =
        nns_batches_count(&p->batches) * nns_divide_up(p->queries.size, tile_queries(p));
    nns_worker_run_tiles(worker, tiles, attention_tile, &(nns_kernel_call){problem, data});
}
