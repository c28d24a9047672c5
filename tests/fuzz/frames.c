#include "tests/fuzz/frames.h"

static size_t before_frame(struct span bytes)
{
    const char *frame = memmem(bytes.data, bytes.size, "FRAM", 4);
    return frame ? (size_t)(frame - (const char *)bytes.data) : bytes.size;
}

bool next_payload(struct span *rest, struct span *payload)
{
    struct fields fields = {*rest, false};
    take_bytes(&fields, before_frame(fields.rest) + FRAME_HEADER_BYTES);
    *payload = take_bytes(&fields, before_frame(fields.rest));
    *rest = fields.rest;
    return !fields.broken;
}

struct buffer framed_again(const char *magic, struct span input)
{
    const struct journal_identity identity = {.id = 0x5eed, .node = 1};
    struct buffer file = {0};
    segment_header(buffer_extend(&file, SEGMENT_HEADER_BYTES), magic, identity);
    for (struct frame frame = {0}; next_payload(&input, &frame.payload);) {
        frame.previous = frame.sequence;
        frame.sequence = file.size;
        frame_append(&file, identity.id, &frame);
    }
    return file;
}
