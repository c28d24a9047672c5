/* Reads a journal's durable frames in order, across segments, while it is being written, and
 * deletes the segments that are no longer needed. One thread uses a follower. */
#ifndef SERVER_LEDGER_FOLLOWER_H
#define SERVER_LEDGER_FOLLOWER_H

#include "server/config/config.h"
#include "server/ledger/journal.h"

/* Start with `journal` set and all else zero. */
struct follower {
    struct journal *journal;
    u64 sequence;       /* of the last frame read */
    u64 segment;        /* that `reader` has open, or 0 */
    u64 oldest_segment; /* that there was when it opened that one */
    struct segment_reader reader;
};

/* The next frame read is the first one after `sequence`. */
void follower_seek(struct follower *follower, u64 sequence);
/* `gap` is set if frames just before this one are missing or damaged. */
enum frame_result follower_next(struct follower *follower, struct frame *frame, bool *gap,
                                struct failure *failure);
void follower_close(struct follower *follower);

/* The bytes from `offset` in the segment numbered `segment` to the journal's durable end. */
u64 journal_bytes_after(struct journal *journal, u64 segment, u64 offset);

/* Deletes segments past `retention` that hold nothing after the sequence `recorded`. */
bool prune_segments(const char *directory, u64 recorded, struct retention retention,
                    struct failure *failure);

#endif
