#include "server/ledger/walk.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A share is written when it is judged, so it can follow ones that arrived this much later. */
#define DISORDER_MILLISECONDS 600000

bool walk_open(struct walk *walk, struct path directory, struct period period,
               struct failure *failure)
{
    *walk = (struct walk){
        .directory = directory, .period = period, .reader.file = -1, .has_passed_over = true};
    return segment_list(directory.text, &walk->segments, failure);
}

void walk_close(struct walk *walk)
{
    segment_reader_close(&walk->reader);
    free(walk->segments.numbers);
}

static void pass_over_segment(struct walk *walk)
{
    segment_reader_close(&walk->reader);
    walk->records = (struct record_reader){0};
    walk->has_passed_over = true;
}

static bool open_segment(struct walk *walk, u64 number, struct failure *failure)
{
    struct path path = segment_path(walk->directory.text, number);
    struct stat status;
    bool opened = (stat(path.text, &status) == 0 || file_failure(failure, "open", path.text)) &&
                  segment_read_identity(path.text, JOURNAL_MAGIC, &walk->identity, failure) &&
                  segment_reader_open(&walk->reader, path, walk->identity.id, failure);
    if (!opened && (access(path.text, F_OK) == 0 || errno != ENOENT))
        return false;
    walk->written_at = opened ? (u64)status.st_mtime * 1000 + DISORDER_MILLISECONDS : 0;
    if (!opened || walk->written_at < walk->period.from) { /* pruned just now, or too old */
        pass_over_segment(walk);
        return true;
    }
    if (walk->has_passed_over) {
        walk->first_segment = number;
        walk->frame.sequence = number - 1;
    }
    walk->has_passed_over = false;
    walk->segment = number;
    walk->frame_offset = SEGMENT_HEADER_BYTES;
    /* So that a loss at the end of the segment before shows even if this one is empty. */
    walk->gaps += walk->frame.sequence < number - 1;
    walk->frame.sequence = number - 1;
    return true;
}

static enum frame_result next_frame(struct walk *walk, struct failure *failure)
{
    for (;;) {
        u64 last = walk->frame.sequence;
        enum frame_result result =
            walk->reader.file < 0 ? FRAME_NONE : segment_next(&walk->reader, &walk->frame, failure);
        if (result == FRAME_READ) {
            walk->gaps += walk->frame.previous != last;
            walk->frame_offset =
                walk->reader.offset - FRAME_HEADER_BYTES - walk->frame.payload.size;
            walk->records = (struct record_reader){.fields.rest = walk->frame.payload};
        }
        if (result != FRAME_NONE || walk->next_segment == walk->segments.count)
            return result;
        segment_reader_close(&walk->reader);
        if (!open_segment(walk, walk->segments.numbers[walk->next_segment++], failure))
            return FRAME_FAILED;
    }
}

/* A share from after its segment was last written had a clock that has since been set back. */
static bool rest_is_too_late(const struct walk *walk)
{
    u64 time = walk->records.share.unix_milliseconds;
    return time > walk->period.to && time - walk->period.to > DISORDER_MILLISECONDS &&
           time <= walk->written_at;
}

enum record_type walk_next(struct walk *walk, struct failure *failure)
{
    for (;;) {
        enum record_type type = record_next(&walk->records);
        if (type == RECORD_SHARE && rest_is_too_late(walk))
            pass_over_segment(walk);
        else if (type != RECORD_END && type != RECORD_UNREADABLE)
            return type;
        walk->gaps += type == RECORD_UNREADABLE;
        enum frame_result result = next_frame(walk, failure);
        if (result != FRAME_READ)
            return result == FRAME_NONE ? RECORD_END : RECORD_UNREADABLE;
    }
}
