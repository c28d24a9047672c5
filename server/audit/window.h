/* Holds this node's lines in a pool's share stream to the last shares of the journal. Only a digest
 * of each line is kept. */
#ifndef SERVER_AUDIT_WINDOW_H
#define SERVER_AUDIT_WINDOW_H

#include "server/audit/view.h"

/* Zeroed to begin with. */
struct window {
    u64 cursor;
    bool has_stream;
    struct buffer stored; /* digests, the newest first */
    u64 *journalled;      /* a ring as long */
    u64 shares;           /* put in the ring */
    struct buffer line;   /* scratch */
};

bool window_read(struct window *window, struct view *view);

/* The names are escaped. */
void window_add_share(struct window *window, u64 sequence, const struct record_reader *records,
                      const char *miner, const char *worker, unsigned node);

/* `has_all` says that no other shares were ever counted. Returns how many lines it compared. */
u64 window_check(const struct window *window, bool has_all, struct view *view);
void window_free(struct window *window);

#endif
