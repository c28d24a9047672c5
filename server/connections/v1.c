/* The Stratum V1 conversation. A share's key is its extranonce2, then its ntime, nonce and
 * effective version as they are on the wire. */
#include "proto/v1_stratum.h"
#include "proto/wide_target.h"
#include "server/capture/tap.h"
#include "server/connections/connection.h"
#include "server/connections/doorman.h"
#include "server/verify/share.h"

_Static_assert(V1_EXTRANONCE1_BYTES == EXTRANONCE_BYTES, "a session's extranonce is extranonce1");
_Static_assert(V1_EXTRANONCE2_BYTES + 12 <= SHARE_KEY_MAX, "the key must fit");

/* Daemons refuse a block from more than two hours ahead. */
#define NTIME_AHEAD_SECONDS 7000

struct job_bytes {
    u8 block_id[8];
    u8 salt[V1_SALT_BYTES];
    u8 extranonce1[V1_EXTRANONCE1_BYTES];
    u8 target[HASH_BYTES];
};

static const struct job_bytes *bytes_of(const struct job *job)
{
    return (const struct job_bytes *)job->bytes;
}

static void fill_job(const struct connection *connection, struct job *job,
                     const u8 extranonce[EXTRANONCE_BYTES])
{
    (void)extranonce;
    const struct session *session = &connection->session;
    struct job_bytes *bytes = (struct job_bytes *)job->bytes;
    store_le(bytes->block_id, job->block->id, sizeof bytes->block_id);
    store_be(bytes->salt, job->id - session->jobs.first_id, sizeof bytes->salt);
    memcpy(bytes->extranonce1, session->extranonce, sizeof bytes->extranonce1);
    if (job->older && job->older->block->algo == job->block->algo &&
        work_units(job->older->difficulty) == work_units(job->difficulty))
        memcpy(bytes->target, bytes_of(job->older)->target, HASH_BYTES);
    else
        v1_target(bytes->target, job->difficulty, job->block->algo->multiplier);
    job->target = load64_le(bytes->target + 24);
}

static void write_job(struct connection *connection, const struct job *job, bool clean)
{
    struct session *session = &connection->session;
    if (session->announced_difficulty != work_units(job->difficulty))
        v1_write_difficulty(&connection->output, job->difficulty);
    session->announced_difficulty = work_units(job->difficulty);
    v1_write_notify(&connection->output, &job->block->notify, job->id, bytes_of(job)->salt, clean);
}

static void write_farewell(struct connection *connection)
{
    const struct port_config *port = connection->port;
    if (connection->session.mining)
        v1_write_reconnect(&connection->output, port->reconnect_host, port->reconnect_port);
}

static enum verdict refuse(struct request *share, enum verdict verdict, const char *detail)
{
    share->detail = detail;
    return verdict;
}

static void fill_reserved(u8 reserved[V1_RESERVED_BYTES], const struct request *share)
{
    memcpy(reserved, bytes_of(share->job)->salt, V1_SALT_BYTES);
    memcpy(reserved + V1_SALT_BYTES, bytes_of(share->job)->extranonce1, V1_EXTRANONCE1_BYTES);
    memcpy(reserved + V1_RESERVED_BYTES - V1_EXTRANONCE2_BYTES, share->key, V1_EXTRANONCE2_BYTES);
}

/* For a share whose job is live. */
static enum verdict screen_fields(struct request *share, const struct v1_request *parsed)
{
    const struct session *session = &share->connection->session;
    const struct block *block = share->job->block;
    u32 version = v1_header_field(&block->form, V1_VERSION), time = parsed->submit.time;
    u64 earliest = v1_header_field(&block->form, V1_TIME), now = share->unix_milliseconds / 1000;
    if (time < earliest || time > (now > earliest ? now : earliest) + NTIME_AHEAD_SECONDS)
        return refuse(share, VERDICT_MALFORMED, "ntime is before the job's or too far ahead");
    if (parsed->submit.rolls_version) {
        if (parsed->submit.version_bits & ~session->version_mask)
            return refuse(share, VERDICT_MALFORMED,
                          "version bits are outside the mask from mining.configure");
        version = (version & ~session->version_mask) | parsed->submit.version_bits;
    }
    store_be(share->key + share->key_size, version, 4);
    share->key_size += 4;

    u8 extranonce[V1_RESERVED_BYTES];
    fill_reserved(extranonce, share);
    share->header = header_share_make(block->work, extranonce, version, time, parsed->submit.nonce);
    share->task.item.work = block->work;
    share->task.item.share = &share->header;
    return share_is_duplicate(share) ? VERDICT_DUPLICATE : VERDICT_ACCEPTED;
}

/* All that can be decided without hashing. Accepted here means worth hashing. A share under a name
 * that was not authorised counts against the connection's first worker, so it invents no keys. */
