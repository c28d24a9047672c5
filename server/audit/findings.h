/* The differences that an audit finds. Each is a line on standard output, up to a limit. */
#ifndef SERVER_AUDIT_FINDINGS_H
#define SERVER_AUDIT_FINDINGS_H

#include <stdint.h>

struct findings {
    uint64_t count, limit;
};

void findings_add(struct findings *findings, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
