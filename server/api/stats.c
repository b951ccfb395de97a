/* Triton's statistics extension. */
#include "api/call.h"

void handle_model_stats(const call *self)
{
    call_fail(self, HTTP_NOT_FOUND, "there is no route %.200s", self->request->path);
}

void handle_all_stats(const call *self)
{
    call_fail(self, HTTP_NOT_FOUND, "there is no route %.200s", self->request->path);
}
