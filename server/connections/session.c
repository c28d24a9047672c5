#include "server/connections/session.h"

#include "proto/memory.h"
#include "server/base/process.h"
#include "server/capture/script.h"
#include "server/capture/tap.h"
#include "server/connections/connection.h"

enum { IDLE_SECONDS = 15 * 60, JUNK_IN_A_ROW_MAX = 100, WORKERS_MAX = 1024, VARDIFF_DIGITS = 3 };
/* Names are free to invent, so those past a connection's first few come from the node's stock.
 * As many again are kept for connections that have had a share accepted. */
enum { OWN_WORKERS = 8, EXTRA_WORKERS_MAX = 100000 };

void session_set_id(struct session *session, u64 id)
{
    session->id = id;
    session->jobs.first_id = session->jobs.next_id = id + 1;
}

void session_open(struct connection *connection)
{
    struct session *session = &connection->session;
    u64 random;
    random_bytes(&random, sizeof random);
    session_set_id(session,
                   random / 2 + 1); /* not 0, and job ids count up from it without wrapping */
    session->dialect = dialect_of(connection->port->pool->algo);
    session->difficulty = connection->port->difficulty;
    extranonce_next(&connection->shard->services->extranonces, session->extranonce);
    tap_open(connection);
}

const struct job *session_add_job(struct connection *connection, const struct job_order *order)
{
    struct session *session = &connection->session;
    struct job *job = job_new(order->block, order->difficulty, session->dialect->job_bytes);
    if (order->clean)
        job_book_expire(&session->jobs, order->input);
    job_book_add(&session->jobs, job, order->input);
    session->dialect->fill_job(connection, job, order->extranonce);
    session->job_sent_at = shard_now(connection->shard);
    tap_job(connection, order);
    return job;
}

const struct job *session_next_job(struct connection *connection, bool clean)
{
    struct shard *shard = connection->shard;
    if (shard->services->script || !connection_pool(connection)->has_work)
        return NULL;
    struct job_order order = {
        .block = connection_pool(connection)->block,
        .difficulty = connection->session.difficulty,
        .clean = clean,
        .input = connection_input_marks(connection),
    };
    extranonce_next(&shard->services->extranonces, order.extranonce);
    return session_add_job(connection, &order);
}

/* A connection that is ending sent all its lines before now, so nothing makes them stale. */
void session_push_job(struct connection *connection, bool clean)
{
    if (!connection->session.mining || !connection_takes_input(connection))
        return;
    clean |= !connection->session.jobs.newest;
    const struct job *job = session_next_job(connection, clean);
    if (job)
        connection->session.dialect->write_job(connection, job, clean);
    connection_stir(connection);
}

void session_set_difficulty(struct connection *connection, struct work wanted)
{
    const struct port_config *port = connection->port;
    if (port->pool->algo->family != FAMILY_HEADER)
        wanted = (struct work){.whole = wanted.whole + (wanted.fraction >= WORK_ONE / 2)};
    if (work_units(wanted) < work_units(port->min_difficulty))
        wanted = port->min_difficulty;
    if (work_units(wanted) > work_units(port->max_difficulty))
        wanted = port->max_difficulty;
    if (work_units(wanted) == work_units(connection->session.difficulty))
        return;
    connection->session.difficulty = wanted;
    connection->session.vardiff = (struct vardiff){.since = shard_now(connection->shard)};
    session_push_job(connection, false);
}

static void review_difficulty(struct connection *connection)
{
    struct session *session = &connection->session;
    const struct port_config *port = connection->port;
    if (!port->vardiff || session->fixed || !connection_pool(connection)->has_work)
        return;
    bool overloaded = connection->held_back || shard_is_overloaded(connection->shard, port->pool);
    double current = work_to_double(session->difficulty);
    double factor = vardiff_review(&session->vardiff, current, port->share_seconds,
                                   shard_now(connection->shard), overloaded);
    /* Whole steps are exact, so that rounding cannot carry one past its bound. */
    if (factor == VARDIFF_MOST_UP || factor == VARDIFF_MOST_DOWN)
        session_set_difficulty(connection, work_rounded(current * factor, 15));
    else if (factor != 1)
        session_set_difficulty(connection, work_rounded(current * factor, VARDIFF_DIGITS));
}

