#include "api/admission.h"

void admit_to_queue(const call *self, uint64_t declared_size)
{
    (void)self;
    (void)declared_size;
}
