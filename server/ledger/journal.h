/* Appends batches of records to the journal on a thread of its own, and syncs them in groups.
 * Threads: append and the accessors may be called from any thread. */
#ifndef SERVER_LEDGER_JOURNAL_H
#define SERVER_LEDGER_JOURNAL_H

#include "server/base/mailbox.h"
#include "server/ledger/segment.h"

struct journal;

/* From journal_append until it arrives at `reply_to`, a batch belongs to the journal. */
struct journal_batch {
    struct link link;
    struct buffer payload;
    struct mailbox *reply_to;
    bool ends_frame;
    /* If not, it is voided before any later batch is written, and its shares are recorded as `busy`
     * once the disk works. */
    bool durable;
};

/* What does not change while the journal is open. */
struct journal_facts {
    struct path directory;
    struct journal_identity identity;
    u64 first_sequence; /* of this run; above all earlier ones */
};

/* The end of what is durable. */
struct journal_end {
    u64 segment, size, sequence;
};

/* Cuts off a torn tail. The caller must have the directory to itself. */
struct journal *journal_open(const char *directory, u32 node, u64 segment_size,
                             struct failure *failure);
/* Every batch must have come back. */
void journal_close(struct journal *journal);

void journal_append(struct journal *journal, struct journal_batch *batch);

const struct journal_facts *journal_facts(const struct journal *journal);
struct journal_end journal_end(struct journal *journal);

#endif
