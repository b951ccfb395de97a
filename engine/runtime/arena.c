/* The memory planner: lifetimes give each storage an offset, so that a run allocates nothing. */
#include "runtime/planner.h"

#include "runtime/fences.h"
#include "runtime/slots.h"

typedef struct arena {
    nns_planner *planner;
    nns_gaps gaps;
    size_t top, size;
    bool has_slots; /* which then lie after `size`, and nothing else does */
    nns_slots slots;
    int64_t live_bytes, live_tensors;
} arena;

static size_t aligned(size_t bytes)
{
    return (size_t)nns_round_up((int64_t)bytes, NNS_ALIGNMENT);
}

static nns_status take(arena *a, nns_storage *storage, nns_error *err)
{
    size_t bytes = aligned(storage->bytes);
    if (a->has_slots)
        return nns_slots_take(&a->slots, bytes, &a->planner->scratch, &storage->slot, err);
    storage->start.offset = a->top;
    if (!nns_gaps_take(&a->gaps, bytes, &storage->start.offset))
        a->top += bytes;
    a->size = a->top > a->size ? a->top : a->size;
    return NNS_OK;
}

static void give_back(arena *a, const nns_storage *storage)
{
    if (a->has_slots) {
        nns_slots_give_back(&a->slots, storage->slot);
        return;
    }
    size_t start = storage->start.offset;
    nns_gap freed = nns_gaps_join(&a->gaps, (nns_gap){start, start + aligned(storage->bytes)});
    if (freed.end == a->top)
        a->top = freed.start;
    else if (freed.start < freed.end)
        nns_gaps_add(&a->gaps, freed);
}

static void note_use(nns_planner *planner, int index, size_t step)
{
    if (index == NNS_NONE)
        return;
    nns_storage *storage = &planner->storages.items[index];
    storage->last_step = step;
    storage->used = true;
}

static void count_live(arena *a, const nns_storage *storage, int change)
{
    a->live_bytes += change * (int64_t)storage->bytes;
    a->live_tensors += change;
}

static nns_storage *operand_storage(const nns_planner *planner, size_t step, int operand)
{
    int index = planner->step_storages.items[step].operands[operand];
    return index == NNS_NONE ? NULL : &planner->storages.items[index];
}

/* Some kernels write over an operand that ends with them, which they have just read into cache. */
static nns_storage *donor_for(const nns_planner *planner, size_t step, int operand)
{
    const nns_overwriting overwriting = planner->step_storages.items[step].overwriting;
    const nns_storage *result = operand_storage(planner, step, operand);
    for (int i = 0; operand == overwriting.output && overwriting.donors >> i; i++) {
        nns_storage *donor = operand_storage(planner, step, i);
        if (overwriting.donors >> i & 1 && donor->start.source == NNS_IN_ARENA && donor->live &&
            donor->last_step == step && donor->bytes == result->bytes)
            return donor;
    }
    return NULL;
}

static nns_status begin_life(arena *a, size_t step, int operand, nns_error *err)
{
    nns_storage *storage = operand_storage(a->planner, step, operand);
    if (!storage || storage->start.source != NNS_IN_ARENA || storage->placed)
        return NNS_OK;
    nns_storage *donor = donor_for(a->planner, step, operand);
    if (donor) {
        donor->live = false;
        count_live(a, donor, -1);
        storage->start.offset = donor->start.offset;
        storage->slot = donor->slot;
    }
    storage->placed = storage->live = true;
    count_live(a, storage, 1);
    return donor ? NNS_OK : take(a, storage, err);
}

static void end_life(arena *a, size_t step, int operand)
{
    nns_storage *storage = operand_storage(a->planner, step, operand);
    if (!storage || !storage->live || storage->last_step != step || storage->outlasts_segment)
        return;
    storage->live = false;
    count_live(a, storage, -1);
    if (storage->start.source == NNS_IN_ARENA)
        give_back(a, storage);
}

static void settle(nns_address *address, const nns_storage *storage)
{
    size_t within = address->offset;
    *address = storage ? storage->start : (nns_address){.source = NNS_AT_CONSTANT};
    address->offset += within;
}

