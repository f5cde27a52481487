#include "error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[ISORAND_ERROR_BYTES];

void isorand_set_error(const char *format, ...)
{
    char next[sizeof message] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(next, sizeof next, format, arguments);
    va_end(arguments);
    memcpy(message, next, sizeof message);
}

const char *isorand_last_error(void)
{
    return message;
}
