#include "server/connections/session.h"

#include "proto/memory.h"
#include "server/base/process.h"
#include "server/connections/connection.h"
#include "server/verify/share.h"

#include <math.h>
#include <string.h>

enum { IDLE_SECONDS = 15 * 60, JUNK_IN_A_ROW_MAX = 100 };

static const struct cn_job *issue_job(struct connection *connection)
{
    const struct port_config *port = connection->port;
    struct shard *shard = connection->shard;
    const struct cn_template *block = &shard->pools[port->pool->index].block;
    struct cn_job job = {
        .height = block->height,
        .algo = port->pool->algo,
        .target = cn_target_make(connection->session.difficulty, port->short_targets),
    };
    u8 extranonce[EXTRANONCE_BYTES];
    extranonce_next(&shard->services->extranonces, extranonce);
    cn_hashing_blob(job.blob, block, extranonce, sizeof extranonce);
    if (port->nicehash) /* never zero: some miners tell the mode only by that */
        job.blob[CN_NICEHASH_OFFSET] = (u8)(1 + connection->session.id % 255);
    return &job_book_add(&connection->session.jobs, &job, connection_input_marks(connection))->sent;
}

static bool is_mining(const struct connection *connection)
{
    return connection->session.id && connection_takes_input(connection);
}

static void push_job(struct connection *connection)
{
    if (!is_mining(connection))
        return;
    cn_write_job(&connection->output, NULL, connection->session.id, issue_job(connection));
    connection_stir(connection);
}

void session_new_block(struct connection *connection)
{
    if (!is_mining(connection)) /* if it is ending, all its lines came before this block */
        return;
    job_book_expire(&connection->session.jobs, connection_input_marks(connection));
    push_job(connection);
}

static u64 within_limits(const struct port_config *port, u128 difficulty)
{
    return difficulty < port->min_difficulty   ? port->min_difficulty
           : difficulty > port->max_difficulty ? port->max_difficulty
                                               : (u64)difficulty;
}

void session_review_difficulty(struct connection *connection)
{
    struct session *session = &connection->session;
    const struct port_config *port = connection->port;
    if (!session->varies)
        return;
    bool overloaded = connection->held_back || shard_is_overloaded(connection->shard, port->pool);
    double current = (double)session->difficulty;
    double factor = vardiff_review(&session->vardiff, current, port->share_seconds,
                                   shard_now(connection->shard), overloaded);
    u64 wanted =
        factor == 1 ? session->difficulty : within_limits(port, (u128)round(current * factor));
    if (wanted != session->difficulty) {
        session->difficulty = wanted;
        push_job(connection);
    }
}

static struct request *reply(struct connection *connection, const struct request_id *id,
                             enum verdict verdict, const char *detail)
{
    struct request *request = connection_add_request(connection, id);
    request->verdict = verdict;
    request->detail = detail;
    request->ready = true;
    return request;
}

static void log_in(struct connection *connection, const struct cn_request *parsed)
{
    struct session *session = &connection->session;
    const struct port_config *port = connection->port;
    const struct login *login = &parsed->login;
    if (parsed->problem || !parsed->offers_algo) {
        char detail[128];
        snprintf(detail, sizeof detail, "this port mines %s, which the miner does not offer",
                 port->pool->algo->name);
        cn_write_verdict(&connection->output, &parsed->id, VERDICT_MALFORMED,
                         parsed->problem ? parsed->problem : detail);
        connection->shard->counters.junk++;
        connection_end(connection); /* xmrig would leave the socket open */
        return;
    }
    random_bytes(&session->id, sizeof session->id);
    session->id = session->id / 2 + 1; /* not 0, and job ids count up from it without wrapping */
    session->jobs = (struct job_book){.first_id = session->id + 1, .next_id = session->id + 1};
    session->miner = must_have(strdup(login->miner));
    session->worker = must_have(strdup(login->worker));
    session->difficulty =
        login->fixes_difficulty ? within_limits(port, login->difficulty.whole) : port->difficulty;
    session->varies = port->vardiff && !login->fixes_difficulty;
    session->vardiff.since = shard_now(connection->shard);
    cn_write_login(&connection->output, &parsed->id, session->id, issue_job(connection),
                   port->nicehash);
}

