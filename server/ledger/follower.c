#include "server/ledger/follower.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

void follower_close(struct follower *follower)
{
    if (follower->segment)
        segment_reader_close(&follower->reader);
    follower->segment = 0;
}

void follower_seek(struct follower *follower, u64 sequence)
{
    if (sequence != follower->sequence)
        follower_close(follower);
    follower->sequence = sequence;
}

/* Of the segments after the open one, opens the one where the next frame should be. */
static bool open_next(struct follower *follower, struct failure *failure)
{
    const struct journal_facts *facts = journal_facts(follower->journal);
    struct segment_list list;
    if (!segment_list(facts->directory.text, &list, failure))
        return false;
    u64 chosen = 0;
    for (size_t i = 0; i < list.count; i++)
        if (list.numbers[i] > follower->segment &&
            (!chosen || list.numbers[i] <= follower->sequence + 1))
            chosen = list.numbers[i];
    follower->oldest_segment = list.numbers[0];
    free(list.numbers);
    follower_close(follower);
    if (!chosen)
        return FAIL(failure, "the newest segment is missing from %s", facts->directory.text);
    if (!segment_reader_open(&follower->reader, segment_path(facts->directory.text, chosen),
                             facts->identity.id, failure))
        return false;
    follower->segment = chosen;
    return true;
}

enum frame_result follower_next(struct follower *follower, struct frame *frame, bool *gap,
                                struct failure *failure)
{
    struct journal_end end = journal_end(follower->journal);
    if (follower->sequence >= end.sequence)
        return FRAME_NONE;
    if (!follower->segment && !open_next(follower, failure))
        return FRAME_FAILED;
    while (follower->segment <= end.segment) {
        struct segment_reader *reader = &follower->reader;
        bool is_newest = follower->segment == end.segment;
        reader->size = is_newest ? end.size : (u64)lseek(reader->file, 0, SEEK_END);
        enum frame_result result = segment_next(reader, frame, failure);
        if (result == FRAME_READ && frame->sequence > follower->sequence) {
            *gap = frame->previous > follower->sequence;
            follower->sequence = frame->sequence;
            return FRAME_READ;
        }
        if (result == FRAME_FAILED || (result == FRAME_NONE && is_newest))
            return result;
        if (result == FRAME_NONE && !open_next(follower, failure))
            return FRAME_FAILED;
    }
    return FRAME_NONE;
}

u64 journal_bytes_after(struct journal *journal, u64 segment, u64 offset)
{
    const char *directory = journal_facts(journal)->directory.text;
    struct journal_end end = journal_end(journal);
    struct segment_list list = {0};
    if (segment != end.segment)
        segment_list(directory, &list, &(struct failure){""});
    u64 total = end.size;
    for (size_t i = 0; i < list.count; i++) {
        struct stat status;
        if (list.numbers[i] >= segment && list.numbers[i] < end.segment &&
            stat(segment_path(directory, list.numbers[i]).text, &status) == 0)
            total += (u64)status.st_size - SEGMENT_HEADER_BYTES;
    }
    free(list.numbers);
    return total > offset ? total - offset : 0;
}

bool prune_segments(const char *directory, u64 recorded, struct retention retention,
                    struct failure *failure)
{
    struct segment_list list;
    if (!segment_list(directory, &list, failure))
        return false;
    /* Newest first, to find the oldest that must stay. All before it go, so no hole is left. */
    size_t keep_from = list.count;
    for (u64 total = 0; keep_from > 0; keep_from--) {
        struct stat status;
        if (stat(segment_path(directory, list.numbers[keep_from - 1]).text, &status) != 0)
            continue;
        total += (u64)status.st_size;
        bool in_redis = keep_from < list.count && list.numbers[keep_from] - 1 <= recorded;
        if (in_redis && (total > retention.max_size ||
                         difftime(time(NULL), status.st_mtime) > retention.seconds))
            break;
    }
    bool pruned = true;
    for (size_t i = 0; i < keep_from && pruned; i++) {
        struct path path = segment_path(directory, list.numbers[i]);
        pruned = unlink(path.text) == 0 || file_failure(failure, "delete", path.text);
    }
    free(list.numbers);
    return pruned;
}
