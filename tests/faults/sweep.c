/*
 * fault_sweep FRAMES optimized|reference < LINES
 *
 * A line names a model and the files of its requests, between tabs. Each allocation of the load and
 * of every use fails in turn, in every manner. That must give a lack of memory or the usual
 * outcome, leave the model fit for use, and leak nothing. Unless FRAMES is 0, an allocation is
 * passed over if one with that many innermost calls in common has failed before, in any model.
 */
#include "base/worker.h"
#include "faults/injector.h"
#include "faults/uses.h"
#include "util/text.h"

#include <inttypes.h>
#include <jansson.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WATCHED_DESCRIPTORS 64
#define MOST_USES 16

typedef struct outcome {
    nns_status status;
    nns_error err;
    buffer out;
} outcome;

typedef struct holdings {
    int64_t memory;
    size_t budget;
    int descriptors;
} holdings;

typedef struct sweep {
    subject subject;
    fault_control *control;
    outcome usual_load, usual[MOST_USES];
    const use *tried;
    long failures, faults;
} sweep;

static nns_status load(subject *on, buffer *out, nns_error *err)
{
    (void)out;
    return nns_model_load(on->engine, on->path, &on->model, err);
}

static const use loading = {"load", load};

static outcome attempt(sweep *s, const use *what)
{
    outcome result = {.out.engine = s->subject.engine};
    result.status = what->run(&s->subject, &result.out, &result.err);
    return result;
}

static void unload(subject *on)
{
    nns_model_release(on->model);
    on->model = NULL;
    on->worker->pool->budget->reclaim(on->engine); /* a profile keeps its model, and so its plans */
    nns_worker_fresh_region(on->worker);
    nns_pages_unmap(on->worker->pool->budget, &on->worker->arena);
}

static holdings take_stock(const subject *on)
{
    struct pollfd descriptors[WATCHED_DESCRIPTORS];
    for (int i = 0; i < WATCHED_DESCRIPTORS; i++)
        descriptors[i] = (struct pollfd){.fd = i};
    poll(descriptors, WATCHED_DESCRIPTORS, 0);
    holdings held = {fault_held(), nns_engine_memory_used(on->engine), 0};
    for (int i = 0; i < WATCHED_DESCRIPTORS; i++)
        held.descriptors += !(descriptors[i].revents & POLLNVAL);
    return held;
}

static void report(sweep *s, const char *fault, const char *detail)
{
    static const char *const MANNERS[] = {"once", "for good", "in the budget"};
    fprintf(stderr, "%s: %s, allocation %" PRId64 " failing %s: %s: %.*s\n", s->subject.path,
            s->tried->name, s->control->failed_at, MANNERS[s->control->manner], fault,
            (int)strcspn(detail, "\n"), detail);
    fault_print_stack();
    s->faults++;
}

static void expect_usual(sweep *s, const use *what, outcome got, const char *fault)
{
    const outcome *usual = what == &loading ? &s->usual_load : &s->usual[what - uses];
    const char *text = buffer_text(&got.out), *usual_text = buffer_text(&usual->out);
    size_t same = 0;
    while (same < got.out.size && same < usual->out.size && text[same] == usual_text[same])
        same++;
    if (got.status != usual->status ||
        (got.status != NNS_OK && strcmp(got.err.message, usual->err.message) != 0))
        report(s, fault, got.status == NNS_OK ? "success" : got.err.message);
    else if (got.status == NNS_OK && (same != got.out.size || same != usual->out.size))
        report(s, fault, text + (same > 40 ? same - 40 : 0));
    buffer_free(&got.out);
}

static bool is_lack_of_memory(const outcome *got)
{
    return got->status == NNS_NO_MEMORY && got->err.status == NNS_NO_MEMORY &&
           strstr(got->err.message, "memory");
}

/* Returns whether an allocation failed. */
static bool run_trial(sweep *s)
{
    fault_control *control = s->control;
    holdings before = take_stock(&s->subject);
    if (s->tried != &loading)
        expect_usual(s, &loading, attempt(s, &loading), "the next load differs");
    control->count = control->failed_at = 0;
    control->armed = true;
    outcome got = attempt(s, s->tried);
    control->armed = false;

    if (control->failed_at && is_lack_of_memory(&got))
        buffer_free(&got.out);
    else
        expect_usual(s, s->tried, got, "a wrong outcome");
    if (control->failed_at && s->subject.model) {
        if (s->tried != &loading && s->tried != uses)
            expect_usual(s, s->tried, attempt(s, s->tried), "trying again differs");
        expect_usual(s, uses, attempt(s, uses), "the next answer differs");
    }

    unload(&s->subject);
    holdings after = take_stock(&s->subject);
    if (after.memory > before.memory)
        report(s, "a leak", "memory");
    if (after.budget != before.budget)
        report(s, "a leak", "the budget");
    if (after.descriptors != before.descriptors)
        report(s, "a leak", "descriptors");
    return control->failed_at != 0;
}

static void sweep_use(sweep *s, const use *tried)
{
    fault_control *control = s->control;
    s->tried = tried;
    for (int manner = 0; manner < FAULT_MANNERS; manner++) {
        control->manner = manner;
        for (control->spared = 0; run_trial(s); control->spared = control->failed_at)
            s->failures++;
    }
}

static void learn_usual(sweep *s, const use *what, outcome *usual)
{
    *usual = attempt(s, what);
    if (usual->status != NNS_OK)
        printf("refused\t%s\t%s\t%s\n", s->subject.path, what->name, usual->err.message);
}

static void sweep_model(sweep *s)
{
    learn_usual(s, &loading, &s->usual_load);
    size_t count = 0;
    for (; s->subject.model && uses[count].name; count++)
        learn_usual(s, &uses[count], &s->usual[count]);
    unload(&s->subject);

    sweep_use(s, &loading);
    for (size_t i = 0; i < count; i++)
        sweep_use(s, &uses[i]);

    for (size_t i = 0; i < count; i++)
        buffer_free(&s->usual[i].out);
    nns_profile_free(s->subject.profile);
    s->subject.profile = NULL;
}

static buffer read_file(const char *path)
{
    buffer contents = {0};
    FILE *file = fopen(path, "r");
    if (!file)
        abort();
    for (char piece[4096]; !feof(file) && !ferror(file);)
        buffer_append(&contents, piece, fread(piece, 1, sizeof piece, file));
    fclose(file);
    return contents;
}

static void sweep_lines(void *context, nns_worker *worker)
{
    sweep *s = context;
    subject *on = &s->subject;
    on->worker = worker;
    for (char line[8192]; fgets(line, sizeof line, stdin);) {
        char *rest = line;
        on->path = strsep(&rest, "\t\n");
        printf("model\t%s\n", on->path);
        fflush(stdout);
        while (rest && *rest && on->request_count < MOST_REQUESTS)
            on->requests[on->request_count++] = read_file(strsep(&rest, "\t\n"));
        sweep_model(s);
        while (on->request_count)
            buffer_free(&on->requests[--on->request_count]);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    text_init();
    json_object_seed(0);
    sweep s = {.control = fault_start(NULL)};
    s.control->frames = strtol(argv[1], NULL, 10);
    nns_engine_options options = {.threads = 1, .no_optimize = strcmp(argv[2], "reference") == 0};
    nns_error err;
    if (nns_engine_create(&options, &s.subject.engine, &err) != NNS_OK)
        return 2;
    nns_engine_call(s.subject.engine, sweep_lines, &s);
    nns_engine_destroy(s.subject.engine);
    printf("failures\t%ld\n", s.failures);
    return s.faults > 0;
}
