/* Holds a pool's totals to their parts, and this journal's parts to its segments. */
#ifndef SERVER_AUDIT_TOTALS_H
#define SERVER_AUDIT_TOTALS_H

#include "server/audit/counts.h"
#include "server/audit/view.h"

/* Zeroed to begin with. */
struct totals {
    u64 cursor;
    struct counts stored, journalled; /* up to the cursor */
    bool has_one_source;              /* no other journal has added to them */
    u64 since;                        /* the sequence after which they have parts, or UINT64_MAX */
    struct buffer parts;              /* of struct part */
    size_t latest;                    /* the part of the last share */
};

bool totals_read(struct totals *totals, struct view *view);
void totals_add_share(struct totals *totals, u64 segment, u64 sequence,
                      const struct record_reader *records);

/* How much of a journal an audit has seen. */
struct reach {
    u64 first_segment; /* it saw all from this one on; earlier ones are past retention */
    bool is_whole;     /* from its very first frame, with no gap */
};

/* Returns the part of the totals that is from other journals, or from segments that are gone. */
struct counts totals_check(const struct totals *totals, struct reach reach, struct view *view);
void totals_free(struct totals *totals);

#endif
