/* Findings from made-up profiles, so that no test depends on a real time. */
#include "report/findings.h"
#include "support/unit.h"

enum {
    KERNELS = 20,
    KERNEL_NS = 100000,
};

static const char *const layers[] = {"plain", "odd"};
static struct {
    nns_kernel_profile items[KERNELS];
} storage;
static nns_kernel_profile *const kernels = storage.items;
static nns_profile profile;
static request_stats requests;

/* A run in which nothing stands out. Returns the last `odd` kernels, for the test to spoil. */
static nns_kernel_profile *start(size_t odd)
{
    for (size_t i = 0; i < KERNELS; i++)
        kernels[i] = (nns_kernel_profile){.name = "conv",
                                          .implementation = "fast",
                                          .layers = &layers[i >= KERNELS - odd],
                                          .layer_count = 1,
                                          .time_ns = {.median = KERNEL_NS, .mean = KERNEL_NS},
                                          .macs = 1,
                                          .flops = 2,
                                          .peak_fraction = 0.9,
                                          .threads = 2};
    profile = (nns_profile){.runs = 20, .threads = 2, .kernels = kernels, .kernel_count = KERNELS};
    requests = (request_stats){.ns[PHASE_COMPUTE].mean = KERNEL_NS};
    return &kernels[KERNELS - odd];
}

/* `expected` has each finding's kind, share and first layer. */
static void assert_findings(const char *expected)
{
    for (size_t i = 0; i < KERNELS; i++)
        profile.total_ns.mean += kernels[i].time_ns.mean;
    profile.total_ns.median = profile.total_ns.mean;
    json_t *findings = profile_findings(&profile, &requests);
    ck_assert(findings);
    buffer found = {0};
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const json_t *layer = json_array_get(json_object_get(finding, "layers"), 0);
        buffer_printf(&found, "%s %.2f %s;", json_string_value(json_object_get(finding, "kind")),
                      json_real_value(json_object_get(finding, "share")),
                      layer ? json_string_value(layer) : "-");
    }
    ck_assert_str_eq(buffer_text(&found), expected);
    buffer_free(&found);
    json_decref(findings);
}

static void make_reference(nns_kernel_profile *kernel)
{
    kernel->implementation = "reference";
    kernel->peak_fraction = 0.01;
}

static void make_memory_bound(nns_kernel_profile *kernel)
{
    kernel->memory_bound = true;
}

static void make_inefficient(nns_kernel_profile *kernel)
{
    kernel->peak_fraction = 0.1;
}

static void make_copy(nns_kernel_profile *kernel)
{
    kernel->macs = 0;
    kernel->flops = 0;
}

static void make_executor(nns_kernel_profile *kernel)
{
    make_copy(kernel);
    kernel->implementation = "executor";
}

static void make_waiting(nns_kernel_profile *kernel)
{
    kernel->wait_ns = KERNEL_NS / 2;
}

static void make_serial(nns_kernel_profile *kernel)
{
    kernel->threads = 1;
    kernel->peak_fraction = 0.2; /* of two threads' limit, so it is not inefficient too */
}

/* With one kernel fewer, each stays under its threshold. */
static const struct {
    void (*spoil)(nns_kernel_profile *kernel);
    size_t count;
    const char *expected;
} faults[] = {
    {make_reference, 1, "reference 0.05 odd;"},     {make_memory_bound, 7, "memory 0.35 odd;"},
    {make_inefficient, 3, "inefficient 0.15 odd;"}, {make_copy, 3, "copies 0.15 odd;"},
    {make_executor, 2, "control 0.10 odd;"},        {make_waiting, 4, "waiting 0.10 odd;"},
    {make_serial, 10, "serial 0.50 odd;"},
};

START_TEST(each_fault_is_found_from_its_threshold_on)
{
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        for (size_t count = faults[i].count - 1; count <= faults[i].count; count++) {
            nns_kernel_profile *odd = start(count);
            for (size_t k = 0; k < count; k++)
                faults[i].spoil(&odd[k]);
            assert_findings(count == faults[i].count ? faults[i].expected : "");
        }
    }
}

START_TEST(a_kernel_that_is_slow_in_every_run_is_hot)
{
    uint64_t ns = 19 * (uint64_t)KERNEL_NS;
    start(1)->time_ns = (nns_time_stats){.median = ns, .mean = ns};
    assert_findings("hot 0.50 odd;");
}

START_TEST(an_interrupted_kernel_is_blamed_for_nothing)
{
    /* The first fault is one that a single kernel is enough for. */
    for (size_t i = 1; i < COUNT_OF(faults); i++) {
        nns_kernel_profile *kernel = start(1);
        faults[i].spoil(kernel);
        kernel->time_ns.mean *= 21;
        kernel->wait_ns *= 21;
        assert_findings("noise 0.50 -;");
    }
}

START_TEST(one_misleading_mean_is_told_of_in_a_run_that_is_otherwise_steady)
{
    start(1)->time_ns.mean = 2 * (uint64_t)KERNEL_NS;
    assert_findings("");
    start(1)->time_ns.mean = 3 * (uint64_t)KERNEL_NS;
    assert_findings("noise 0.09 -;");
}

START_TEST(depthwise_convolutions_are_not_expected_to_reach_the_rate_of_products)
{
    start(0);
    for (size_t i = 0; i < KERNELS; i++) {
        make_inefficient(&kernels[i]);
        kernels[i].name = i < 4 ? "conv" : "integer_depthwise_conv";
    }
    assert_findings("inefficient 0.20 plain;");
}

START_TEST(a_kernel_that_is_kept_waiting_is_not_inefficient)
{
    nns_kernel_profile *odd = start(4);
    for (size_t i = 0; i < 4; i++) {
        make_waiting(&odd[i]);
        odd[i].peak_fraction = 0.15;
    }
    assert_findings("waiting 0.10 odd;");
}

START_TEST(live_requests_may_spend_their_time_elsewhere)
{
    start(0);
    requests.ns[PHASE_DECODE].mean = requests.ns[PHASE_ENCODE].mean = KERNEL_NS;
    requests.ns[PHASE_QUEUE].mean = 7 * (uint64_t)KERNEL_NS;
    assert_findings("queue 0.70 -;codec 0.20 -;");
}

START_TEST(only_the_five_costliest_are_told)
{
    static const size_t counts[] = {1, 7, 4, 3, 5};
    nns_kernel_profile *kernel = start(KERNELS);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        for (size_t k = 0; k < counts[i]; k++)
            faults[i].spoil(kernel++);
    for (size_t k = 0; k < KERNELS; k++)
        make_waiting(&kernels[k]);
    assert_findings(
        "waiting 0.50 odd;memory 0.35 odd;control 0.25 odd;inefficient 0.20 odd;copies 0.15 odd;");
}

Suite *test_suite(void)
{
    const TTest *tests[] = {
        each_fault_is_found_from_its_threshold_on,
        a_kernel_that_is_slow_in_every_run_is_hot,
        an_interrupted_kernel_is_blamed_for_nothing,
        one_misleading_mean_is_told_of_in_a_run_that_is_otherwise_steady,
        depthwise_convolutions_are_not_expected_to_reach_the_rate_of_products,
        a_kernel_that_is_kept_waiting_is_not_inefficient,
        live_requests_may_spend_their_time_elsewhere,
        only_the_five_costliest_are_told,
        NULL,
    };
    return suite_of("findings", tests);
}
