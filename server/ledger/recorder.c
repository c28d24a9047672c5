#include "server/ledger/recorder.h"

#include "proto/memory.h"
#include "server/base/log.h"
#include "server/base/process.h"
#include "server/ledger/follower.h"
#include "server/ledger/tally.h"
#include "server/ledger/withheld.h"

#include <inttypes.h>
#include <math.h>
#include <semaphore.h>

/* A flush costs Redis by the worker, not by the share, so the dearer it was the longer we wait. */
#define FLUSH_SECONDS_LEAST 0.1
#define FLUSH_SECONDS_MOST 0.9
#define WAIT_PER_FLUSH_SECOND 400
#define CALLS_IN_A_ROW 16
#define PRUNE_SECONDS 2.0
#define STOP_SECONDS 5.0
#define CLOCK_JUMP_SECONDS 60.0

extern const char record_script[];

struct recorder {
    const struct config *config;
    const struct journal_facts *facts;
    uint32_t epoch;
    pthread_t thread;
    sem_t stop;

    redisContext *redis;
    struct redis_key node_key, cursor_field;
    char script_sha[41];
    bool has_read_cursor;
    u64 foreign_cursor; /* one from a history of this journal that we do not have, or 0 */
    u64 recorded;       /* the last sequence known to be in Redis */
    struct follower follower;
    struct memo *memo;
    struct tally *tally;
    double pruned_at;
    double clock_offset, ages_count_from; /* the Unix clock less the monotonic; a monotonic time */
    u64 gaps;

    pthread_mutex_t lock; /* for other threads to read the rest */
    struct recorder_status status;
    u64 recorded_segment, recorded_offset;
    double caught_up_at;
};

enum progress { FAILED, CAUGHT_UP, MORE_WAITING };

static void disconnect(struct recorder *recorder)
{
    redisFree(recorder->redis);
    recorder->redis = NULL;
}

static bool connect_and_load(struct recorder *recorder, struct failure *failure)
{
    recorder->redis = redis_connect(&recorder->config->redis, failure);
    redisReply *sha = recorder->redis
                          ? redis_call(recorder->redis, failure, "SCRIPT LOAD %s", record_script)
                          : NULL;
    if (sha)
        snprintf(recorder->script_sha, sizeof recorder->script_sha, "%s", sha->str ? sha->str : "");
    return redis_succeeded(sha);
}

static bool keep_epoch(struct recorder *recorder, struct failure *failure)
{
    uint64_t stored;
    return redis_number(recorder->redis, recorder->node_key.text, "epoch", &stored, failure) &&
           (stored >= recorder->epoch ||
            redis_succeeded(redis_call(recorder->redis, failure, "HSET %s epoch %u",
                                       recorder->node_key.text, recorder->epoch)));
}

/* If the node's key alone was evicted or deleted, the pools' counters are still there, and their
 * copies of the cursor say how far. */
static bool recall_from_pools(struct recorder *recorder, u64 *recorded, struct failure *failure)
{
    for (size_t i = 0; i < recorder->config->pool_count; i++) {
        struct redis_key key;
        u64 copy;
        snprintf(key.text, sizeof key.text, "assay:{%s}:cursors", recorder->config->pools[i].name);
        if (!redis_number(recorder->redis, key.text, recorder->cursor_field.text, &copy, failure))
            return false;
        *recorded = copy > *recorded ? copy : *recorded;
    }
    return true;
}

static bool follow_cursor(struct recorder *recorder, u64 *cursor, struct failure *failure)
{
    if (!redis_number(recorder->redis, recorder->node_key.text, recorder->cursor_field.text, cursor,
                      failure))
        return false;
    /* This run has sent nothing yet, so the journal was restored and the clock set back as well. */
    if (!recorder->has_read_cursor && *cursor >= recorder->facts->first_sequence)
        recorder->foreign_cursor = *cursor;
    recorder->has_read_cursor = true;
    u64 recorded = *cursor && *cursor == recorder->foreign_cursor
                       ? recorder->facts->first_sequence - 1
                       : *cursor;
    if (!*cursor && !recall_from_pools(recorder, &recorded, failure))
        return false;
    if (recorded < recorder->recorded)
        log_line(LOG_WARNING,
                 "Redis has lost shares that it held; sending them again from the journal");
    recorder->recorded = recorded;
    follower_seek(&recorder->follower, recorded);
    return true;
}

/* The frames of one call: those after the sequence `start`, up to `end`, all of one segment. */
struct stretch {
    u64 start, end, segment, gaps;
};

