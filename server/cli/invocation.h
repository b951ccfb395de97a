/* Reads a command's arguments, then its settings from the other sources. */
#ifndef SERVER_CLI_INVOCATION_H
#define SERVER_CLI_INVOCATION_H

#include "cli/command.h"

/*
 * `arguments` follow the command's name, end with NULL, and must outlive `self`. Returns an exit
 * status. Release `self` with invocation_free, also after a failure.
 */
int invocation_read(invocation *self, const command *chosen, char **arguments, nns_error *err);
void invocation_free(invocation *self, const command *chosen);

#endif
