#include "kernels/pipeline.h"

#include "kernels/image.h"
#include "kernels/product.h"

#define SCRATCH_FLOATS ((int64_t)(NNS_SCRATCH_BYTES / sizeof(float)))
#define CACHE_LINE_FLOATS ((int64_t)(NNS_ALIGNMENT / sizeof(float)))

/* A product wants this many pixels at once, for what it pays to read its weights. */
#define LEAST_PIXELS 48

/* The image must have room for this many bands, or it could not be shared among workers. */
#define LEAST_BANDS 4
#define BANDS_PER_WORKER 2

static bool product_stage(const nns_product *p, nns_stage *stage)
{
    const nns_image_window *w = &p->window;
    if (p->groups != 1 || p->batches.rank || !w->x.output || p->reading == NNS_READS_WINDOWS)
        return false;
    *stage = (nns_stage){NNS_STAGE_PRODUCT,
                         p,
                         *w,
                         .images = p->rows / (w->y.output * w->x.output),
                         .out_channels = p->columns,
                         .weights = p->depth * p->columns,
                         .output = NNS_PRODUCT_OUTPUT,
                         .leads = p->reading == NNS_READS_PATCHES};
    stage->window.out_stride = p->epilogue.row_strides[0];
    return true;
}

bool nns_stage_of(nns_kernel_function *run, const void *problem, nns_stage *stage)
{
    if (run == nns_run_product)
        return product_stage(problem, stage);
    if (run != nns_run_depthwise && run != nns_run_pool)
        return false;
    const nns_images *images = problem;
    const bool pools = run == nns_run_pool;
    *stage = (nns_stage){pools ? NNS_STAGE_POOL : NNS_STAGE_DEPTHWISE,
                         problem,
                         images->window,
                         .images = images->count,
                         .out_channels = images->window.channels,
                         .output = pools ? 1 : 2};
    return true;
}

bool nns_stage_feeds(const nns_stage *from, const nns_stage *to)
{
    const nns_image_window *made = &from->window, *read = &to->window;
    return !to->leads && from->images == to->images && made->y.output == read->y.input &&
           made->x.output == read->x.input && from->out_channels == read->channels &&
           made->out_stride == read->channels && read->in_stride == read->channels;
}

/* The input lines under some output lines, of which there is at least one. */
static nns_range lines_under(const nns_stage *stage, nns_range lines)
{
    const nns_window_axis *y = &stage->window.y;
    if (stage->kind != NNS_STAGE_POOL)
        return (nns_range){
            nns_clamp(nns_window_origin(y, lines.first), 0, y->input),
            nns_clamp(nns_window_origin(y, lines.end - 1) + nns_window_reach(y), 0, y->input)};
    /* An adaptive pool has no stride, only spans. */
    const nns_pool_span *spans = ((const nns_pool_problem *)stage->problem)->ys;
    const nns_pool_span *last = &spans[lines.end - 1];
    return (nns_range){spans[lines.first].first, last->first + last->count};
}

/* The most input lines that one step reads, or 0 if they do not always move down. */
static int64_t most_lines_under(const nns_stage *stage)
{
    const nns_window_axis *y = &stage->window.y;
    if (stage->kind == NNS_STAGE_POOL && y->dilation != 1)
        return 0;
    nns_range before = {0, 0};
    int64_t most = 0;
    for (int64_t line = 0; line < y->output; line++) {
        nns_range under =
            lines_under(stage, (nns_range){line, nns_min(line + stage->step, y->output)});
        nns_range own = lines_under(stage, (nns_range){line, line + 1});
        if (own.first < before.first || own.end < before.end)
            return 0;
        before = own;
        most = nns_max(most, under.end - under.first);
    }
    return most;
}

static int64_t line_floats(const nns_stage *stage)
{
    return stage->window.x.output * stage->window.out_stride;
}

bool nns_pipeline_lay_out(nns_pipeline *p)
{
    nns_stage *last = &p->stages[p->count - 1];
    const int64_t lines = last->window.y.output;
    int64_t floats = 0, weights = last->weights, overlap = 0, scale = 1;
    last->step = nns_min(nns_divide_up(LEAST_PIXELS, last->window.x.output), lines);
    for (nns_stage *stage = last - 1; stage >= p->stages; stage--) {
        const nns_stage *reader = stage + 1;
        const int64_t shrink = nns_divide_up(stage->window.y.output, reader->window.y.output);
        stage->ring_lines = most_lines_under(reader);
        stage->step = nns_min(reader->step * shrink, stage->ring_lines);
        stage->ring_offset = floats;
        floats += nns_round_up(stage->ring_lines * line_floats(stage), CACHE_LINE_FLOATS);
        weights += stage->weights;
        if (!stage->ring_lines || floats > SCRATCH_FLOATS)
            return false;
        overlap = overlap * shrink + stage->ring_lines - stage->step;
        scale *= shrink;
    }
    p->least_band = nns_max(nns_divide_up(2 * overlap, scale), last->step);
    return weights <= NNS_GEMM_STAYING_FLOATS && lines >= LEAST_BANDS * p->least_band;
}

