/* The few things in a profile that someone could act on. */
#include "report/fields.h"
#include "report/findings.h"
#include "util/figure.h"

#include <string.h>

enum {
    MOST_FINDINGS = 5,
    LEAST_RUNS_TO_JUDGE = 5,
    LEAST_RUN_TO_SHARE_NS = 1000000,
    HOT_OVER_AVERAGE = 3,
    NEGLIGIBLE_BESIDE = 20, /* a culprit this many times smaller than the worst goes unnamed */
};

#define HOT_SHARE 0.25
#define POOR_FRACTION 0.25
#define NOISY_MEAN_OVER_MEDIAN 1.25
/* Of the run, added to a kernel whose time that more than doubles. */
#define MISLEADING_SHARE 0.05

/* Kernels are judged by their medians, since one interrupted run can make any of them look slow. */
typedef struct typical_run {
    const nns_profile *profile;
    uint64_t ns; /* the sum of those */
} typical_run;

/* How much of a kernel's median time is lost in one way. */
typedef uint64_t time_at_stake(const typical_run *run, const nns_kernel_profile *kernel);

typedef struct rule {
    const char *kind;
    time_at_stake *at_stake;
    double least_share;
    const char *subject, *advice;
} rule;

static bool is_reference(const nns_kernel_profile *kernel)
{
    return strcmp(kernel->implementation, "reference") == 0;
}

static bool only_moves(const nns_kernel_profile *kernel)
{
    return kernel->flops == 0 && !is_reference(kernel) && !field_is_executor(kernel);
}

static double share_waiting(const nns_kernel_profile *kernel)
{
    return kernel->time_ns.mean ? (double)kernel->wait_ns / (double)kernel->time_ns.mean : 0;
}

static uint64_t in_reference(const typical_run *run, const nns_kernel_profile *kernel)
{
    (void)run;
    return is_reference(kernel) ? kernel->time_ns.median : 0;
}

static uint64_t in_hot(const typical_run *run, const nns_kernel_profile *kernel)
{
    double share = (double)kernel->time_ns.median / (double)run->ns;
    bool is_hot =
        share >= HOT_SHARE && share * (double)run->profile->kernel_count >= HOT_OVER_AVERAGE;
    return is_hot && !is_reference(kernel) ? kernel->time_ns.median : 0;
}

static uint64_t in_memory(const typical_run *run, const nns_kernel_profile *kernel)
{
    (void)run;
    bool counts = kernel->memory_bound && !is_reference(kernel) && !only_moves(kernel);
    return counts ? kernel->time_ns.median : 0;
}

static uint64_t in_inefficient(const typical_run *run, const nns_kernel_profile *kernel)
{
    /* Threads that did not come to help, or kept it waiting, are not the kernel's fault. */
    int threads = kernel->threads > 0 ? kernel->threads : 1;
    /* A depthwise window reuses too little to near that rate, whatever the batch. */
    bool is_product = kernel->macs > 0 && !strstr(kernel->name, "depthwise");
    bool counts = is_product && !kernel->memory_bound && !is_reference(kernel) &&
                  kernel->peak_fraction * run->profile->threads / threads <
                      POOR_FRACTION * (1 - share_waiting(kernel));
    return counts ? kernel->time_ns.median : 0;
}

static uint64_t in_copies(const typical_run *run, const nns_kernel_profile *kernel)
{
    (void)run;
    return only_moves(kernel) ? kernel->time_ns.median : 0;
}

static uint64_t in_control(const typical_run *run, const nns_kernel_profile *kernel)
{
    (void)run;
    return field_is_executor(kernel) ? kernel->time_ns.median : 0;
}

static uint64_t in_waiting(const typical_run *run, const nns_kernel_profile *kernel)
{
    (void)run;
    return (uint64_t)(share_waiting(kernel) * (double)kernel->time_ns.median);
}

static uint64_t in_serial(const typical_run *run, const nns_kernel_profile *kernel)
{
    bool counts = run->profile->threads > 1 && kernel->threads == 1 &&
                  run->profile->total_ns.median > LEAST_RUN_TO_SHARE_NS;
    return counts ? kernel->time_ns.median : 0;
}

