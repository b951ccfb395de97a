/* Decides whether a batch is run in parts, so that its tensors stay in cache. */
#include "runtime/planner.h"

#include "passes/items.h"

/* What a part's tensors may take: this much, or a share of the weights that each part reads again.
 */
#define CACHED_BYTES (2 << 20)
#define WEIGHTS_SHARE 8

/* Where no tensor outgrows the outputs, joining those pays only if it spares passes over memory. */
#define LEAST_PASSES 3

/* Parts are equal, and parts far smaller than need be would read the weights too often. */
#define MOST_SHORTFALL 4

static int64_t batch_size(const nns_plan_key *key)
{
    const nns_tensor *largest = NULL;
    for (size_t i = 0; i < key->input_count; i++)
        if (!largest || nns_tensor_bytes(&key->inputs[i].tensor) > nns_tensor_bytes(largest))
            largest = &key->inputs[i].tensor;
    return largest && largest->shape.rank > 1 ? largest->shape.dims[0] : 1;
}

/* From sizes that do not depend on the number of threads, since a part's kernels are its own. */
static int64_t choose_parts(const nns_planner *planner, int64_t items)
{
    const nns_plan *plan = planner->plan;
    int64_t peak_bytes = 1, moved_bytes = 0, weight_bytes = 0;
    for (size_t i = 0; i < plan->steps.count; i++) {
        peak_bytes = nns_max(peak_bytes, plan->steps.items[i].facts.live_bytes);
        moved_bytes = nns_add_saturating(moved_bytes, plan->steps.items[i].facts.bytes_moved);
    }
    for (size_t i = 0; i < planner->storages.count; i++)
        if (planner->storages.items[i].start.source == NNS_AT_CONSTANT)
            weight_bytes += (int64_t)planner->storages.items[i].bytes;
    /* The inputs and outputs pass through the cache once, however they are cut. */
    int64_t inner_bytes = peak_bytes - nns_min(plan->input_bytes, peak_bytes / 2);
    if (inner_bytes <= plan->output_bytes &&
        (moved_bytes - weight_bytes) / LEAST_PASSES <= plan->input_bytes + plan->output_bytes)
        return 1;
    int64_t room = nns_max(CACHED_BYTES, weight_bytes / WEIGHTS_SHARE);
    int64_t fitting = nns_clamp(room / nns_divide_up(inner_bytes, items), 1, items);
    for (int64_t size = fitting; size * MOST_SHORTFALL >= fitting; size--)
        if (items % size == 0)
            return items / size;
    return 1;
}

bool nns_plan_cuts(const nns_plan *plan, const nns_tensor *input)
{
    return input->shape.rank > 0 && input->shape.dims[0] == plan->items &&
           nns_shape_count(&input->shape) > 0;
}

nns_status nns_plan_parts(nns_planner *planner, nns_error *err)
{
    nns_plan *plan = planner->plan;
    const nns_plan_key *key = &plan->key;
    plan->items = batch_size(key);
    plan->parts = 1;
    if (!planner->kernels || key->probes || key->first_node || !plan->last || plan->items < 2)
        return NNS_OK;
    int64_t parts = choose_parts(planner, plan->items);
    if (parts == 1)
        return NNS_OK;

    nns_shapes part;
    NNS_TRY(nns_shapes_start(&part, planner->graph, &planner->scratch, err));
    for (size_t i = 0; i < key->input_count; i++) {
        nns_tensor *tensor = &part.tensors[key->inputs[i].value];
        *tensor = key->inputs[i].tensor;
        if (!nns_plan_cuts(plan, tensor))
            continue;
        if (tensor->data) /* it steers shapes, and each part's elements would steer their own */
            return NNS_OK;
        tensor->shape.dims[0] /= parts;
    }
    bool apart;
    NNS_TRY(nns_prove_items_apart(&planner->shapes, &part, parts, key->wanted, key->wanted_count,
                                  &apart, err));
    plan->parts = apart ? parts : 1;
    return NNS_OK;
}