/* Before login every reply is ready at once, so log_in can write its own straight out. */
static void take_before_login(struct connection *connection, const struct cn_request *parsed)
{
    if (parsed->method == CN_LOGIN) {
        log_in(connection, parsed);
        return;
    }
    connection->shard->counters.junk++;
    if (parsed->method == CN_JUNK || parsed->method == CN_UNKNOWN_METHOD)
        reply(connection, &parsed->id, VERDICT_MALFORMED, parsed->problem);
    else
        reply(connection, &parsed->id, VERDICT_UNAUTHORIZED, NULL);
}

static void take_share(struct connection *connection, const struct cn_request *parsed, u64 arrival)
{
    struct session *session = &connection->session;
    struct request *share = connection_add_request(connection, &parsed->id);
    share_admit(share, parsed, arrival);
    if (!share->holds_nonce)
        return;
    if (share->job == session->jobs.newest && share->job->nonces.used >= JOB_SHARES_TO_RETIRE)
        push_job(connection);
    session->vardiff.work += (double)share->job->sent.target.difficulty;
    session_review_difficulty(connection);
}

static void take_after_login(struct connection *connection, const struct cn_request *parsed,
                             u64 arrival)
{
    switch (parsed->method) {
    case CN_SUBMIT:
    case CN_JUNK: /* it may have been a share */
        take_share(connection, parsed, arrival);
        break;
    case CN_LOGIN:
        reply(connection, &parsed->id, VERDICT_MALFORMED, "already logged in");
        break;
    case CN_UNKNOWN_METHOD:
        reply(connection, &parsed->id, VERDICT_MALFORMED, parsed->problem);
        break;
    case CN_KEEPALIVED:
    case CN_GETJOB:
        if (parsed->session_id != connection->session.id)
            reply(connection, &parsed->id, VERDICT_UNAUTHORIZED, NULL);
        else
            reply(connection, &parsed->id, VERDICT_ACCEPTED, NULL)->reply =
                parsed->method == CN_GETJOB ? REPLY_JOB : REPLY_KEEPALIVED;
    }
}

static void take_request(struct connection *connection, const struct cn_request *parsed,
                         u64 arrival)
{
    struct session *session = &connection->session;
    if (session->id)
        take_after_login(connection, parsed, arrival);
    else
        take_before_login(connection, parsed);
    if (session->id && parsed->method != CN_JUNK) {
        session->junk_in_a_row = 0;
        connection_extend(connection, IDLE_SECONDS);
    } else if (++session->junk_in_a_row == JUNK_IN_A_ROW_MAX) {
        connection_end(connection);
    }
}

void session_take_line(struct connection *connection, const struct line *line)
{
    struct cn_request parsed;
    cn_parse_request(&parsed, line->text, line->size, connection->port->pool->algo);
    take_request(connection, &parsed, line->offset);
}

void session_refuse_long_line(struct connection *connection)
{
    struct cn_request parsed = {
        .method = CN_JUNK, .id = {"null"}, .problem = "the line is longer than 16384 bytes"};
    take_request(connection, &parsed, 0);
    connection_end(connection);
}

void session_answer(struct connection *connection, const struct request *request)
{
    struct buffer *out = &connection->output;
    if (request->reply ==
        REPLY_JOB) /* made only now, so that it is never older than a pushed one */
        cn_write_job(out, &request->id, connection->session.id, issue_job(connection));
    else if (request->reply == REPLY_KEEPALIVED)
        cn_write_keepalived(out, &request->id);
    else
        cn_write_verdict(out, &request->id, request->verdict, request->detail);
}

void session_free(struct session *session)
{
    job_book_free(&session->jobs);
    free(session->miner);
    free(session->worker);
}
