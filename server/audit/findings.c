#include "server/audit/findings.h"

#include "server/base/printable.h"

#include <stdio.h>

void findings_add(struct findings *findings, const char *format, ...)
{
    if (findings->count++ >= findings->limit)
        return;
    struct buffer text = {0}, shown = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    printable_add(&shown, text.data);
    printf("difference: %s\n", shown.data);
    buffer_free(&text);
    buffer_free(&shown);
}
