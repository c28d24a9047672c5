/* Reads the records in a journal's directory, oldest first, whether or not a node is writing it. It
 * takes no lock and changes nothing, so the last frames of a running node may not be durable yet.
 */
#ifndef SERVER_LEDGER_WALK_H
#define SERVER_LEDGER_WALK_H

#include "server/ledger/segment.h"

/* Unix milliseconds. A walk passes over what is far outside, but does not filter. */
struct period {
    u64 from, to;
};

#define ALL_TIME ((struct period){0, UINT64_MAX})

struct walk {
    struct record_reader records; /* what walk_next read, and the worker and job that apply */
    struct frame frame;           /* that it is in */
    u64 segment, frame_offset;    /* where that is */
    struct journal_identity identity;
    u64 first_segment; /* since which it has passed over nothing */
    u64 gaps;          /* places so far where records are damaged or missing */

    struct path directory;
    struct period period;
    struct segment_list segments;
    size_t next_segment;
    u64 written_at; /* no share of the open segment should be later */
    bool has_passed_over;
    struct segment_reader reader;
};

bool walk_open(struct walk *walk, struct path directory, struct period period,
               struct failure *failure);
/* RECORD_END after the last, and RECORD_UNREADABLE only with a failure to read a file. */
enum record_type walk_next(struct walk *walk, struct failure *failure);
void walk_close(struct walk *walk);

#endif