static const rule rules[] = {
    {"reference", in_reference, 0.05, "on reference kernels",
     "They are plain loops on one thread. Look for another way to express these layers."},
    {"hot", in_hot, HOT_SHARE, "in one place", "Making the model cheaper there gains the most."},
    {"memory", in_memory, 1.0 / 3, "bound by memory, not by arithmetic",
     "A batch shares the reading of weights, and int8 makes everything smaller."},
    {"inefficient", in_inefficient, 0.15,
     "in products that reach under a quarter of the CPU's rate",
     "Few channels or rows leave the vector units idle; a batch may fill them."},
    {"copies", in_copies, 0.15, "in kernels that only move data",
     "Look for transposes, pads and concatenations that the export could leave out."},
    {"control", in_control, 0.10, "between kernels, in loops and after shapes that depend on data",
     "Fewer and larger iterations, or fixed shapes, cost less."},
    {"waiting", in_waiting, 0.10, "spent waiting for other threads",
     "Other work may be taking their cores; compare with fewer threads."},
    {"serial", in_serial, 0.5, "on a single thread",
     "Its kernels are too short to share, or the other workers were busy."},
};

static void append_name(buffer *text, const nns_kernel_profile *kernel)
{
    buffer_puts(text, kernel->name);
    if (kernel->layer_count > 0)
        buffer_printf(text, " of '%s'", kernel->layers[0]);
    if (kernel->stage_count > 1)
        buffer_printf(text, " to '%s'", kernel->stages[kernel->stage_count - 1].layer);
}

static void append_culprit(buffer *text, const nns_kernel_profile *kernel, double share)
{
    append_name(text, kernel);
    buffer_printf(text, " (%.1f%%", 100 * share);
    if (kernel->peak_fraction > 0 && !is_reference(kernel))
        buffer_printf(text, ", at %.0f%% of the %s limit", 100 * kernel->peak_fraction,
                      field_bound(kernel));
    buffer_puts(text, ")");
}

/* Keeps the list ordered by share, and short. */
static json_t *with_finding(json_t *findings, json_t *finding, double share, json_t *kernels)
{
    finding = json_with_member(finding, "share", field_measured(share));
    finding = json_with_member(finding, "kernels", kernels);
    size_t place = 0;
    while (place < json_array_size(findings) &&
           json_real_value(json_object_get(json_array_get(findings, place), "share")) >= share)
        place++;
    if (json_array_insert_new(findings, place, finding) != 0) {
        json_decref(findings);
        return NULL;
    }
    json_array_remove(findings, MOST_FINDINGS);
    return findings;
}

static json_t *with_rule(json_t *findings, const typical_run *run, const rule *by)
{
    const nns_profile *profile = run->profile;
    struct {
        size_t kernel;
        uint64_t ns;
    } worst[FINDING_CULPRITS + 1] = {0}; /* the last is only room to sort in */
    uint64_t all_ns = 0;
    for (size_t i = 0; i < profile->kernel_count; i++) {
        uint64_t ns = by->at_stake(run, &profile->kernels[i]);
        all_ns += ns;
        size_t place = FINDING_CULPRITS;
        for (; place > 0 && worst[place - 1].ns < ns; place--)
            worst[place] = worst[place - 1];
        worst[place].kernel = i;
        worst[place].ns = ns;
    }
    double whole = (double)run->ns, share = (double)all_ns / whole;
    if (share < by->least_share)
        return findings;

    buffer text = {0};
    json_t *kernels = json_array(), *layers = json_array();
    buffer_printf(&text, "%.0f%% of the run is %s", 100 * share, by->subject);
    for (size_t i = 0; i < FINDING_CULPRITS && worst[i].ns > worst[0].ns / NEGLIGIBLE_BESIDE; i++) {
        const nns_kernel_profile *kernel = &profile->kernels[worst[i].kernel];
        buffer_puts(&text, i > 0 ? "; " : worst[FINDING_CULPRITS].ns > 0 ? ", most in " : ": ");
        append_culprit(&text, kernel, (double)worst[i].ns / whole);
        kernels = json_with_item(kernels, json_integer((json_int_t)worst[i].kernel));
        if (kernel->layer_count > 0)
            layers = json_with_item(layers, json_of_text(kernel->layers[0]));
    }
    buffer_printf(&text, ". %s", by->advice);
    return with_finding(findings, finding_create(by->kind, &text, layers), share, kernels);
}

