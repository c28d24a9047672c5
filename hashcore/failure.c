#include "hashcore/failure.h"

#include <stdarg.h>
#include <stdio.h>

void failure_set(struct failure *failure, const char *format, ...)
{
    struct failure formatted; /* an argument may be the old text */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(formatted.text, sizeof formatted.text, format, arguments);
    va_end(arguments);
    *failure = formatted;
}

void failure_make_plain(struct failure *failure)
{
    for (char *at = failure->text; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
}