void session_count_share(struct connection *connection, const struct job *job)
{
    struct session *session = &connection->session;
    session->vardiff.work += work_to_double(job->difficulty);
    if (job == session->jobs.newest && job->keys.used >= JOB_SHARES_TO_RETIRE)
        session_push_job(connection, false);
    review_difficulty(connection);
}

void session_tick(struct connection *connection)
{
    struct session *session = &connection->session;
    if (!session->mining)
        return;
    const struct shard_pool *pool = connection_pool(connection);
    if (!pool->has_work && connection_takes_input(connection) &&
        shard_now(connection->shard) - pool->work_ended_at >
            connection->port->pool->source.grace_seconds)
        connection_drain(connection, IDLE_SECONDS); /* so that the miner turns to its next pool */
    review_difficulty(connection);
    if (shard_now(connection->shard) - session->job_sent_at > session->dialect->refresh_seconds)
        session_push_job(connection, false);
}

const struct worker *session_find_worker(const struct session *session, const char *login)
{
    const struct worker *worker = session->workers;
    while (worker && strcmp(worker->login, login) != 0)
        worker = worker->next;
    return worker;
}

static struct worker *worker_new(const char *text, const struct login *login)
{
    size_t miner_size = strlen(login->miner), name_size = strlen(login->worker);
    struct worker *worker =
        must_have(calloc(1, sizeof *worker + strlen(text) + miner_size + name_size + 2));
    char *miner = stpcpy(worker->login, text) + 1, *name = stpcpy(miner, login->miner);
    stpcpy(name, login->worker);
    worker->miner = (struct span){miner, miner_size};
    worker->name = (struct span){name, name_size};
    return worker;
}

bool session_add_worker(struct connection *connection, const char *text, const struct login *login)
{
    struct session *session = &connection->session;
    if (!session->workers)
        session->vardiff.since = shard_now(connection->shard);
    struct worker **place = &session->workers;
    size_t count = 0;
    for (; *place && strcmp((*place)->login, text) != 0; place = &(*place)->next)
        count++;
    _Atomic uint64_t *extra = &connection->shard->services->extra_workers;
    bool is_extra = !*place && count >= OWN_WORKERS;
    u64 stock = connection->conduct.proven ? 2 * EXTRA_WORKERS_MAX : EXTRA_WORKERS_MAX;
    if (count == WORKERS_MAX || (is_extra && *extra >= stock))
        return false;
    *extra += is_extra;
    if (!*place)
        *place = worker_new(text, login);
    if (login->fixes_difficulty && !session->fixed) {
        session->fixed = true;
        session_set_difficulty(connection, login->difficulty);
    }
    return true;
}

struct request *session_reply(struct connection *connection, const struct request_id *id,
                              enum verdict verdict, const char *detail)
{
    struct request *request = connection_add_request(connection, id);
    request->verdict = verdict;
    request->detail = detail;
    request->ready = true;
    if (verdict != VERDICT_ACCEPTED && !connection->session.workers)
        connection->shard->counters.junk++;
    return request;
}

void session_take_line(struct connection *connection, const struct line *line)
{
    struct session *session = &connection->session;
    if (!connection->shard->services->script)
        session->arrival = (struct arrival){line->offset, unix_microseconds() / 1000};
    else if (script_take_cue(connection, line))
        return;
    struct envelope envelope;
    envelope_open(&envelope, line->text, line->size);
    session->line = line;
    session->dialect->take_request(connection, &envelope);
    session->lines_taken += !session->awaits_daemon;
    if (session->workers && envelope.method) {
        session->junk_in_a_row = 0;
        connection_extend(connection, IDLE_SECONDS);
    } else if ((!session->awaits_daemon && ++session->junk_in_a_row == JUNK_IN_A_ROW_MAX) ||
               line->size > STRATUM_LINE_MAX) {
        connection_end(connection);
    }
    envelope_close(&envelope);
}

void session_free(struct connection *connection)
{
    struct session *session = &connection->session;
    size_t count = 0;
    job_book_free(&session->jobs);
    for (struct worker *worker; (worker = session->workers); free(worker), count++)
        session->workers = worker->next;
    if (count > OWN_WORKERS)
        connection->shard->services->extra_workers -= count - OWN_WORKERS;
}
