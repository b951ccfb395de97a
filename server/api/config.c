/* Triton's model configuration extension. */
#include "api/call.h"

void handle_model_config(const call *self)
{
    call_fail(self, HTTP_NOT_FOUND, "there is no route %.200s", self->request->path);
}