static enum progress gather(struct recorder *recorder, struct stretch *stretch,
                            struct failure *failure)
{
    struct follower *follower = &recorder->follower;
    *stretch = (struct stretch){.start = follower->sequence, .end = follower->sequence};
    while (!tally_is_full(recorder->tally)) {
        struct frame frame;
        bool gap;
        enum frame_result result = follower_next(follower, &frame, &gap, failure);
        if (result != FRAME_READ)
            return result == FRAME_NONE ? CAUGHT_UP : FAILED;
        if (stretch->segment && stretch->segment != follower->segment) {
            follower_seek(follower, stretch->end);
            break;
        }
        stretch->segment = follower->segment;
        stretch->end = frame.sequence;
        stretch->gaps += gap;
        stretch->gaps += !tally_add(recorder->tally, &frame);
    }
    return MORE_WAITING;
}

static void start_call(struct recorder *recorder, struct script_call *call, u64 cursor,
                       struct stretch stretch)
{
    arguments_add_text(&call->keys, recorder->node_key.text);
    arguments_add_text(&call->values, recorder->cursor_field.text);
    arguments_add_number(&call->values, cursor);
    arguments_add_number(&call->values, stretch.end);
    arguments_add_number(&call->values, recorder->config->stream_entries);
    arguments_add_number(&call->values, (u64)IDLE_KEY_SECONDS);
    arguments_add_text(&call->keys, recorder->node_key.text);
    arguments_add_text(&call->values, "segment");
    arguments_add_number(&call->values, stretch.segment);
    arguments_add_number(&call->values, recorder->follower.oldest_segment);
    arguments_add_number(&call->values, stretch.start);
    if (stretch.gaps) {
        arguments_add_text(&call->keys, recorder->node_key.text);
        arguments_add_text(&call->values, "add");
        arguments_add_number(&call->values, 1);
        arguments_add_text(&call->values, "journal_gaps");
        arguments_add_number(&call->values, stretch.gaps);
    }
}

static bool await_stretch(struct recorder *recorder, struct stretch sent, struct failure *failure)
{
    if (sent.end == recorder->recorded)
        return true;
    if (!withheld_log(redis_receive(recorder->redis, failure)))
        return false;
    if (sent.gaps)
        log_line(LOG_ERROR,
                 "gap in the journal between sequences %" PRIu64 " and %" PRIu64
                 ": shares that Redis lacks are damaged or past retention, and are not counted",
                 recorder->recorded, sent.end);
    recorder->recorded = sent.end;
    recorder->gaps += sent.gaps;
    memo_note_recorded(recorder->memo, sent.end);
    return true;
}

/* Each call is put together while Redis works on the one before. */
static enum progress flush(struct recorder *recorder, struct failure *failure)
{
    u64 cursor;
    if ((!recorder->redis && !connect_and_load(recorder, failure)) ||
        !keep_epoch(recorder, failure) || !follow_cursor(recorder, &cursor, failure) ||
        !memo_compare(recorder->memo, recorder->redis, recorder->recorded, failure))
        return FAILED;
    struct stretch sent = {.end = recorder->recorded}, next;
    enum progress progress = MORE_WAITING;
    for (int calls = 0; progress == MORE_WAITING && calls < CALLS_IN_A_ROW; calls++) {
        progress = gather(recorder, &next, failure);
        if (next.end == sent.end)
            break;
        struct script_call call = {0};
        bool has_block = tally_has_block(recorder->tally);
        start_call(recorder, &call, cursor, next);
        tally_drain(recorder->tally, &call);
        bool fine =
            await_stretch(recorder, sent, failure) &&
            (!has_block || memo_offer(recorder->memo, recorder->redis, next.end, failure)) &&
            redis_send_script(recorder->redis, recorder->script_sha, &call.keys, &call.values,
                              failure);
        buffer_free(&call.keys.wire);
        buffer_free(&call.values.wire);
        if (!fine)
            return FAILED;
        cursor = next.end;
        sent = next;
    }
    return await_stretch(recorder, sent, failure) ? progress : FAILED;
}

static double clock_offset(void)
{
    return (double)unix_microseconds() / 1e6 - monotonic_seconds();
}

/* After the clock jumps, a segment's age is not known until a whole retention has passed. */
static struct retention safe_retention(struct recorder *recorder)
{
    struct retention retention = recorder->config->journal;
    double offset = clock_offset(), jump = offset - recorder->clock_offset;
    recorder->clock_offset = offset;
    if (fabs(jump) > CLOCK_JUMP_SECONDS) {
        recorder->ages_count_from = monotonic_seconds() + retention.seconds;
        log_line(LOG_WARNING,
                 "the clock has jumped by %.0f seconds; for %g hours only journal.max_size removes "
                 "segments",
                 jump, retention.seconds / 3600);
    }
    if (monotonic_seconds() < recorder->ages_count_from)
        retention.seconds = INFINITY;
    return retention;
}

