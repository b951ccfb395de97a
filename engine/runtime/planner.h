/* What the parts of the planner share. Nothing here outlives the making of one plan. */
#ifndef NNS_RUNTIME_PLANNER_H
#define NNS_RUNTIME_PLANNER_H

#include "ir/shapes.h"
#include "ops/select.h"
#include "runtime/plan.h"

/* A block of memory that views refer to. */
typedef struct nns_storage {
    nns_address start; /* in the arena, its offset is settled last */
    size_t bytes;
    bool used, placed, live;
    bool outlasts_segment; /* an input that a later one reads too */
    size_t last_step;
    int slot; /* if the arena has slots */
} nns_storage;

typedef struct nns_placement {
    nns_view view;       /* no type until the value is placed */
    nns_view *converted; /* the latest copy in another layout */
    /* If `joined`, the value is part of `whole`, from cell `start` of `axis` on. */
    bool joined;
    int whole, axis;
    int64_t start;
} nns_placement;

/* The storage of each operand of a step, or NNS_NONE, until addresses are settled. */
typedef struct nns_step_storages {
    int *operands;
    nns_overwriting overwriting;
} nns_step_storages;

typedef struct nns_planner {
    nns_plan *plan;
    const nns_graph *graph;
    const nns_kernels *kernels;
    nns_region scratch;
    nns_shapes shapes;
    nns_placement *placements; /* by value */
    NNS_LIST(nns_storage) storages;
    NNS_LIST(nns_step_storages) step_storages;
    nns_view *output_views;
} nns_planner;

/* ---- placement.c ---- */

nns_status nns_place_input(nns_planner *planner, int index, bool outlasts_segment, nns_error *err);
nns_status nns_place_in_arena(nns_planner *planner, const nns_tensor *tensor, int inner_axis,
                              nns_view *view, nns_error *err);

/* Lets the node's inputs be made where they lie in its output. */
void nns_place_joined(nns_planner *planner, const nns_node *node, int axis);

/* ---- steps.c ---- */

/* A copy that only changes the layout, and stands for no layer. */
nns_status nns_add_reorder(nns_selection *s, const nns_view *to, const nns_view *from,
                           nns_error *err);
nns_status nns_add_probe(nns_selection *s, int value, nns_error *err);

/* ---- pipelines.c ---- */

/* Once the outputs are placed, joins the steps that are better run together, line by line. */
nns_status nns_form_pipelines(nns_planner *planner, nns_error *err);

/* ---- parts.c ---- */

/* For a plan that is otherwise complete. */
nns_status nns_plan_parts(nns_planner *planner, nns_error *err);

/* ---- arena.c ---- */

/* Gives every storage its offset, every operand its address, and the steps their memory figures. */
nns_status nns_lay_out_arena(nns_planner *planner, nns_error *err);

#endif
