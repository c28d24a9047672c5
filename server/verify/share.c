#include "server/verify/share.h"

#include "proto/memory.h"
#include "proto/wide_target.h"
#include "server/base/process.h"
#include "server/capture/tap.h"
#include "server/chain/chains.h"
#include "server/connections/connection.h"

enum {
    BATCH_BYTES = 128 << 10,
    /* A V1 block is too long to repeat in every frame, and one record of it could be pruned. */
    BLOCK_REPEAT_MILLISECONDS = 10000,
};

struct share_batch {
    struct journal_batch batch;
    struct queue shares;
    /* Whose records were written last. The batch's shares keep them alive. */
    const struct worker *worker;
    const struct job *job;
    struct block *block;
    u64 block_at;
};

static struct request *share_of(struct link *link)
{
    return CONTAINER_OF(task_of(link), struct request, task);
}

static void send_batch(struct shard *shard)
{
    if (shard->to_journal)
        journal_append(shard->services->journal, &shard->to_journal->batch);
    shard->to_journal = NULL;
}

/* Until a record of the block is durable every batch has one, as any other may yet be lost. */
static void write_job(struct share_batch *batch, const struct request *share)
{
    struct buffer *payload = &batch->batch.payload;
    const struct job *job = share->job;
    struct block *block = job->block;
    if (block->work && block != batch->block &&
        llabs((long long)(share->unix_milliseconds - block->journalled_at)) >=
            BLOCK_REPEAT_MILLISECONDS) {
        struct buffer encoded = {0};
        batch->block = block;
        batch->block_at = share->unix_milliseconds;
        block_encode(&encoded, block);
        record_block(payload, span_of_buffer(&encoded));
        buffer_free(&encoded);
    }
    record_job(payload,
               &(struct job_record){
                   .algo = span_of(block->algo->name),
                   .id = {&job->id, sizeof job->id},
                   .blob = {job->bytes, share->connection->session.dialect->evidence_bytes(job)},
                   .seed = {block->form.seed, algo_needs_seed(block->algo) ? HASH_BYTES : 0},
                   .height = block->form.height,
                   .target = job->target,
                   .difficulty = job->difficulty,
               });
}

static void write_share(struct share_batch *batch, const struct request *share)
{
    struct buffer *payload = &batch->batch.payload;
    if (batch->worker != share->worker) {
        batch->worker = share->worker;
        record_worker(payload, &(struct worker_record){
                                   .pool = span_of(share->connection->port->pool->name),
                                   .miner = share->worker->miner,
                                   .worker = share->worker->name,
                                   .address = span_of(share->connection->address.text),
                               });
    }
    if (share->job && batch->job != share->job) {
        batch->job = share->job;
        write_job(batch, share);
    }
    const struct hash_item *item = &share->task.item;
    bool hash_is_news = share->holds_key && (!item->claim || share->verdict == VERDICT_BAD_HASH);
    record_share(payload, &(struct share_record){
                              .unix_milliseconds = share->unix_milliseconds,
                              .verdict = share->verdict,
                              .has_job = share->job,
                              .nonce = {share->key, share->key_size},
                              .claim = {item->claim, item->claim ? HASH_BYTES : 0},
                              .hash = {item->hash, hash_is_news ? HASH_BYTES : 0},
                          });
}

static void record(struct request *share, enum verdict verdict)
{
    struct shard *shard = share->connection->shard;
    if (!shard->to_journal) {
        shard->to_journal = NEW(struct share_batch);
        shard->to_journal->batch.reply_to = &shard->journalled;
    }
    struct share_batch *batch = shard->to_journal;
    share->verdict = verdict;
    conduct_note(share);
    write_share(batch, share);
    queue_push(&batch->shares, &share->task.item.link);
    if (batch->batch.payload.size >= BATCH_BYTES)
        send_batch(shard);
}

static void send_to_engines(struct shard *shard, struct shard_pool *pool, struct queue *done)
{
    if (pool->to_hash.first)
        histogram_add(&pool->counters.batches, pool->to_hash.count);
    hasher_submit(shard->services->hasher, &pool->to_hash, done);
}

struct request *share_begin(struct connection *connection, const struct request_id *id)
{
    struct request *share = connection_add_request(connection, id);
    share->worker = connection->session.workers;
    share->line_number = connection->session.lines_taken;
    share->unix_milliseconds = connection->session.arrival.unix_milliseconds;
    return share;
}

enum verdict share_find_job(struct request *share, u64 job_id)
{
    const struct session *session = &share->connection->session;
    enum verdict verdict =
        job_book_find(&session->jobs, job_id, session->arrival.offset, &share->job);
    if (share->job)
        share->job->holders++;
    return verdict;
}

bool share_is_duplicate(const struct request *share)
{
    return key_set_has(&share->job->keys, share->key, share->key_size);
}

static bool go_express(struct request *share)
{
    struct connection *connection = share->connection;
    const struct conduct *conduct = &connection->conduct;
    const struct services *services = connection->shard->services;
    if (!share->claims_block || connection->session.in_express || conduct->lane_debt)
        return false;
    struct claimant claimant = {conduct->proven, conduct_is_exempt(connection),
                                host_source(conduct->host)};
    if (!express_submit(services->express, &share->task, claimant))
        return false;
    connection->session.in_express = share;
    return true;
}

static bool join_batch(struct request *share)
{
    struct connection *connection = share->connection;
    struct shard_pool *pool = connection_pool(connection);
    if (!shard_take_room(connection->shard, connection->port->pool, connection->conduct.proven))
        return false;
    if (pool->to_hash.first && item_of(pool->to_hash.first)->algo != share->task.item.algo)
        send_to_engines(connection->shard, pool, NULL);
    queue_push(&pool->to_hash, &share->task.item.link);
    return true;
}

