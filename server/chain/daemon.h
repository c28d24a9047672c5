/* What each kind of source can be asked. Every call blocks, on the thread of the line that it is
 * given. The demo and a job maker behind Redis count as daemons too. */
#ifndef SERVER_CHAIN_DAEMON_H
#define SERVER_CHAIN_DAEMON_H

#include "server/base/errand.h"
#include "server/config/config.h"
#include "server/jobs/block.h"

#include <curl/curl.h>
#include <hiredis/hiredis.h>

/* One thread and its connection to a daemon. */
struct daemon_line {
    struct runner runner;
    const struct config *config;
    const struct pool_config *pool;
    const struct daemon_config *daemon;
    void *shared; /* by the daemon's lines; zeroed to begin with */
    double timeout_seconds;
    _Atomic double give_up_at; /* monotonic; set when the node stops */

    /* The thread's own. */
    CURL *curl;
    redisContext *redis;
    char tip[2 * HASH_BYTES + 1]; /* names what `fetch` gave last; emptied to have it give anew */
    struct buffer payee;
};

enum answer { ANSWER_NONE, ANSWER_TAKEN, ANSWER_REFUSED };
enum place { PLACE_UNKNOWN, PLACE_OURS, PLACE_RIVAL };

/* A `find` is an object of strings, as find_facts.h describes it. */
struct daemon_kind {
    /* Sets `form` and `line->tip` if there is something new to mine. `form` is freed either way. */
    bool (*fetch)(struct daemon_line *line, struct block_template *form, struct failure *failure);
    /* `words` gets the daemon's, or why it gave none. */
    enum answer (*submit)(struct daemon_line *line, const json_t *find, struct failure *words);
    /* What its main chain has at the find's height. False if it did not say. */
    bool (*look_up)(struct daemon_line *line, const json_t *find, enum place *place,
                    struct failure *failure);
    /* NULL if the daemon is not asked. */
    bool (*check_address)(struct daemon_line *line, const char *address, bool *valid,
                          struct failure *failure);
    const char *zmq_topic;
    size_t shared_size;
    bool tip_is_parent; /* `line->tip` is the id of the block that the template builds on */
};

extern const struct daemon_kind demo_kind, monerod_kind, bitcoind_kind, job_maker_kind;

#endif
