/* Allocation for proto/ and server/. All that they hold is bounded and all that was acknowledged is
 * in the journal, so when memory runs out the process just ends. */
#ifndef PROTO_MEMORY_H
#define PROTO_MEMORY_H

#include <stdio.h>
#include <stdlib.h>

static inline void *must_have(void *allocation)
{
    if (!allocation) {
        fputs("assay: out of memory\n", stderr);
        abort();
    }
    return allocation;
}

#define NEW_ARRAY(type, count) ((type *)must_have(calloc(count, sizeof(type))))
#define NEW(type) NEW_ARRAY(type, 1)

#endif