static void turn_busy(struct request *share)
{
    share->verdict = VERDICT_BUSY;
    share->detail = NULL;
    if (share->holds_key)
        key_set_release(&share->job->keys, share->key, share->key_size);
    share->holds_key = false;
}

static void give_up_hashing(struct request *share)
{
    share->connection->conduct.unjudged--;
    turn_busy(share);
    record(share, VERDICT_BUSY);
}

static void send_to_hash(struct request *share)
{
    if (!go_express(share) && !join_batch(share))
        give_up_hashing(share);
}

/* A stranger's block skips the queue, unless its source has just been forging. */
static void put_on_probation(struct request *share)
{
    struct connection *connection = share->connection;
    const struct services *services = connection->shard->services;
    struct petition *petition = share->petition = NEW(struct petition);
    *petition = (struct petition){
        .share = share,
        .source = host_source(connection->conduct.host),
        .cost = 1 / hasher_cpu_rate(services->hasher, share->task.item.algo),
        .reply_to = &connection->shard->petitions,
        .deadline = monotonic_seconds() + services->config->max_queue_seconds,
    };
    if (share->claims_block &&
        (connection->conduct.proven || !probation_is_owed(services->probation, petition->source)) &&
        go_express(share))
        return;
    if (probation_ask(services->probation, petition))
        send_to_hash(share);
    else
        connection->conduct.on_hold++;
}

void share_on_petition_answered(struct mailbox *mailbox, struct link *letter)
{
    (void)mailbox;
    struct petition *petition = CONTAINER_OF(letter, struct petition, link);
    struct connection *connection = petition->share->connection;
    connection->conduct.on_hold--;
    connection_stir(connection);
    (petition->granted ? send_to_hash : give_up_hashing)(petition->share);
}

void share_admit(struct request *share, enum verdict screened)
{
    if (screened != VERDICT_ACCEPTED) {
        record(share, screened);
        return;
    }
    struct connection *connection = share->connection;
    const struct block *block = share->job->block;
    struct hash_item *item = &share->task.item;
    item->algo = block->algo;
    item->height = block->form.height;
    item->seed = block->form.seed;
    item->target = share->job->target;
    share->task.client = &connection->shard->hash_client;
    share->task.confirm_miss = true;
    key_set_hold(&share->job->keys, share->key, share->key_size);
    share->holds_key = true;
    share->claims_block = item->claim && meets_wide_target(item->claim, block->form.target);
    bool is_vouched_for = !item->claim || conduct_vouches(connection);
    connection->conduct.unjudged++;
    (is_vouched_for ? send_to_hash : put_on_probation)(share);
    if (share->holds_key)
        session_count_share(connection, share->job);
}

static void submit_block(const struct request *share)
{
    const struct connection *connection = share->connection;
    const struct worker *worker = share->worker;
    struct solution solution = {.block = block_hold(share->job->block),
                                .unix_milliseconds = share->unix_milliseconds};
    connection->session.dialect->describe_solution(share, &solution);
    memcpy(solution.hash, share->task.item.hash, HASH_BYTES);
    memcpy(solution.miner, worker->miner.data, worker->miner.size);
    memcpy(solution.worker, worker->name.data, worker->name.size);
    chains_submit(connection->shard->services->chains, connection->port->pool, &solution);
}

void share_on_hashed(struct mailbox *mailbox, struct link *letter)
{
    struct shard *shard = CONTAINER_OF(mailbox, struct shard, hashed);
    struct request *share = share_of(letter);
    struct session *session = &share->connection->session;
    if (share->task.unchecked) {
        give_up_hashing(share);
        return;
    }
    enum verdict verdict = session->dialect->judge(share);
    if (verdict != VERDICT_BAD_HASH &&
        meets_wide_target(share->task.item.hash, share->job->block->form.target) &&
        !shard->services->script) {
        if (hasher_confirm(shard->services->hasher, &share->task))
            return;
        submit_block(share);
    }

    if (session->in_express == share)
        session->in_express = NULL;
    share->connection->conduct.unjudged--;
    if (share->petition && verdict == VERDICT_ACCEPTED)
        probation_reward(shard->services->probation, share->petition);
    if (share->petition && verdict == VERDICT_BAD_HASH)
        probation_fine(shard->services->probation, share->petition);
    count_by(&shard->counters.hashed[share->task.engine], 1);
    record(share, verdict);
}

void shares_send_on(struct shard *shard)
{
    struct queue done = {0};
    for (size_t i = 0; i < shard->services->config->pool_count; i++)
        send_to_engines(shard, &shard->pools[i], &done);
    for (struct link *link; (link = queue_pop(&done));)
        share_on_hashed(&shard->hashed, link);
    send_batch(shard);
}

void shares_on_journalled(struct mailbox *mailbox, struct link *letter)
{
    struct shard *shard = CONTAINER_OF(mailbox, struct shard, journalled);
    struct share_batch *batch = CONTAINER_OF(letter, struct share_batch, batch.link);
    u64 now = unix_microseconds() / 1000;
    histogram_add(&shard->counters.journal_batches, batch->shares.count);
    if (batch->block && batch->batch.durable)
        batch->block->journalled_at = batch->block_at;
    for (struct link *link; (link = queue_pop(&batch->shares));) {
        struct request *share = share_of(link);
        if (!batch->batch.durable)
            turn_busy(share);
        struct pool_counters *counters = &connection_pool(share->connection)->counters;
        count_by(&counters->verdicts[share->verdict], 1);
        histogram_add(&counters->latency,
                      now > share->unix_milliseconds ? now - share->unix_milliseconds : 0);
        tap_verdict(share);
        share->ready = true;
        connection_stir(share->connection);
    }
    buffer_free(&batch->batch.payload);
    free(batch);
}
