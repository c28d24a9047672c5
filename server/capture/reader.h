/* Reads the events of a capture in order, up to its end or to where it is cut off. */
#ifndef SERVER_CAPTURE_READER_H
#define SERVER_CAPTURE_READER_H

#include "server/capture/event.h"
#include "server/ledger/segment.h"

struct capture_reader {
    struct segment_reader frames;
    struct fields fields;
    bool ended;
    bool whole; /* once it has ended: the capture was not cut off or damaged */
};

bool capture_reader_open(struct capture_reader *reader, const char *path, struct failure *failure);
/* False at the end. `event` borrows from the reader until the next call. */
bool capture_next(struct capture_reader *reader, struct event *event);
void capture_reader_close(struct capture_reader *reader);

#endif
