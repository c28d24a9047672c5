/* The CryptoNote conversation. A job's bytes are its blob and its extranonce, and a share's key is
 * its nonce. */
#include "proto/cryptonote_stratum.h"
#include "proto/wide_target.h"
#include "server/capture/tap.h"
#include "server/connections/connection.h"
#include "server/connections/doorman.h"
#include "server/verify/share.h"

#include <math.h>
#include <stdio.h>

static struct cn_target target_for(const struct connection *connection, const struct job *job)
{
    return cn_target_make((u64)job->difficulty.whole, connection->port->short_targets);
}

static void fill_job(const struct connection *connection, struct job *job,
                     const u8 extranonce[EXTRANONCE_BYTES])
{
    struct cn_target target = target_for(connection, job);
    job->target = target.value;
    job->difficulty.whole = target.difficulty;
    cn_hashing_blob(job->bytes, &job->block->form, extranonce, EXTRANONCE_BYTES);
    memcpy(job->bytes + CN_BLOB_MAX, extranonce, EXTRANONCE_BYTES);
    if (connection->port->nicehash) /* never zero: some miners tell the mode only by that */
        job->bytes[CN_NICEHASH_OFFSET] = (u8)(1 + connection->session.id % 255);
}

static size_t blob_size(const struct job *job)
{
    return cn_blob_size(&job->block->form);
}

/* In a replay there is no job, and no one to read it. */
static struct cn_job describe(const struct connection *connection, const struct job *job)
{
    if (!job)
        return (struct cn_job){.algo = connection->port->pool->algo, .blob = (const u8 *)""};
    const struct block *block = job->block;
    return (struct cn_job){job->id,
                           block->form.height,
                           block->algo,
                           target_for(connection, job),
                           job->bytes,
                           (u32)blob_size(job),
                           algo_needs_seed(block->algo) ? block->form.seed : NULL};
}

static void write_job(struct connection *connection, const struct job *job, bool clean)
{
    (void)clean;
    struct cn_job described = describe(connection, job);
    cn_write_job(&connection->output, NULL, connection->session.id, &described);
}

/* Before login every reply is ready at once, so this can write its own straight out. */
static void log_in(struct connection *connection, const struct request_id *id,
                   const struct cn_request *parsed)
{
    const struct port_config *port = connection->port;
    struct admission admission = {.verdict = VERDICT_MALFORMED, .detail = parsed->problem};
    if (!parsed->problem)
        admission = doorman_check(connection, &parsed->login);
    char detail[128];
    /* A replay has no algorithm of the moment, and a refused login has no shares in a capture. */
    if (admission.verdict == VERDICT_ACCEPTED && !parsed->offers_algo &&
        !connection->shard->services->script) {
        snprintf(detail, sizeof detail, "this port mines %s, which the miner does not offer",
                 shard_algo(connection->shard, port->pool)->name);
        admission = (struct admission){.verdict = VERDICT_MALFORMED, .detail = detail};
    }
    if (admission.verdict != VERDICT_ACCEPTED) {
        cn_write_verdict(&connection->output, id, admission.verdict, admission.detail);
        connection->shard->counters.junk++;
        connection_end(connection); /* xmrig would leave the socket open */
        return;
    }
    session_add_worker(connection, "", &parsed->login);
    connection->session.mining = true;
    struct cn_job job = describe(connection, session_next_job(connection, false));
    cn_write_login(&connection->output, id, connection->session.id, &job, port->nicehash);
}