/* For what no kernel is to blame for. Frees `text`. */
static json_t *with_general(json_t *findings, const char *kind, buffer *text, double share)
{
    return with_finding(findings, finding_create(kind, text, json_array()), share, json_array());
}

/* The kernel whose mean would mislead a reader the most, or NULL if none would. */
static const nns_kernel_profile *most_interrupted(const nns_profile *profile)
{
    const nns_kernel_profile *worst = NULL;
    double most_ns = MISLEADING_SHARE * (double)profile->total_ns.mean;
    for (size_t i = 0; i < profile->kernel_count; i++) {
        const nns_time_stats *ns = &profile->kernels[i].time_ns;
        if (ns->mean > 2 * ns->median && (double)(ns->mean - ns->median) > most_ns) {
            worst = &profile->kernels[i];
            most_ns = (double)(ns->mean - ns->median);
        }
    }
    return worst;
}

/* An interruption lands in another kernel in each run, so the kernels' medians do not see it. */
static json_t *with_noise(json_t *findings, const typical_run *run)
{
    uint64_t mean = run->profile->total_ns.mean, medians = run->ns;
    const nns_kernel_profile *victim = most_interrupted(run->profile);
    bool is_noisy = (double)mean > NOISY_MEAN_OVER_MEDIAN * (double)medians;
    if (run->profile->runs < LEAST_RUNS_TO_JUDGE || mean <= medians || !(is_noisy || victim))
        return findings;
    buffer text = {0};
    buffer_printf(&text,
                  "Runs were interrupted: their mean is %s, but the kernels' medians add up to %s. "
                  "Other work is using the CPU. Distrust a mean whose spread is large",
                  figure_duration(mean).text, figure_duration(medians).text);
    if (victim) {
        buffer_puts(&text, ": ");
        append_name(&text, victim);
        buffer_printf(&text, " usually takes %s, not %s",
                      figure_duration(victim->time_ns.median).text,
                      figure_duration(victim->time_ns.mean).text);
    }
    buffer_puts(&text, ".");
    return with_general(findings, "noise", &text, 1 - (double)medians / (double)mean);
}

static json_t *with_requests(json_t *findings, const request_stats *requests)
{
    uint64_t queue = requests->ns[PHASE_QUEUE].mean, compute = requests->ns[PHASE_COMPUTE].mean;
    uint64_t codec = requests->ns[PHASE_DECODE].mean + requests->ns[PHASE_ENCODE].mean;
    double whole = (double)(queue + codec + compute);
    buffer text = {0};
    if (codec > compute) {
        buffer_printf(&text,
                      "A request takes %s to decode and encode, and only %s to compute. Binary "
                      "tensors cost far less than JSON.",
                      figure_duration(codec).text, figure_duration(compute).text);
        findings = with_general(findings, "codec", &text, (double)codec / whole);
    }
    if (queue > compute) {
        buffer_printf(&text,
                      "A request waits %s for a worker, and takes only %s to compute. Under load, "
                      "more threads or more replicas shorten that.",
                      figure_duration(queue).text, figure_duration(compute).text);
        findings = with_general(findings, "queue", &text, (double)queue / whole);
    }
    return findings;
}

json_t *profile_findings(const nns_profile *profile, const request_stats *requests)
{
    typical_run run = {.profile = profile};
    for (size_t i = 0; i < profile->kernel_count; i++)
        run.ns += profile->kernels[i].time_ns.median;
    json_t *findings = json_array();
    for (size_t i = 0; i < COUNT_OF(rules) && run.ns > 0; i++)
        findings = with_rule(findings, &run, &rules[i]);
    findings = with_noise(findings, &run);
    return requests ? with_requests(findings, requests) : findings;
}