static enum verdict screen(struct request *share, const struct v1_request *parsed)
{
    const struct session *session = &share->connection->session;
    const struct worker *worker = parsed->user ? session_find_worker(session, parsed->user) : NULL;
    if (worker)
        share->worker = worker;
    if (parsed->problem)
        return refuse(share, VERDICT_MALFORMED, parsed->problem);
    memcpy(share->key, parsed->submit.extranonce2, V1_EXTRANONCE2_BYTES);
    store_be(share->key + V1_EXTRANONCE2_BYTES, parsed->submit.time, 4);
    store_be(share->key + V1_EXTRANONCE2_BYTES + 4, parsed->submit.nonce, 4);
    share->key_size = V1_EXTRANONCE2_BYTES + 8;
    if (!session->subscribed || !worker)
        return refuse(share, VERDICT_UNAUTHORIZED, session->subscribed ? NULL : v1_not_subscribed);
    enum verdict verdict = share_find_job(share, parsed->submit.job_id);
    return verdict == VERDICT_ACCEPTED ? screen_fields(share, parsed) : verdict;
}

/* The engine compared the top 64 bits; a tie there is settled on the rest. */
static enum verdict judge(const struct request *share)
{
    const struct hash_item *item = &share->task.item;
    return item->meets_target && meets_wide_target(item->hash, bytes_of(share->job)->target)
               ? VERDICT_ACCEPTED
               : VERDICT_LOW_DIFFICULTY;
}

static void describe_solution(const struct request *share, struct solution *solution)
{
    fill_reserved(solution->extranonce, share);
    solution->time = load32_be(share->key + V1_EXTRANONCE2_BYTES);
    solution->nonce = load32_be(share->key + V1_EXTRANONCE2_BYTES + 4);
    solution->version = load32_be(share->key + V1_EXTRANONCE2_BYTES + 8);
}

static size_t evidence_bytes(const struct job *job)
{
    (void)job;
    return offsetof(struct job_bytes, target);
}

static void take_setting(struct connection *connection, const struct envelope *envelope,
                         const struct v1_request *parsed)
{
    struct session *session = &connection->session;
    struct buffer result = {0};
    if (parsed->method == V1_AUTHORIZE &&
        !session_add_worker(connection, parsed->user, &parsed->login)) {
        session_reply(connection, &envelope->id, VERDICT_UNAUTHORIZED,
                      "this connection has too many workers");
        return;
    }
    if (parsed->method == V1_SUBSCRIBE) {
        session->subscribed = true;
        v1_subscribe_result(&result, session->id, session->extranonce);
    } else if (parsed->method == V1_CONFIGURE) {
        if (parsed->configure.asks_for_rolling)
            session->version_mask = parsed->configure.mask;
        v1_configure_result(&result, envelope, session->version_mask);
    } else if (parsed->method == V1_SUGGEST_DIFFICULTY && !session->fixed) {
        session_set_difficulty(connection, parsed->suggestion);
    }
    struct request *reply = session_reply(connection, &envelope->id, VERDICT_ACCEPTED, NULL);
    reply->result = result.data;
}

static void take_request(struct connection *connection, const struct envelope *envelope)
{
    const struct session *session = &connection->session;
    struct v1_request parsed;
    v1_parse_request(&parsed, envelope);
    struct admission admission = {.verdict = VERDICT_ACCEPTED};
    if (parsed.method == V1_AUTHORIZE && !parsed.problem)
        admission = doorman_check(connection, &parsed.login);
    if (admission.deferred)
        return;
    /* A replay has no daemon to refuse a login, so it is given a line that is refused anyway. */
    bool refused = admission.verdict != VERDICT_ACCEPTED;
    tap_line(connection, envelope, parsed.method != V1_UNKNOWN_METHOD && !refused);

    if (refused) {
        session_reply(connection, &envelope->id, admission.verdict, admission.detail);
        if (admission.verdict == VERDICT_BUSY && !session->workers)
            connection_end(connection);
    } else if (session->workers && (parsed.method == V1_SUBMIT || parsed.method == V1_JUNK)) {
        struct request *share = share_begin(connection, &envelope->id);
        share_admit(share, screen(share, &parsed));
    } else if (parsed.method == V1_SUBMIT) {
        session_reply(connection, &envelope->id, VERDICT_UNAUTHORIZED,
                      session->subscribed ? NULL : v1_not_subscribed);
    } else if (parsed.problem) {
        session_reply(connection, &envelope->id,
                      parsed.method == V1_AUTHORIZE ? VERDICT_UNAUTHORIZED : VERDICT_MALFORMED,
                      parsed.problem);
    } else {
        take_setting(connection, envelope, &parsed);
    }
}

/* The first job waits until the miner has been answered on both subscribe and authorize: some take
 * whatever line comes next as the answer. */
static void answer(struct connection *connection, const struct request *request)
{
    struct session *session = &connection->session;
    if (request->result)
        v1_write_result(&connection->output, &request->id, request->result);
    else
        v1_write_verdict(&connection->output, &request->id, request->verdict, request->detail);
    if (!session->mining && session->subscribed && session->workers &&
        !connection->requests.first) {
        session->mining = true;
        session_push_job(connection, true);
    }
}

const struct dialect v1_dialect = {
    .take_request = take_request,
    .answer = answer,
    .judge = judge,
    .describe_solution = describe_solution,
    .fill_job = fill_job,
    .write_job = write_job,
    .write_farewell = write_farewell,
    .job_bytes = sizeof(struct job_bytes),
    .evidence_bytes = evidence_bytes,
    .refresh_seconds = 55,
    /* Any of these shares may be a block, and none says so before it is hashed. */
    .backlog_seconds = 0.02,
};
