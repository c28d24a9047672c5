/* The CryptoNote conversation. A job's bytes are its blob, and a share's key is its nonce. */
#include "proto/cryptonote_stratum.h"
#include "server/capture/tap.h"
#include "server/connections/connection.h"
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
    if (connection->port->nicehash) /* never zero: some miners tell the mode only by that */
        job->bytes[CN_NICEHASH_OFFSET] = (u8)(1 + connection->session.id % 255);
}

/* In a replay there is no job, and no one to read it. */
static struct cn_job describe(const struct connection *connection, const struct job *job)
{
    static const u8 blank[CN_BLOB_BYTES];
    const struct algo *algo = connection->port->pool->algo;
    if (!job)
        return (struct cn_job){.algo = algo, .blob = blank};
    return (struct cn_job){job->id, job->block->form.height, algo, target_for(connection, job),
                           job->bytes};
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
    if (parsed->problem || !parsed->offers_algo) {
        char detail[128];
        snprintf(detail, sizeof detail, "this port mines %s, which the miner does not offer",
                 port->pool->algo->name);
        cn_write_verdict(&connection->output, id, VERDICT_MALFORMED,
                         parsed->problem ? parsed->problem : detail);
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
    memcpy(share->input, job->bytes, CN_BLOB_BYTES);
    memcpy(share->input + CN_NONCE_OFFSET, parsed->nonce, CN_NONCE_BYTES);
    share->task.item.input = share->input;
    share->task.item.length = CN_BLOB_BYTES;
    if (connection->port->nicehash &&
        share->input[CN_NICEHASH_OFFSET] != job->bytes[CN_NICEHASH_OFFSET]) {
        share->detail =
            "this is a NiceHash port, so the nonce must end in the byte that the job set";
        return VERDICT_MALFORMED;
    }
    if (share_is_duplicate(share))
        return VERDICT_DUPLICATE;
    return hash_meets_target(share->claim, job->target) ? VERDICT_ACCEPTED : VERDICT_LOW_DIFFICULTY;
}

/* The claim met the target, so a share whose hash is the claim has nothing else to fail. */
static enum verdict judge(const struct request *share)
{
    const struct hash_item *item = &share->task.item;
    return item->meets_target && memcmp(item->hash, share->claim, HASH_BYTES) == 0
               ? VERDICT_ACCEPTED
               : VERDICT_BAD_HASH;
}

static void take_request(struct connection *connection, const struct envelope *envelope)
{
    const struct session *session = &connection->session;
    const struct request_id *id = &envelope->id;
    struct cn_request parsed;
    cn_parse_request(&parsed, envelope, connection->port->pool->algo);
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
    if (request->reply ==
        REPLY_JOB) { /* made only now, so that it is never older than a pushed one */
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
    .fill_job = fill_job,
    .write_job = write_job,
    .job_bytes = CN_BLOB_BYTES,
    .evidence_bytes = CN_BLOB_BYTES,
    .refresh_seconds = INFINITY,
    .backlog_seconds = INFINITY,
};
