/* Packs weights for the product in quads, if that is the faster. */
#include "ops/integer_pack.h"

#include <string.h>

/* Instructions for each vector of a quad: widened, and where quads saturate. */
#define COST_IN_PAIRS 4.2
#define COST_ALONE 3.0
#define COST_JOINED 2.5

typedef uint32_t word_vector __attribute__((vector_size(16)));
typedef uint8_t word_bytes __attribute__((vector_size(4)));
#define WORD_LANES 4

typedef struct packer {
    const nns_kernels *kernels;
    const nns_integer_weights *w;
    int64_t depth, quad_count, panel_count, group_panels;
    uint32_t flip;   /* what makes the weights signed */
    int32_t *quads;  /* of one panel, in order */
    int32_t *staged; /* as large: the panel's words, in the source's order */
} packer;

static int64_t first_column(const packer *p, int64_t panel)
{
    return panel % p->group_panels * 2 * p->kernels->lanes;
}

static int64_t panel_width(const packer *p, int64_t panel)
{
    const int64_t lanes = p->kernels->lanes;
    return p->w->columns - first_column(p, panel) > lanes ? 2 * lanes : lanes;
}

static word_vector load_words(const int32_t *from)
{
    word_vector loaded;
    memcpy(&loaded, from, sizeof loaded);
    return loaded;
}

/* The weight at `offset` in some neighbouring columns, of which the first is at `from`. */
static word_vector bytes_at(const uint8_t *from, int64_t offset)
{
    word_bytes loaded;
    memcpy(&loaded, from + offset, sizeof loaded);
    return __builtin_convertvector(loaded, word_vector);
}

/* The first `length` of the quad's weights, at these offsets in each of `count` columns. */
static void gather_quad(const packer *p, const uint8_t *from, const int64_t *offsets,
                        int64_t length, int64_t count, int32_t *to)
{
    const uint32_t flip = p->flip, kept = UINT32_MAX >> 8 * (4 - length);
    const int64_t stride = p->w->column_stride, a = offsets[0], b = offsets[1], c = offsets[2],
                  d = offsets[3];
    int64_t i = 0;
    for (; stride == 1 && i + WORD_LANES <= count; i += WORD_LANES, from += WORD_LANES) {
        word_vector quads = bytes_at(from, a) | bytes_at(from, b) << 8 | bytes_at(from, c) << 16 |
                            bytes_at(from, d) << 24;
        quads = (quads ^ flip) & kept;
        memcpy(to + i, &quads, sizeof quads);
    }
    for (; i < count; i++, from += stride) {
        uint32_t quad = from[a] | from[b] << 8 | from[c] << 16 | (uint32_t)from[d] << 24;
        to[i] = (int32_t)((quad ^ flip) & kept);
    }
}

/* A whole quad, from the staged words of `count` columns. */
static void pick_quad(const packer *p, const int64_t *offsets, int64_t count, int64_t width,
                      int32_t *to)
{
    const bool is_word = offsets[0] % 4 == 0 && offsets[1] == offsets[0] + 1 &&
                         offsets[2] == offsets[0] + 2 && offsets[3] == offsets[0] + 3;
    const int32_t *rows[4];
    int shifts[4];
    for (int k = 0; k < 4; k++) {
        rows[k] = p->staged + offsets[k] / 4 * width;
        shifts[k] = (int)(offsets[k] % 4) * 8;
    }
    for (int64_t i = 0; i < count; i += WORD_LANES) {
        word_vector quads = load_words(rows[0] + i);
        if (!is_word)
            quads = (quads >> shifts[0] & 255) | (load_words(rows[1] + i) >> shifts[1] & 255) << 8 |
                    (load_words(rows[2] + i) >> shifts[2] & 255) << 16 |
                    load_words(rows[3] + i) >> shifts[3] << 24;
        quads ^= p->flip;
        memcpy(to + i, &quads, sizeof quads);
    }
}

static void pack_panel(const packer *p, int64_t index, nns_quad_panel *panel)
{
    const nns_integer_weights *w = p->w;
    const int64_t column = first_column(p, index), width = panel_width(p, index);
    const int64_t count = nns_min(width, w->columns - column);
    const uint8_t *from = (const uint8_t *)w->tensor.data +
                          index / p->group_panels * w->columns * p->depth +
                          column * w->column_stride;
    if (count < width)
        memset(p->quads, 0, (size_t)(p->quad_count * width) * sizeof *p->quads);
    /* Dense columns are first transposed as words, which keeps their bits. */
    const bool stages = w->column_stride == p->depth && p->depth % 4 == 0 &&
                        count % WORD_LANES == 0 && (uintptr_t)from % sizeof(float) == 0;
    if (stages)
        p->kernels->transpose(&(nns_rows){p->quad_count, count, (const float *)from, p->quad_count,
                                          (float *)p->staged, width});
    for (int64_t quad = 0, tap = 0, channel = 0; quad < p->quad_count; quad++) {
        int64_t offsets[4] = {0}, length = nns_min(4, p->depth - 4 * quad);
        for (int64_t i = 0; i < length; i++) {
            offsets[i] = tap * w->tap_stride + channel * w->channel_stride;
            tap += ++channel == w->channels;
            channel = channel == w->channels ? 0 : channel;
        }
        if (stages)
            pick_quad(p, offsets, count, width, p->quads + quad * width);
        else
            gather_quad(p, from, offsets, length, count, p->quads + quad * width);
    }
    p->kernels->integers.pack_quads(p->quads, p->quad_count, (int)(width / p->kernels->lanes),
                                    panel);
}

