/* Our product, on weights packed beforehand, beside OpenBLAS's: one thread, in alternating rounds.
 */
#include "kernels/cases.h"

#include "kernels/product.h"
#include "nets/runner.h"

#include <cblas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define ROUNDS 21
#define ROUND_NS 10000000

typedef struct problem {
    int m, n, k;
} problem;

typedef struct race {
    problem size;
    const float *a, *b, *b_transposed;
    nns_product product;
    float *packed, *c;
    nns_worker *worker;
} race;

typedef void contender(const race *r);

static void ours(const race *r)
{
    nns_run_product(&r->product, (void *[]){(void *)r->a, r->packed, r->c}, r->worker);
}

static void blas(const race *r)
{
    problem p = r->size;
    if (p.m == 1)
        cblas_sgemv(CblasRowMajor, CblasTrans, p.k, p.n, 1, r->b, p.n, r->a, 1, 0, r->c, 1);
    else
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, p.m, p.n, p.k, 1, r->a, p.k, r->b,
                    p.n, 0, r->c, p.n);
}

/* A server could store its weights either way, so OpenBLAS gets the better of the two. */
static void blas_transposed(const race *r)
{
    problem p = r->size;
    if (p.m == 1)
        cblas_sgemv(CblasRowMajor, CblasNoTrans, p.n, p.k, 1, r->b_transposed, p.k, r->a, 1, 0,
                    r->c, 1);
    else
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, p.m, p.n, p.k, 1, r->a, p.k,
                    r->b_transposed, p.k, 0, r->c, p.n);
}

static void check_product(const race *r, contender *run)
{
    problem p = r->size;
    for (int i = 0; i < p.m * p.n; i++)
        r->c[i] = NAN;
    run(r);
    for (int i = 0; i < p.m * p.n; i += 7) {
        double sum = 0;
        for (int k = 0; k < p.k; k++)
            sum += (double)r->a[i / p.n * p.k + k] * r->b[k * p.n + i % p.n];
        if (!(fabs(r->c[i] - sum) < 1e-3)) {
            fprintf(stderr, "element %d of the product is %g, not %g\n", i, r->c[i], sum);
            exit(EXIT_FAILURE);
        }
    }
}

static double round_gflops(const race *r, contender *run)
{
    double operations = 2.0 * r->size.m * r->size.n * r->size.k;
    int64_t batch = 1 + (int64_t)(1e6 / operations), calls = 0;
    run(r);
    uint64_t start = nns_now_ns(), ns = 0;
    for (; ns < ROUND_NS; ns = nns_now_ns() - start)
        for (int64_t i = 0; i < batch; i++, calls++)
            run(r);
    return operations * (double)calls / (double)ns;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void run_race(void *context, nns_worker *worker)
{
    static contender *const contenders[] = {ours, blas, blas_transposed};
    race *r = context;
    r->worker = worker;
    double rates[3][ROUNDS], medians[3];
    for (int i = 0; i < 3; i++)
        check_product(r, contenders[i]);
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < 3; i++)
            rates[i][round] = round_gflops(r, contenders[i]);
    for (int i = 0; i < 3; i++) {
        qsort(rates[i], ROUNDS, sizeof(double), by_value);
        medians[i] = rates[i][ROUNDS / 2];
    }
    double peer = fmax(medians[1], medians[2]);
    printf("%4d x %4d x %4d  %8.1f  %8.1f  %5.2fx\n", r->size.m, r->size.n, r->size.k, medians[0],
           peer, medians[0] / peer);
}

static void compare(nns_engine *engine, problem p)
{
    sketch s;
    sketch_begin(&s, 1);
    const nns_kernels *kernels = &engine->kernels;
    race r = {
        .size = p,
        .a = weights(&s, SHAPE(p.m, p.k), 1)->tensor.data,
        .b = weights(&s, SHAPE(p.k, p.n), 1)->tensor.data,
        .packed = weights(&s, SHAPE(nns_packed_floats(kernels, p.k, p.n)), 1)->tensor.data,
        .c = weights(&s, SHAPE(p.m, p.n), 1)->tensor.data,
        .product = {kernels, p.m, p.k, p.n, .groups = 1, .a_stride = p.k,
                    .epilogue.row_strides = {p.n}},
    };
    float *transposed = weights(&s, SHAPE(p.n, p.k), 1)->tensor.data;
    kernels->transpose(&(nns_rows){p.n, p.k, r.b, p.n, transposed, p.k});
    r.b_transposed = transposed;
    nns_pack_matrix(kernels, &(nns_pack_source){r.b, 1, 0, p.k, p.n, p.n, 1, NULL}, r.packed);
    nns_product_tile(&r.product);
    nns_engine_call(engine, run_race, &r);
    sketch_free(&s);
}

void compare_with_openblas(void)
{
    static const problem problems[] = {{128, 384, 384},   {128, 384, 1536}, {49, 2048, 512},
                                       {3136, 64, 64},    {1, 1000, 2048},  {8, 16, 16},
                                       {1024, 1024, 1024}};
    nns_engine *engine = start_engine(NNS_ISA_BEST, 1, false);
    printf("%s beside OpenBLAS (%s kernels): median GFLOP/s of %d rounds\n",
           engine->kernels.gemm_name, openblas_get_corename(), ROUNDS);
    printf("   M x    N x    K      ours  OpenBLAS  ratio\n");
    for (size_t i = 0; i < NNS_COUNT(problems); i++)
        compare(engine, problems[i]);
    nns_engine_destroy(engine);
}