static nns_status lay_out_step(arena *a, size_t index, nns_error *err)
{
    nns_step *step = &a->planner->plan->steps.items[index];
    size_t inputs = (size_t)a->planner->plan->input_bytes; /* the caller holds them throughout */
    for (int i = 0; i < step->operand_count; i++) {
        NNS_TRY(begin_life(a, index, i, err));
        if (nns_budget_check(a->planner->scratch.budget, a->size + a->slots.bytes + inputs, err) !=
            NNS_OK)
            return nns_fail_within(err, "a run with these shapes");
    }
    step->facts.live_bytes = a->live_bytes;
    step->facts.live_tensors = a->live_tensors;
    for (int i = 0; i < step->operand_count; i++)
        end_life(a, index, i);
    return NNS_OK;
}

/* Finds the lifetimes, and the room that the executor needs at the start of the arena. */
static void survey(arena *a)
{
    nns_planner *planner = a->planner;
    nns_plan *plan = planner->plan;
    int most_operands = 0;
    for (size_t step = 0; step < plan->steps.count; step++) {
        int count = plan->steps.items[step].operand_count;
        most_operands = (int)nns_max(most_operands, count);
        for (int i = 0; i < count; i++)
            note_use(planner, planner->step_storages.items[step].operands[i], step);
    }
    for (size_t i = 0; i < plan->outputs.count; i++) {
        note_use(planner, planner->output_views[i].storage, plan->steps.count);
        plan->output_bytes += (int64_t)nns_tensor_bytes(&plan->outputs.items[i].tensor);
    }
    for (size_t i = 0; i < planner->storages.count; i++) {
        nns_storage *storage = &planner->storages.items[i];
        storage->live = (storage->used || storage->outlasts_segment) && storage->start.source >= 0;
        count_live(a, storage, storage->live);
        plan->left_bytes += storage->outlasts_segment ? (int64_t)storage->bytes : 0;
        plan->left_tensors += storage->outlasts_segment;
    }
    plan->left_bytes += plan->output_bytes;
    plan->left_tensors += (int64_t)plan->outputs.count;
    plan->input_bytes = a->live_bytes;
    plan->input_tensors = a->live_tensors;
    plan->notes_offset = (size_t)most_operands * NNS_FRAME_BYTES_PER_OPERAND;
    a->top = a->size = nns_plan_first_storage(plan);
}

static void settle_operands(arena *a)
{
    nns_planner *planner = a->planner;
    nns_slots_lay_out(&a->slots, a->size);
    for (size_t i = 0; a->has_slots && i < planner->storages.count; i++) {
        nns_storage *storage = &planner->storages.items[i];
        if (storage->placed)
            storage->start.offset =
                nns_slots_offset(&a->slots, storage->slot, aligned(storage->bytes));
    }
    for (size_t index = 0; index < planner->plan->steps.count; index++) {
        nns_step *step = &planner->plan->steps.items[index];
        for (int i = 0; i < step->operand_count; i++)
            settle(&step->operands[i], operand_storage(planner, index, i));
    }
}

static nns_status list_storages(nns_planner *planner, size_t index, nns_error *err)
{
    nns_step *step = &planner->plan->steps.items[index];
    step->storages = NNS_NEW(&planner->plan->region, nns_gap, step->operand_count, err);
    NNS_NEED(step->storages, err);
    for (int i = 0; i < step->operand_count; i++) {
        const nns_storage *storage = operand_storage(planner, index, i);
        if (storage && storage->start.source == NNS_IN_ARENA)
            step->storages[i] =
                (nns_gap){storage->start.offset, storage->start.offset + storage->bytes};
    }
    return NNS_OK;
}

nns_status nns_lay_out_arena(nns_planner *planner, nns_error *err)
{
    nns_plan *plan = planner->plan;
    arena a = {.planner = planner, .has_slots = nns_sharing_is_possible(&plan->sharing)};
    survey(&a);
    for (size_t step = 0; step < plan->steps.count; step++)
        NNS_TRY(lay_out_step(&a, step, err));
    plan->arena_bytes = a.size + a.slots.bytes;
    settle_operands(&a);
    for (size_t step = 0; NNS_HAS_FENCES && step < plan->steps.count; step++)
        NNS_TRY(list_storages(planner, step, err));

    plan->output_addresses = NNS_NEW(&plan->region, nns_address, plan->outputs.count, err);
    NNS_NEED(plan->output_addresses, err);
    for (size_t i = 0; i < plan->outputs.count; i++) {
        const nns_view *view = &planner->output_views[i];
        plan->output_addresses[i].offset = (size_t)view->offset * nns_dtype_size(view->dtype);
        settle(&plan->output_addresses[i], &planner->storages.items[view->storage]);
    }
    return NNS_OK;
}
