#include "server/verify/share.h"

#include "proto/memory.h"
#include "server/base/process.h"
#include "server/connections/connection.h"

enum { BATCH_BYTES = 128 << 10 };

struct share_batch {
    struct journal_batch batch;
    struct queue shares;
    /* Whose records were written last. The batch's shares keep both alive. */
    const struct connection *connection;
    const struct job *job;
};

static struct request *share_of(struct link *link)
{
    return CONTAINER_OF(task_of(link), struct request, task);
}

static u8 *nonce_of(struct request *share)
{
    return share->input + CN_NONCE_OFFSET;
}

static void send_batch(struct shard *shard)
{
    if (shard->to_journal)
        journal_append(shard->services->journal, &shard->to_journal->batch);
    shard->to_journal = NULL;
}

void shares_send_on(struct shard *shard)
{
    if (shard->to_hash.first)
        hasher_submit(shard->services->hasher, &shard->to_hash);
    send_batch(shard);
}

static void write_context(struct share_batch *batch, const struct request *share)
{
    const struct connection *connection = share->connection;
    if (batch->connection != connection) {
        batch->connection = connection;
        record_worker(&batch->batch.payload, &(struct worker_record){
                                                 .pool = span_of(connection->port->pool->name),
                                                 .miner = span_of(connection->session.miner),
                                                 .worker = span_of(connection->session.worker),
                                                 .address = span_of(connection->address.text),
                                             });
    }
    if (share->job && batch->job != share->job) {
        const struct cn_job *job = &share->job->sent;
        batch->job = share->job;
        record_job(&batch->batch.payload, &(struct job_record){
                                              .algo = span_of(job->algo->name),
                                              .id = {&job->id, sizeof job->id},
                                              .blob = {job->blob, sizeof job->blob},
                                              .height = job->height,
                                              .target = job->target.value,
                                              .difficulty = {.whole = job->target.difficulty},
                                          });
    }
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
    write_context(batch, share);
    record_share(&batch->batch.payload,
                 &(struct share_record){
                     .unix_milliseconds = share->unix_milliseconds,
                     .verdict = verdict,
                     .has_job = share->job,
                     .nonce = {nonce_of(share), share->decoded ? CN_NONCE_BYTES : 0},
                     .claim = {share->claim, share->decoded ? HASH_BYTES : 0},
                     .hash = {share->task.item.hash, verdict == VERDICT_BAD_HASH ? HASH_BYTES : 0},
                 });
    queue_push(&batch->shares, &share->task.item.link);
    if (batch->batch.payload.size >= BATCH_BYTES)
        send_batch(shard);
}

/* All that can be decided without hashing. Accepted here means worth hashing. */
static enum verdict screen(struct request *share, const struct cn_request *parsed, u64 arrival)
{
    struct connection *connection = share->connection;
    share->detail = parsed->problem;
    if (parsed->problem)
        return VERDICT_MALFORMED;
    share->decoded = true;
    memcpy(nonce_of(share), parsed->nonce, CN_NONCE_BYTES);
    memcpy(share->claim, parsed->result, HASH_BYTES);
    if (parsed->session_id != connection->session.id)
        return VERDICT_UNAUTHORIZED;

    enum verdict verdict =
        job_book_find(&connection->session.jobs, parsed->job_id, arrival, &share->job);
    if (!share->job)
        return verdict;
    struct job *job = share->job;
    job->holders++;
    if (verdict != VERDICT_ACCEPTED)
        return verdict;
    if (connection->port->nicehash &&
        share->input[CN_NICEHASH_OFFSET] != job->sent.blob[CN_NICEHASH_OFFSET]) {
        share->detail =
            "this is a NiceHash port, so the nonce must end in the byte that the job set";
        return VERDICT_MALFORMED;
    }
    if (key_set_has(&job->nonces, parsed->nonce, CN_NONCE_BYTES))
        return VERDICT_DUPLICATE;
    if (!hash_meets_target(share->claim, job->sent.target.value))
        return VERDICT_LOW_DIFFICULTY;
    return shard_take_room(connection->shard, connection->port->pool) ? VERDICT_ACCEPTED
                                                                      : VERDICT_BUSY;
}

void share_admit(struct request *share, const struct cn_request *parsed, u64 arrival)
{
    share->unix_milliseconds = unix_microseconds() / 1000;
    enum verdict verdict = screen(share, parsed, arrival);
    if (verdict != VERDICT_ACCEPTED || !share->job) {
        record(share, verdict);
        return;
    }
    struct shard *shard = share->connection->shard;
    const struct cn_job *job = &share->job->sent;
    key_set_hold(&share->job->nonces, parsed->nonce, CN_NONCE_BYTES);
    share->holds_nonce = true;
    memcpy(share->input, job->blob, sizeof job->blob);
    memcpy(nonce_of(share), parsed->nonce, CN_NONCE_BYTES);
    share->task = (struct hash_task){
        .item = {.algo = job->algo,
                 .input = share->input,
                 .length = sizeof job->blob,
                 .target = job->target.value,
                 .claim = share->claim},
        .client = &shard->hash_client,
    };
    queue_push(&shard->to_hash, &share->task.item.link);
}

/* The claim met the target, so a share whose hash is the claim has nothing else to fail. */
void share_on_hashed(struct mailbox *mailbox, struct link *letter)
{
    struct shard *shard = CONTAINER_OF(mailbox, struct shard, hashed);
    struct request *share = share_of(letter);
    const struct hash_item *item = &share->task.item;
    shard->counters.hashed[share->task.engine]++;
    bool good = item->meets_target && memcmp(item->hash, share->claim, HASH_BYTES) == 0;
    record(share, good ? VERDICT_ACCEPTED : VERDICT_BAD_HASH);
}

void shares_on_journalled(struct mailbox *mailbox, struct link *letter)
{
    struct shard *shard = CONTAINER_OF(mailbox, struct shard, journalled);
    struct share_batch *batch = CONTAINER_OF(letter, struct share_batch, batch.link);
    for (struct link *link; (link = queue_pop(&batch->shares));) {
        struct request *share = share_of(link);
        if (!batch->batch.durable) {
            share->verdict = VERDICT_BUSY;
            share->detail = NULL;
            if (share->holds_nonce)
                key_set_release(&share->job->nonces, nonce_of(share), CN_NONCE_BYTES);
        }
        shard->counters.verdicts[share->verdict]++;
        share->ready = true;
        connection_stir(share->connection);
    }
    buffer_free(&batch->batch.payload);
    free(batch);
}
