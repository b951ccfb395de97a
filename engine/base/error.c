#include <nnservd.h>

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

nns_status nns_fail(nns_error *err, nns_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    err->status = status;
    err->refused_bytes = 0;
    return status;
}

nns_status nns_fail_within(nns_error *err, const char *format, ...)
{
    /* Short, so that a long name from a file cannot push the cause out of the message. */
    char context[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);

    char cause[sizeof err->message];
    memcpy(cause, err->message, sizeof cause);
    size_t refused_bytes = err->refused_bytes;
    nns_fail(err, err->status, "%s: %s", context, cause);
    err->refused_bytes = refused_bytes;
    return err->status;
}
