/* One libuv loop on its own thread, and the connections that it owns. Within a turn of the loop,
 * work for the engines, the journal and each socket only collects; all of it leaves at the end. */
#ifndef SERVER_CONNECTIONS_SHARD_H
#define SERVER_CONNECTIONS_SHARD_H

#include "server/connections/pool_counters.h"
#include "server/jobs/block.h"
#include "server/jobs/extranonce.h"
#include "server/ledger/journal.h"
#include "server/verify/express.h"
#include "server/verify/probation.h"

#include <sys/queue.h>

/* Since the start of the process. The shard's thread writes them, and any may read. */
struct counters {
    _Atomic uint64_t hashed[MAX_ENGINES];
    _Atomic uint64_t junk; /* lines refused before login */
    struct histogram journal_batches;
};

/* What all shards use. */
struct services {
    const struct config *_Atomic config; /* the latest; earlier ones stay good */
    struct warden *warden;
    _Atomic double draining_since; /* monotonic, or 0 */
    struct hasher *hasher;
    struct express *express;
    struct probation *probation;
    struct chains *chains;
    struct journal *journal;
    struct capture *capture;     /* or NULL */
    const struct script *script; /* only in a replay */
    struct extranonces extranonces;
    _Atomic uint64_t connections, extra_workers;
};

/* From 0 when miners start to be moved away until 1 when all are, and on; negative before. The
 * first tenth of drain_seconds is for a load balancer to notice. */
double drain_progress(const struct services *services);

/* A shard's view of a pool. */
struct shard_pool {
    struct pool_counters counters;
    struct block *block; /* the latest, or NULL before the first */
    bool has_work;
    double work_ended_at;
    struct block *next_block; /* takes effect at the end of the turn */
    struct queue to_hash;
    /* Shares that may be taken in this turn before one has to wait for an engine, before reads
     * pause, before newcomers are `busy` and before all are. */
    bool room_known;
    int64_t taken, room_to_wait, room_to_pause, room_for_newcomers, room_to_busy;
};

struct shard {
    struct services *services;
    struct counters counters;
    pthread_t thread;
    struct mailbox orders;
    struct hash_client hash_client;

    /* The rest is for the shard's own thread. */
    uv_loop_t loop;
    uv_prepare_t turn_end;
    uv_timer_t tick;
    struct mailbox hashed, journalled, inquiries, petitions;
    struct shard_pool *pools;
    LIST_HEAD(, connection) connections;
    struct queue stirred; /* connections to attend to at the end of the turn */
    struct share_batch *to_journal;
    struct buffer to_capture;
    size_t requests; /* unanswered */
    bool stopping;
    double stopping_since;
};

/* From any thread. */
struct shard *shard_start(struct services *services);
/* NULL says that the pool has no work. */
void shard_send_block(struct shard *shard, const struct pool_config *pool, struct block *block);
/* Takes `socket`. */
void shard_send_connection(struct shard *shard, const struct port_config *port, int socket);
/* The shard answers all that has arrived and hangs up. Nothing may be sent after this. */
void shard_send_stop(struct shard *shard);
void shard_join(struct shard *shard);

/* On the shard's thread. */
double shard_now(const struct shard *shard);
/* The one that the pool mines now. */
const struct algo *shard_algo(const struct shard *shard, const struct pool_config *pool);

/* Whether connections that already have a request under way should wait. */
bool shard_is_overloaded(struct shard *shard, const struct pool_config *pool);
/* Whether one more share would hardly have to wait. */
bool shard_has_slack(struct shard *shard, const struct pool_config *pool);
/* False if the share could not be hashed in good time, or a newcomer's would crowd out others. */
bool shard_take_room(struct shard *shard, const struct pool_config *pool, bool proven);

#endif
