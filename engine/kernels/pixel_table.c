#include "kernels/pixel_table.h"

#include "kernels/tiles.h"

static void look_up_row(const void *context, int64_t y, void *scratch)
{
    (void)scratch;
    const nns_kernel_call *call = context;
    const nns_pixel_table_problem *p = call->problem;
    const int64_t width = p->in.width, step = p->pixel_stride, plane = p->channel_stride;
    const uint8_t *in = (const uint8_t *)call->data[1] + y * p->in.stride;
    float *out = (float *)call->data[0] + y * width * step;
    if (p->channels == 1) {
        for (int64_t x = 0; x < width; x++)
            out[x] = p->tables[0][nns_grey_of(in + x * NNS_RGB)];
        return;
    }
    for (int64_t x = 0; x < width; x++, in += NNS_RGB, out += step) {
        out[0] = p->tables[0][in[p->sources[0]]];
        out[plane] = p->tables[1][in[p->sources[1]]];
        out[2 * plane] = p->tables[2][in[p->sources[2]]];
    }
}

void nns_run_pixel_table(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_pixel_table_problem *p = problem;
    nns_worker_run_tiles(worker, p->in.height, look_up_row, &(nns_kernel_call){p, data});
}
