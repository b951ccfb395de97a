#include "nets/runner.h"

#include "runtime/executor.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define MOST_INPUTS 64

nns_engine *start_engine(nns_isa isa, int threads, bool no_optimize)
{
    nns_engine_options options = {.threads = threads, .isa = isa, .no_optimize = no_optimize};
    nns_engine *engine = NULL;
    nns_error err;
    must(nns_engine_create(&options, &engine, &err), &err);
    return engine;
}

nns_status runner_open(runner *r, nns_engine *engine, const nns_net *net, nns_error *err)
{
    *r = (runner){.engine = engine};
    NNS_TRY(nns_program_init(&r->program, &engine->budget, net,
                             engine->settings.no_optimize ? NULL : &engine->kernels, NULL, err));
    return nns_program_compile(&r->program, false, err);
}

void runner_close(runner *r)
{
    nns_program_free(&r->program);
    nns_region_free(&r->region);
}

typedef struct call {
    nns_observer observer;
    runner *runner;
    const nns_tensor *inputs;
    uint64_t start_ns;
    nns_status status;
    nns_error *err;
} call;

static nns_status begin(nns_observer *observer, nns_plan *plan, nns_error *err)
{
    (void)err;
    call *c = (call *)observer;
    memset((char *)observer->notes - plan->notes_offset, 0xff, plan->arena_bytes);
    c->runner->segments++;
    for (size_t i = 0; i < plan->steps.count; i++) {
        const nns_step_facts *facts = &plan->steps.items[i].facts;
        size_t length = strlen(c->runner->kernels);
        snprintf(c->runner->kernels + length, sizeof c->runner->kernels - length, "%s:%s ",
                 facts->name, facts->implementation);
    }
    c->start_ns = nns_now_ns();
    return NNS_OK;
}

static void end(nns_observer *observer, nns_plan *plan)
{
    (void)plan;
    call *c = (call *)observer;
    c->runner->ns += nns_now_ns() - c->start_ns;
}

static nns_status execute(call *c, nns_worker *worker, nns_error *err)
{
    runner *r = c->runner;
    const nns_graph *graph = &r->program.graph;
    nns_port *ports = NNS_NEW(&r->region, nns_port, graph->input_count, err);
    NNS_NEED(ports, err);
    for (int i = 0; i < graph->input_count; i++)
        ports[i] = (nns_port){graph->inputs[i], c->inputs[i]};
    r->output_count = (size_t)graph->output_count;
    nns_execution execution = {
        .program = &r->program,
        .key = {0, ports, (size_t)graph->input_count, graph->outputs, r->output_count, false},
        .observer = &c->observer,
    };
    nns_named_tensor *outputs;
    NNS_TRY(nns_execute(&execution, worker, &outputs, err));
    r->outputs = NNS_NEW(&r->region, nns_tensor, r->output_count, err);
    NNS_NEED(r->outputs, err);
    for (size_t i = 0; i < r->output_count; i++) {
        nns_tensor *copy = &r->outputs[i];
        *copy = outputs[i].tensor;
        copy->data = nns_region_copy(&r->region, copy->data, nns_tensor_bytes(copy), err);
        NNS_NEED(copy->data, err);
    }
    return NNS_OK;
}

static void execute_on_worker(void *context, nns_worker *worker)
{
    call *c = context;
    c->status = execute(c, worker, c->err);
}

nns_status runner_run(runner *r, const nns_tensor *inputs, nns_error *err)
{
    nns_region_free(&r->region);
    r->segments = 0;
    r->ns = 0;
    r->kernels[0] = '\0';
    call c = {.observer = {.begin = begin, .end = end}, .runner = r, .inputs = inputs, .err = err};
    nns_engine_call(r->engine, execute_on_worker, &c);
    return c.status;
}

void rerun_sketch(runner *r, const sketch *s)
{
    nns_tensor inputs[MOST_INPUTS];
    for (size_t i = 0; i < s->inputs.count && i < MOST_INPUTS; i++)
        inputs[i] = s->inputs.items[i]->tensor;
    nns_error err;
    must(runner_run(r, inputs, &err), &err);
}

void run_sketch(runner *r, nns_engine *engine, sketch *s)
{
    if (!s->net->complete)
        must(nns_net_complete(s->net, &s->err), &s->err);
    must(runner_open(r, engine, s->net, &s->err), &s->err);
    rerun_sketch(r, s);
}

static double tensor_difference(const nns_tensor *actual, const nns_tensor *expected)
{
    if (actual->dtype != expected->dtype || !nns_shape_equal(&actual->shape, &expected->shape))
        return INFINITY;
    /* Inputs and weights are about 1, so an output far below that has lost digits by cancelling. */
    double worst = 0, largest = 0.25;
    int64_t count = nns_shape_count(&expected->shape);
    for (int64_t i = 0; i < count; i++) {
        double x = nns_tensor_real(actual, i), y = nns_tensor_real(expected, i);
        if (isfinite(x) && isfinite(y)) {
            worst = fmax(worst, fabs(x - y));
            largest = fmax(largest, fabs(y));
        } else if (x != y && !(isnan(x) && isnan(y))) {
            return INFINITY;
        }
    }
    return worst / largest;
}

double difference(const runner *actual, const runner *expected)
{
    double worst = 0;
    for (size_t i = 0; i < expected->output_count; i++)
        worst = fmax(worst, tensor_difference(&actual->outputs[i], &expected->outputs[i]));
    return worst;
}