/* Whether all weights are from -64 to 64, so that no quad is too heavy for one step. */
static bool are_light(const nns_tensor *weights)
{
    typedef uint8_t bytes __attribute__((vector_size(16)));
    const uint8_t *data = weights->data, to_zero = weights->dtype == NNS_INT8 ? 64 : 192;
    const int64_t count = nns_shape_count(&weights->shape);
    bytes heavy = {0}, some;
    int64_t at = 0;
    for (; at + (int64_t)sizeof some <= count; at += sizeof some) {
        memcpy(&some, data + at, sizeof some);
        heavy |= (bytes)(some + to_zero > 128);
    }
    bool light = true;
    for (int i = 0; i < (int)sizeof heavy; i++)
        light &= !heavy[i] && (at + i >= count || (uint8_t)(data[at + i] + to_zero) <= 128);
    return light;
}

/* Sets each panel's steps, and says whether they cost less than pairs. */
static bool count_steps(const packer *p, nns_quad_panel *panels)
{
    bool splits = p->kernels->integers.quads_saturate && !are_light(&p->w->tensor);
    double cost = 0;
    for (int64_t i = 0; i < p->panel_count; i++) {
        panels[i] = (nns_quad_panel){.steps = (int32_t)p->quad_count};
        if (splits)
            pack_panel(p, i, &panels[i]);
        cost += COST_JOINED * panels[i].joined + COST_ALONE * (panels[i].steps - panels[i].joined);
    }
    return cost < COST_IN_PAIRS * (double)(p->panel_count * p->quad_count);
}

/* A panel's places follow its weights, so that they are fetched together. */
static int64_t weight_words(const packer *p, int64_t index, const nns_quad_panel *panel)
{
    return (1 + (int64_t)panel->steps) * panel_width(p, index);
}

static int64_t offset_words(const packer *p, int64_t index)
{
    return p->w->shorts ? panel_width(p, index) : 0;
}

static void pack_offsets(const packer *p, int64_t index, int32_t *offsets)
{
    const nns_integer_weights *w = p->w;
    const int64_t column = first_column(p, index), first = index / p->group_panels * w->columns;
    const int64_t middle = w->tensor.dtype == NNS_UINT8 ? 128 : 0;
    const bool each = nns_shape_count(&w->zeros.shape) > 1;
    for (int64_t i = column; i < column + panel_width(p, index); i++)
        offsets[i - column] =
            i < w->columns ? (int32_t)(middle - nns_tensor_integer(&w->zeros, each ? first + i : 0))
                           : 0;
}

static int64_t place_words(const packer *p, const nns_quad_panel *panel)
{
    const int64_t lanes = p->kernels->lanes;
    return p->kernels->integers.quads_saturate ? nns_round_up(panel->steps, 2 * lanes) / 2 : 0;
}

static nns_status pack_panels(const packer *p, nns_region *region, nns_quad_panel *panels,
                              nns_error *err)
{
    int64_t words = 0;
    for (int64_t i = 0; i < p->panel_count; i++)
        words += weight_words(p, i, &panels[i]) + place_words(p, &panels[i]) + offset_words(p, i);
    int32_t *next = nns_alloc(region->budget, (size_t)words * sizeof *next, err);
    NNS_NEED(next, err);
    NNS_TRY(nns_region_adopt(region, next, err));
    for (int64_t i = 0; i < p->panel_count; i++) {
        panels[i].weights = next;
        next += weight_words(p, i, &panels[i]);
        panels[i].places = (uint16_t *)next;
        next += place_words(p, &panels[i]);
        pack_panel(p, i, &panels[i]);
        if (p->w->shorts)
            pack_offsets(p, i, panels[i].offsets = next);
        next += offset_words(p, i);
    }
    return NNS_OK;
}

nns_status nns_pack_integer_quads(const nns_kernels *kernels, const nns_integer_weights *weights,
                                  int64_t groups, nns_region *region, nns_quad_panel *panels,
                                  nns_error *err)
{
    const int64_t depth = weights->taps * weights->channels, width = 2 * (int64_t)kernels->lanes;
    const int64_t group_panels = nns_divide_up(weights->columns, width);
    packer p = {.kernels = kernels,
                .w = weights,
                .depth = depth,
                .quad_count = nns_divide_up(depth, 4),
                .panel_count = groups * group_panels,
                .group_panels = group_panels,
                .flip = weights->tensor.dtype == NNS_UINT8 ? 0x80808080 : 0};
    p.quads = nns_alloc(region->budget, (size_t)(2 * p.quad_count * width) * sizeof *p.quads, err);
    NNS_NEED(p.quads, err);
    p.staged = p.quads + p.quad_count * width;
    nns_status status = count_steps(&p, panels) ? pack_panels(&p, region, panels, err) : NNS_OK;
    nns_free(p.quads);
    return status;
}