static bool prune(struct recorder *recorder, struct failure *failure)
{
    if (monotonic_seconds() - recorder->pruned_at < PRUNE_SECONDS)
        return true;
    bool pruned = prune_segments(recorder->facts->directory.text, recorder->recorded,
                                 safe_retention(recorder), failure);
    if (pruned)
        recorder->pruned_at = monotonic_seconds();
    return pruned;
}

/* `end` and `start` are the journal's end and the time from before the flush. */
static void set_status(struct recorder *recorder, enum progress progress,
                       const struct failure *trouble, struct journal_end end, double start)
{
    const struct follower *follower = &recorder->follower;
    pthread_mutex_lock(&recorder->lock);
    recorder->status.trouble = *trouble;
    recorder->status.gaps = recorder->gaps;
    if (progress != FAILED) {
        bool at_end = recorder->recorded == end.sequence || !follower->segment;
        recorder->recorded_segment = at_end ? end.segment : follower->segment;
        recorder->recorded_offset = at_end ? end.size : follower->reader.offset;
    }
    if (progress == CAUGHT_UP)
        recorder->caught_up_at = start;
    pthread_mutex_unlock(&recorder->lock);
}

struct recorder_status recorder_status(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    struct recorder_status status = recorder->status;
    u64 segment = recorder->recorded_segment, offset = recorder->recorded_offset;
    status.lag_seconds = monotonic_seconds() - recorder->caught_up_at;
    pthread_mutex_unlock(&recorder->lock);
    status.backlog_bytes = journal_bytes_after(recorder->follower.journal, segment, offset);
    return status;
}

/* Logs a trouble when it starts, changes or ends. */
static enum progress step(struct recorder *recorder)
{
    struct failure failure = {""};
    double start = monotonic_seconds();
    struct journal_end end = journal_end(recorder->follower.journal);
    enum progress progress = flush(recorder, &failure);
    if (progress == FAILED)
        disconnect(recorder);
    else
        prune(recorder, &failure);
    bool is_news = strcmp(failure.text, recorder->status.trouble.text) != 0;
    set_status(recorder, progress, &failure, end, start);
    if (!is_news)
        return progress;
    if (failure.text[0])
        log_line(LOG_ERROR, "%s%s", failure.text,
                 progress == FAILED ? "; shares wait in the journal" : "");
    else
        log_line(LOG_WARNING, "recording in Redis works again");
    return progress;
}

static void *work(void *argument)
{
    struct recorder *recorder = argument;
    struct timespec until;
    do {
        double start = monotonic_seconds();
        bool more = step(recorder) == MORE_WAITING;
        double spacing =
            fmax(WAIT_PER_FLUSH_SECOND * (monotonic_seconds() - start), FLUSH_SECONDS_LEAST);
        until = timespec_of(more ? 0 : start + fmin(spacing, FLUSH_SECONDS_MOST));
    } while (sem_clockwait(&recorder->stop, CLOCK_MONOTONIC, &until) != 0);

    double deadline = monotonic_seconds() + STOP_SECONDS;
    enum progress progress;
    do
        progress = step(recorder);
    while (progress == MORE_WAITING && monotonic_seconds() < deadline);
    if (progress != CAUGHT_UP)
        log_line(LOG_WARNING, "what Redis lacks stays in the journal until the next start");
    return NULL;
}

struct recorder *recorder_start(const struct config *config, struct journal *journal,
                                uint32_t epoch)
{
    struct recorder *recorder = NEW(struct recorder);
    recorder->config = config;
    recorder->facts = journal_facts(journal);
    recorder->epoch = epoch;
    recorder->clock_offset = clock_offset();
    recorder->follower.journal = journal;
    recorder->memo = memo_open(config, recorder->facts->first_sequence);
    recorder->tally = tally_open(config, recorder->memo);
    recorder->node_key = redis_node_key(config->node);
    recorder->cursor_field = redis_cursor_field(recorder->facts->identity.id);
    pthread_mutex_init(&recorder->lock, NULL);
    set_status(recorder, CAUGHT_UP, &(struct failure){""}, journal_end(journal),
               monotonic_seconds());
    sem_init(&recorder->stop, 0, 0);
    recorder->thread = start_thread("recorder", work, recorder);
    return recorder;
}

void recorder_stop(struct recorder *recorder)
{
    sem_post(&recorder->stop);
    pthread_join(recorder->thread, NULL);
    disconnect(recorder);
    follower_close(&recorder->follower);
    tally_close(recorder->tally);
    memo_close(recorder->memo);
    free(recorder);
}
