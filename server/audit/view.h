/* Reads one pool's keys from a Redis that nodes may be writing to. The reads of a batch are one
 * transaction with the journal's cursor, so each key is known as of one frame, though other batches
 * see later ones. */
#ifndef SERVER_AUDIT_VIEW_H
#define SERVER_AUDIT_VIEW_H

#include "server/audit/findings.h"
#include "server/ledger/segment.h"
#include "server/stats/store.h"

struct view {
    struct store *store;
    struct journal_identity journal;
    const char *pool;
    struct findings *findings;
    struct failure *failure;
    u64 cursor; /* as of the last batch */
};

/* Ask with store_ask between these two. The replies are in order, or NULL with a failure. */
void view_begin(struct view *view);
json_t *view_end(struct view *view);

/* An object with a member for each key that is assay:{POOL}: and then matches `pattern`. The names
 * are without that start. */
json_t *view_scan(struct view *view, const char *pattern);

/* A reply to HGETALL as an object. */
json_t *hash_of_reply(const json_t *reply);

/* 0 unless it is a string of digits. */
u64 number_of_reply(const json_t *reply);

/* The key assay:{POOL}:NAME, cut if it is long, to name it in findings. */
struct key_name {
    char text[400];
};

struct key_name view_key(const struct view *view, const char *name);

#endif
