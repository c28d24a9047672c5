#include "server/capture/event.h"

static const struct {
    u8 spans, numbers;
} shapes[] = {
    [EVENT_PORT] = {2, 2},  [EVENT_BLOCK] = {1, 1},
    [EVENT_OPEN] = {1, 2},  [EVENT_JOB] = {1, EVENT_NUMBERS},
    [EVENT_LINE] = {1, 1},  [EVENT_VERDICT] = {0, 2},
    [EVENT_CLOSE] = {0, 0}, [EVENT_END] = {0, 0},
};

void event_write(struct buffer *out, const struct event *event)
{
    buffer_add_varint(out, event->type);
    buffer_add_varint(out, event->connection);
    buffer_add_varint(out, event->unix_milliseconds);
    for (size_t i = 0; i < shapes[event->type].spans; i++)
        put_span(out, event->bytes[i]);
    for (size_t i = 0; i < shapes[event->type].numbers; i++)
        buffer_add_varint(out, event->numbers[i]);
}

bool event_read(struct fields *fields, struct event *event)
{
    u64 type = take_number(fields);
    if (type < EVENT_PORT || type > EVENT_END)
        return false;
    *event = (struct event){.type = (enum event_type)type, .connection = take_number(fields)};
    event->unix_milliseconds = take_number(fields);
    for (size_t i = 0; i < shapes[type].spans; i++)
        event->bytes[i] = take_span(fields);
    for (size_t i = 0; i < shapes[type].numbers; i++)
        event->numbers[i] = take_number(fields);
    return !fields->broken;
}
