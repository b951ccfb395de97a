#include "kernels/kernels.h"

#include "kernels/blas.h"
#include "kernels/simd/fill.h"

void nns_kernels_init(nns_kernels *kernels, nns_isa isa)
{
    *kernels = (nns_kernels){.isa = isa};
    nns_blas_fill(kernels);
    nns_fill_generic(kernels);
#ifdef __x86_64__
    if (isa == NNS_ISA_AVX2)
        nns_fill_avx2(kernels);
#endif
}

bool nns_chain_supports(nns_function function)
{
    switch (function) {
#define CASE(name, expression) case name:
        NNS_CHAIN_FUNCTIONS(CASE)
#undef CASE
        return true;
    default:
        return false;
    }
}
