#include "kernels/resample.h"

#include <string.h>

#define ROWS_PER_TILE 4

typedef struct pass_call {
    const nns_kernels *kernels;
    const nns_resample_pass *pass;
} pass_call;

void nns_resample_begin(const nns_resample_problem *problem, void *const *data,
                        nns_resample_pass *passes)
{
    memcpy(passes, problem->passes, sizeof problem->passes);
    uint8_t *result = data[0];
    nns_pixel_rows *last = &passes[problem->pass_count - 1].out;
    passes[0].in.data = data[1];
    if (problem->pass_count > 1)
        passes[0].out.data = passes[1].in.data = data[2];
    last->data = result + problem->offset;
    if (last->height * last->width < problem->result_pixels)
        for (int64_t i = 0; i < problem->result_pixels; i++)
            memcpy(result + i * NNS_RGB, problem->fill, NNS_RGB);
}

static void across_tile(const void *context, int64_t tile, void *scratch)
{
    const pass_call *call = context;
    call->kernels->resample_across(call->pass, tile * call->kernels->lanes, scratch);
}

static void down_tile(const void *context, int64_t tile, void *scratch)
{
    (void)scratch;
    const pass_call *call = context;
    int64_t end = nns_min((tile + 1) * ROWS_PER_TILE, call->pass->out.height);
    for (int64_t row = tile * ROWS_PER_TILE; row < end; row++)
        call->kernels->resample_down(call->pass, row);
}

void nns_run_resample(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_resample_problem *p = problem;
    nns_resample_pass passes[NNS_COUNT(p->passes)];
    nns_resample_begin(p, data, passes);
    for (const nns_resample_pass *pass = passes; pass < passes + p->pass_count; pass++) {
        int64_t rows = pass->is_down ? ROWS_PER_TILE : p->kernels->lanes;
        nns_worker_run_tiles(worker, nns_divide_up(pass->out.height, rows),
                             pass->is_down ? down_tile : across_tile,
                             &(pass_call){p->kernels, pass});
    }
}
