#include "kernels/kernels.h"

#include "kernels/simd/fill.h"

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
