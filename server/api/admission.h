/* Refuses a request for which a model's queue has no room, before its body is read. */
#ifndef SERVER_API_ADMISSION_H
#define SERVER_API_ADMISSION_H

#include "api/call.h"

/* Sets the request's refusal, or nothing; it never replies. `declared_size` is 0 if not known. */
void admit_to_queue(const call *self, uint64_t declared_size);

#endif
