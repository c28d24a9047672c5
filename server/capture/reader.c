#include "server/capture/reader.h"

bool capture_reader_open(struct capture_reader *reader, const char *path, struct failure *failure)
{
    struct journal_identity identity;
    *reader = (struct capture_reader){0};
    return segment_read_identity(path, CAPTURE_MAGIC, &identity, failure) &&
           segment_reader_open(&reader->frames, path_of(path), identity.id, failure);
}

static bool next_frame(struct capture_reader *reader)
{
    struct frame frame;
    u64 expected = reader->frames.offset;
    if (segment_next(&reader->frames, &frame, &(struct failure){0}) != FRAME_READ ||
        frame.sequence != expected)
        return false;
    reader->fields = (struct fields){frame.payload, false};
    return true;
}

bool capture_next(struct capture_reader *reader, struct event *event)
{
    if (reader->ended)
        return false;
    bool read =
        (reader->fields.rest.size || next_frame(reader)) && event_read(&reader->fields, event);
    reader->whole = read && event->type == EVENT_END;
    reader->ended = !read || reader->whole;
    return !reader->ended;
}

void capture_reader_close(struct capture_reader *reader)
{
    segment_reader_close(&reader->frames);
}
