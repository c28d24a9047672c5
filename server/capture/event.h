/* What a capture holds: all that decided the verdicts of a run. docs/storage.md gives the format.
 */
#ifndef SERVER_CAPTURE_EVENT_H
#define SERVER_CAPTURE_EVENT_H

#include "proto/fields.h"

#define CAPTURE_MAGIC "ASSAYCAP"

/* Captures store these numbers: add at the end only. */
enum event_type {
    EVENT_PORT =
        1, /* bytes: pool, algorithm; numbers: short targets, NiceHash. In the config's order. */
    EVENT_BLOCK,   /* bytes: the block; numbers: pool */
    EVENT_OPEN,    /* bytes: extranonce; numbers: port, session id */
    EVENT_JOB,     /* bytes: extranonce; numbers: as below */
    EVENT_LINE,    /* bytes: the line; numbers: its offset */
    EVENT_VERDICT, /* numbers: the line's number on its connection, the verdict */
    EVENT_CLOSE,
    EVENT_END, /* the server stopped in order, and the capture is whole */
};

enum { JOB_BLOCK_ID, JOB_WHOLE, JOB_FRACTION, JOB_CLEAN, JOB_READ, JOB_ARRIVED, EVENT_NUMBERS };

struct event {
    enum event_type type;
    u64 connection; /* they count from 0 */
    u64 unix_milliseconds;
    struct span bytes[2];
    u64 numbers[EVENT_NUMBERS];
};

void event_write(struct buffer *out, const struct event *event);
/* False if what comes next is not an event. Spans point into the input. */
bool event_read(struct fields *fields, struct event *event);

#endif