/* All that can be decided without hashing. Accepted here means worth hashing. */
static enum verdict screen(struct request *share, const struct cn_request *parsed)
{
    struct connection *connection = share->connection;
    share->detail = parsed->problem;
    if (parsed->problem)
        return VERDICT_MALFORMED;
    share->key_size = CN_NONCE_BYTES;
    memcpy(share->key, parsed->nonce, CN_NONCE_BYTES);
    memcpy(share->claim, parsed->result, HASH_BYTES);
    share->task.item.claim = share->claim;
    if (parsed->session_id != connection->session.id)
        return VERDICT_UNAUTHORIZED;
    enum verdict verdict = share_find_job(share, parsed->job_id);
    if (verdict != VERDICT_ACCEPTED)
        return verdict;
    const struct job *job = share->job;
    memcpy(share->input, job->bytes, CN_BLOB_MAX);
    memcpy(share->input + CN_NONCE_OFFSET, parsed->nonce, CN_NONCE_BYTES);
    share->task.item.input = share->input;
    share->task.item.length = (u32)blob_size(job);
    if (connection->port->nicehash &&
        share->input[CN_NICEHASH_OFFSET] != job->bytes[CN_NICEHASH_OFFSET]) {
        share->detail =
            "this is a NiceHash port, so the nonce must end in the byte that the job set";
        return VERDICT_MALFORMED;
    }
    if (share_is_duplicate(share))
        return VERDICT_DUPLICATE;
    /* On a test chain a block can be easier than a share. */
    return hash_meets_target(share->claim, job->target) ||
                   meets_wide_target(share->claim, job->block->form.target)
               ? VERDICT_ACCEPTED
               : VERDICT_LOW_DIFFICULTY;
}

static enum verdict judge(const struct request *share)
{
    const struct hash_item *item = &share->task.item;
    if (memcmp(item->hash, share->claim, HASH_BYTES) != 0)
        return VERDICT_BAD_HASH;
    return item->meets_target ? VERDICT_ACCEPTED : VERDICT_LOW_DIFFICULTY;
}

static void describe_solution(const struct request *share, struct solution *solution)
{
    memcpy(solution->extranonce, share->job->bytes + CN_BLOB_MAX, EXTRANONCE_BYTES);
    solution->nonce = load32_le(share->key);
}

static size_t find_block(const struct connection *connection, const char *text, size_t size)
{
    return cn_find_claim(text, size, connection->session.jobs.newest->block->form.target);
}

static void take_request(struct connection *connection, const struct envelope *envelope)
{
    const struct session *session = &connection->session;
    const struct request_id *id = &envelope->id;
    struct cn_request parsed;
    cn_parse_request(&parsed, envelope, shard_algo(connection->shard, connection->port->pool));
    tap_line(connection, envelope, parsed.method != CN_UNKNOWN_METHOD);
    if (session->workers && (parsed.method == CN_SUBMIT || parsed.method == CN_JUNK)) {
        struct request *share = share_begin(connection, id);
        share_admit(share, screen(share, &parsed));
    } else if (parsed.method == CN_JUNK || parsed.method == CN_UNKNOWN_METHOD) {
        session_reply(connection, id, VERDICT_MALFORMED, parsed.problem);
    } else if (parsed.method == CN_LOGIN && session->workers) {
        session_reply(connection, id, VERDICT_MALFORMED, "already logged in");
    } else if (parsed.method == CN_LOGIN) {
        log_in(connection, id, &parsed);
    } else if (!session->workers || parsed.session_id != session->id) {
        session_reply(connection, id, VERDICT_UNAUTHORIZED, NULL);
    } else {
        session_reply(connection, id, VERDICT_ACCEPTED, NULL)->reply =
            parsed.method == CN_GETJOB ? REPLY_JOB : REPLY_KEEPALIVED;
    }
}

static void answer(struct connection *connection, const struct request *request)
{
    struct buffer *out = &connection->output;
    if (request->reply == REPLY_JOB && !connection_pool(connection)->has_work) {
        cn_write_verdict(out, &request->id, VERDICT_BUSY, no_work);
    } else if (request->reply == REPLY_JOB) {
        /* made only now, so that it is never older than a pushed one */
        struct cn_job job = describe(connection, session_next_job(connection, false));
        cn_write_job(out, &request->id, connection->session.id, &job);
    } else if (request->reply == REPLY_KEEPALIVED) {
        cn_write_keepalived(out, &request->id);
    } else {
        cn_write_verdict(out, &request->id, request->verdict, request->detail);
    }
}

const struct dialect cryptonote_dialect = {
    .take_request = take_request,
    .answer = answer,
    .judge = judge,
    .describe_solution = describe_solution,
    .find_block = find_block,
    .fill_job = fill_job,
    .write_job = write_job,
    .job_bytes = CN_BLOB_MAX + EXTRANONCE_BYTES,
    .evidence_bytes = blob_size,
    .refresh_seconds = INFINITY,
    .backlog_seconds = INFINITY,
};
