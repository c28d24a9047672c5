#include "server/ledger/walk.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

/* A share is written when it is judged, so it can follow ones that arrived this much later. */
#define DISORDER_MILLISECONDS 600000

bool walk_open(struct walk *walk, struct path directory, struct period period,
               struct failure *failure)
{
    *walk = (struct walk){.directory = directory, .period = period, .reader.file = -1};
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
    walk->frame.sequence = 0;
}

static bool open_segment(struct walk *walk, u64 number, struct failure *failure)
{
    struct path path = segment_path(walk->directory.text, number);
    struct stat status;
    bool is_pruned = stat(path.text, &status) != 0;
    if (is_pruned && errno != ENOENT)
        return file_failure(failure, "open", path.text);
    if (is_pruned || (u64)status.st_mtime * 1000 + DISORDER_MILLISECONDS < walk->period.from) {
        pass_over_segment(walk);
        return true;
    }
    return segment_read_identity(path.text, JOURNAL_MAGIC, &walk->identity, failure) &&
           segment_reader_open(&walk->reader, path, walk->identity.id, failure);
}

static enum frame_result next_frame(struct walk *walk, struct failure *failure)
{
    for (;;) {
        u64 last = walk->frame.sequence;
        enum frame_result result =
            walk->reader.file < 0 ? FRAME_NONE : segment_next(&walk->reader, &walk->frame, failure);
        if (result == FRAME_READ) {
            walk->gaps += last && walk->frame.previous > last;
            walk->records = (struct record_reader){.fields.rest = walk->frame.payload};
        }
        if (result != FRAME_NONE || walk->next_segment == walk->segments.count)
            return result;
        segment_reader_close(&walk->reader);
        if (!open_segment(walk, walk->segments.numbers[walk->next_segment++], failure))
            return FRAME_FAILED;
    }
}

enum record_type walk_next(struct walk *walk, struct failure *failure)
{
    for (;;) {
        enum record_type type = record_next(&walk->records);
        u64 time = walk->records.share.unix_milliseconds;
        if (type == RECORD_SHARE && time > walk->period.to &&
            time - walk->period.to > DISORDER_MILLISECONDS)
            pass_over_segment(walk);
        else if (type != RECORD_END && type != RECORD_UNREADABLE)
            return type;
        walk->gaps += type == RECORD_UNREADABLE;
        enum frame_result result = next_frame(walk, failure);
        if (result != FRAME_READ)
            return result == FRAME_NONE ? RECORD_END : RECORD_UNREADABLE;
    }
}