typedef struct pipeline_call {
    const nns_pipeline *pipeline;
    void *const *data;
    int64_t bands; /* in one image */
} pipeline_call;

/* One band on its way. */
typedef struct flow {
    const pipeline_call *call;
    float *rings;
    int64_t image;
    int64_t made[NNS_MAX_STAGES]; /* each stage's next line */
} flow;

static nns_lines input_of(const flow *f, int index)
{
    const nns_stage *stage = &f->call->pipeline->stages[index];
    const nns_image_window *w = &stage->window;
    if (index)
        return (nns_lines){f->rings + stage[-1].ring_offset, stage[-1].ring_lines};
    const float *images = f->call->data[0];
    return (nns_lines){images + f->image * w->y.input * w->x.input * w->in_stride, w->y.input};
}

/* The lines lie end to end at `out`, and so does a product's input. */
static void make_lines(const flow *f, int index, nns_range lines, float *out)
{
    const nns_stage *stage = &f->call->pipeline->stages[index];
    const nns_image_window *w = &stage->window;
    void *const *data = f->call->data + stage->first_data;
    const nns_lines in = input_of(f, index);
    const int64_t top = f->image * w->y.output;
    const nns_range pixels = {(top + lines.first) * w->x.output, (top + lines.end) * w->x.output};
    if (stage->kind == NNS_STAGE_PRODUCT) {
        const float *a =
            stage->leads ? data[0] : in.data + lines.first % in.count * w->x.input * w->in_stride;
        nns_product_rows(stage->problem, data, a, pixels, out);
    } else if (stage->kind == NNS_STAGE_POOL) {
        const nns_pool_problem *p = stage->problem;
        for (int64_t y = lines.first; y < lines.end; y++, out += line_floats(stage))
            p->images.kernels->pool(w, in, p->average, &p->ys[y], p->xs, out);
    } else {
        const nns_depthwise_problem *p = stage->problem;
        const nns_kernels *kernels = p->images.kernels;
        const nns_epilogue *epilogue = &p->epilogue;
        for (int64_t y = lines.first; y < lines.end; y++)
            kernels->depthwise(w, in, data[1], &epilogue->activation, y,
                               out + (y - lines.first) * line_floats(stage));
        nns_epilogue_run_chain_at(kernels, epilogue, data + stage->output, pixels,
                                  (nns_range){0, w->channels}, out);
    }
}

/* Makes the lines that are not there yet, after asking the stage before for their input. */
static void draw(flow *f, int index, nns_range lines) /* NOLINT(misc-no-recursion): once a stage */
{
    const nns_pipeline *p = f->call->pipeline;
    const nns_stage *stage = &p->stages[index];
    int64_t y = nns_max(lines.first, f->made[index]);
    while (y < lines.end) {
        int64_t count = nns_min(stage->step, lines.end - y);
        float *out;
        if (index == p->count - 1) {
            out = (float *)f->call->data[stage->first_data + stage->output] +
                  (f->image * stage->window.y.output + y) * line_floats(stage);
        } else {
            out = f->rings + stage->ring_offset + y % stage->ring_lines * line_floats(stage);
            count = nns_min(count, stage->ring_lines - y % stage->ring_lines);
        }
        if (index && stage->kind == NNS_STAGE_PRODUCT)
            count = nns_min(count, stage[-1].ring_lines - y % stage[-1].ring_lines);
        if (index)
            draw(f, index - 1, lines_under(stage, (nns_range){y, y + count}));
        make_lines(f, index, (nns_range){y, y + count}, out);
        y += count;
    }
    f->made[index] = y;
}

static void band_tile(const void *context, int64_t tile, void *scratch)
{
    const pipeline_call *call = context;
    const int last = call->pipeline->count - 1;
    const int64_t lines = call->pipeline->stages[last].window.y.output, band = tile % call->bands;
    flow f = {call, scratch, .image = tile / call->bands};
    draw(&f, last, (nns_range){band * lines / call->bands, (band + 1) * lines / call->bands});
}

void nns_run_pipeline(const void *problem, void *const *data, nns_worker *worker)
{
    const nns_pipeline *p = problem;
    const nns_stage *last = &p->stages[p->count - 1];
    const int64_t team = nns_worker_team_size(worker), lines = last->window.y.output;
    /* Bands are made thin enough to waste work only if workers would otherwise have none. */
    const int64_t each = nns_clamp(lines / (4 * p->least_band * team), 1, BANDS_PER_WORKER);
    const int64_t wanted = team == 1 ? 1 : nns_divide_up(team * each, last->images);
    pipeline_call call = {p, data, nns_min(wanted, lines)};
    nns_worker_run_tiles(worker, last->images * call.bands, band_tile, &call);
}
