#include "server/load/crew.h"

#include "proto/memory.h"
#include "server/base/mailbox.h"
#include "server/base/process.h"
#include "server/load/miner.h"

#include <math.h>

#define SILENCE_SECONDS 60.0
#define INTERRUPTED_SILENCE_SECONDS 5.0
#define HASH_AHEAD_SECONDS 1.0

enum {
    LOGINS_AT_ONCE = 128,
    ATTEMPTS_IN_A_ROW = 256,
    ATTEMPTS_UNDER_WAY = 1 << 17,
};

/* A place in one of the crew's queues, which holds a member once at most. */
struct seat {
    struct link link;
    bool taken;
};

struct member {
    struct miner miner;
    struct crew *crew;
    uv_tcp_t tcp;
    uv_connect_t connect;
    enum { OFFLINE, JOINING, MINING, LEAVING, CLOSING } state;
    uint64_t left;    /* shares still to send */
    uint64_t hashing; /* attempts with the engines */
    struct seat finder, sender, writer;
};

struct crew {
    struct load_board *board;
    const struct load_plan *plan;
    pthread_t thread;
    uv_loop_t loop;
    uv_timer_t tick;
    uv_prepare_t turn_end;
    struct hash_client client;
    struct mailbox hashed;
    struct member *members;
    size_t count, started, joining, hashing;
    struct queue finders, senders, writers; /* who lacks stock, has a share to send, has output */
    bool stocked, closed;
    uint64_t left, turns, churned;
    double heard_at;
    struct load_report report;
};

void load_fail(struct load_board *board, const struct failure *failure)
{
    if (!atomic_exchange(&board->failed, true))
        board->failure = *failure;
}

static void check(struct crew *crew, int status)
{
    if (status >= 0 || status == UV_ECANCELED)
        return;
    struct failure failure;
    failure_set(&failure, "%s: %s", address_format(&crew->plan->server).text,
                status == UV_EOF      ? "the server hung up"
                : status == UV_EMFILE ? "too many open files; raise ulimit -n"
                                      : uv_strerror(status));
    load_fail(crew->board, &failure);
}

static void sit(struct queue *queue, struct seat *seat)
{
    if (!seat->taken)
        queue_push(queue, &seat->link);
    seat->taken = true;
}

static struct seat *stand_up(struct queue *queue)
{
    struct seat *seat = CONTAINER_OF(queue_pop(queue), struct seat, link);
    seat->taken = false;
    return seat;
}

/* This crew's part of something that the whole swarm does. */
static double part_of(const struct crew *crew, uint64_t whole)
{
    return (double)whole * (double)crew->count / (double)crew->plan->miners;
}

static uint64_t attempts_needed(const struct member *member)
{
    const struct load_plan *plan = member->crew->plan;
    uint64_t wanted = plan->rate ? 2 * plan->rate / plan->miners + 1 : 2 * plan->in_flight;
    if (plan->shares && !member->crew->stocked)
        wanted = STOCK_MAX;
    return miner_attempts_needed(&member->miner, wanted < member->left ? wanted : member->left,
                                 member->hashing);
}

static bool can_send(const struct member *member)
{
    const struct load_plan *plan = member->crew->plan;
    return member->state == MINING && member->left && miner_has_share(&member->miner) &&
           (plan->rate || member->miner.unanswered.count < plan->in_flight);
}

static void join(struct member *member);

static void on_closed(uv_handle_t *handle)
{
    struct member *member = CONTAINER_OF(handle, struct member, tcp);
    member->state = OFFLINE;
    if (!member->crew->closed) {
        member->crew->report.reconnections++;
        join(member);
    }
}

static void hang_up(struct member *member)
{
    if (member->state == OFFLINE || member->state == CLOSING)
        return;
    member->state = CLOSING;
    uv_close((uv_handle_t *)&member->tcp, on_closed);
}

/* Call after anything has changed for a member. */
static void review(struct member *member)
{
    struct crew *crew = member->crew;
    if (member->state == LEAVING && !member->miner.unanswered.count)
        hang_up(member);
    if (can_send(member))
        sit(&crew->senders, &member->sender);
    if (attempts_needed(member))
        sit(&crew->finders, &member->finder);
    if (member->miner.output.size)
        sit(&crew->writers, &member->writer);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    struct member *member = CONTAINER_OF(stream, struct member, tcp);
    struct crew *crew = member->crew;
    check(crew, size < 0 ? (int)size : 0);
    if (size <= 0)
        return;
    uint64_t answered = crew->report.answered;
    struct failure failure;
    if (!miner_read(&member->miner, buffer->base, (size_t)size, &crew->report, &failure))
        load_fail(crew->board, &failure);
    if (member->state == JOINING && miner_is_ready(&member->miner)) {
        member->state = MINING;
        crew->joining--;
        crew->board->logged_in++;
        crew->heard_at = monotonic_seconds();
    }
    if (crew->report.answered > answered) {
        crew->board->answered += crew->report.answered - answered;
        crew->heard_at = monotonic_seconds();
        crew->report.seconds = crew->heard_at - crew->board->started_at;
    }
    review(member);
}

static void on_connected(uv_connect_t *request, int status)
{
    struct member *member = CONTAINER_OF(request, struct member, connect);
    if (!status)
        status = uv_read_start(request->handle, lend_read_buffer, on_read);
    check(member->crew, status);
    if (status)
        return;
    miner_connect(&member->miner);
    review(member);
}

static void join(struct member *member)
{
    struct crew *crew = member->crew;

    member->state = JOINING;
    crew->joining++;
    uv_tcp_init(&crew->loop, &member->tcp);
    check(crew, tcp_connect(&member->connect, &member->tcp, &crew->plan->server,
                            (uint64_t)(member - crew->members), crew->plan->miners, on_connected));
}

static void deliver(struct hash_client *client, struct queue *tasks)
{
    mailbox_post(&CONTAINER_OF(client, struct crew, client)->hashed, tasks);
}

static void on_hashed(struct mailbox *mailbox, struct link *letter)
{
    struct crew *crew = CONTAINER_OF(mailbox, struct crew, hashed);
    struct attempt *attempt = CONTAINER_OF(task_of(letter), struct attempt, task);
    struct member *member = CONTAINER_OF(attempt->miner, struct member, miner);
    crew->hashing--;
    member->hashing--;
    if (attempt->task.unchecked) {
        load_fail(crew->board, &(struct failure){"there is no memory to find shares with"});
    } else if (attempt->task.item.meets_target) {
        crew->board->found++;
        crew->report.found_late += crew->board->phase == SENDING;
    }
    miner_keep(attempt);
    review(member);
}

static const struct algo *first_finders_algo(const struct crew *crew)
{
    const struct miner_job *job =
        CONTAINER_OF(crew->finders.first, struct member, finder.link)->miner.job;
    return job ? job->algo : crew->plan->algo;
}

/* For one algorithm. While the pool changes to another, the rest wait for the next turn. */
static void find_shares(struct crew *crew)
{
    if (!crew->finders.first)
        return;
    struct queue attempts = {0}, done = {0};
    const struct algo *algo = first_finders_algo(crew);
    int64_t room = hasher_room(crew->board->hasher, algo, HASH_AHEAD_SECONDS);
    while (crew->finders.first && first_finders_algo(crew) == algo && room > 0 &&
           crew->hashing < ATTEMPTS_UNDER_WAY) {
        struct member *member = CONTAINER_OF(stand_up(&crew->finders), struct member, finder);
        uint64_t needed = attempts_needed(member),
                 fair = (uint64_t)room / (crew->finders.count + 1) + 1;
        for (uint64_t i = 0; i < needed && i < fair && i < ATTEMPTS_IN_A_ROW; i++, room--) {
            queue_push(&attempts, &miner_attempt(&member->miner, &crew->client)->task.item.link);
            member->hashing++;
            crew->hashing++;
        }
        review(member);
    }
    hasher_submit(crew->board->hasher, &attempts, &done);
    for (struct link *link; (link = queue_pop(&done));)
        on_hashed(&crew->hashed, link);
}

/* At a fixed rate a share that is late keeps the time at which it was due. Turns for which nothing
 * has been found are let go, as that wait is not the server's. */
static void send_shares(struct crew *crew)
{
    const struct load_plan *plan = crew->plan;
    double now = monotonic_seconds(), rate = part_of(crew, plan->rate),
           start = crew->board->started_at;
    while (crew->senders.first) {
        double due = plan->rate ? start + (double)crew->turns / rate : now;
        if (due > now)
            return;
        struct member *member = CONTAINER_OF(stand_up(&crew->senders), struct member, sender);
        if (!can_send(member))
            continue;
        miner_submit(&member->miner, due, &crew->report);
        member->left--;
        crew->left--;
        crew->turns++;
        review(member);
    }
    crew->turns = (uint64_t)fmax((double)crew->turns, (now - start) * rate);
}

static void churn(struct crew *crew)
{
    double due = (monotonic_seconds() - crew->board->started_at) * part_of(crew, crew->plan->churn);
    for (; (double)crew->churned + 1 <= due; crew->churned++) {
        struct member *member = &crew->members[crew->churned % crew->count];
        if (member->state == MINING)
            member->state = LEAVING;
        review(member);
    }
}

static void on_sent(uv_stream_t *stream, int status)
{
    check(CONTAINER_OF(stream, struct member, tcp)->crew, status);
}

static void on_turn_end(uv_prepare_t *handle)
{
    struct crew *crew = CONTAINER_OF(handle, struct crew, turn_end);
    enum load_phase phase = crew->board->phase;
    while (phase == LOGGING_IN && crew->started < crew->count && crew->joining < LOGINS_AT_ONCE)
        join(&crew->members[crew->started++]);
    if (phase == SENDING || (phase == FINDING && !crew->stocked && !crew->board->found_enough))
        find_shares(crew);
    if (phase == SENDING)
        send_shares(crew);
    while (crew->writers.first) {
        struct member *member = CONTAINER_OF(stand_up(&crew->writers), struct member, writer);
        if (member->state != CLOSING &&
            !stream_send((uv_stream_t *)&member->tcp, &member->miner.output, on_sent))
            check(crew, UV_EPIPE);
    }
}

static void close_all(struct crew *crew)
{
    crew->closed = true;
    mailbox_close(&crew->hashed);
    uv_close((uv_handle_t *)&crew->tick, NULL);
    uv_close((uv_handle_t *)&crew->turn_end, NULL);
    for (size_t i = 0; i < crew->count; i++)
        hang_up(&crew->members[i]);
}

static void on_tick(uv_timer_t *timer)
{
    struct crew *crew = CONTAINER_OF(timer, struct crew, tick);
    struct load_board *board = crew->board;
    enum load_phase phase = board->phase;
    bool answers_due = crew->report.answered < crew->report.sent;
    if (!answers_due && !crew->joining)
        crew->heard_at = monotonic_seconds();
    double silence = monotonic_seconds() - crew->heard_at;
    check(crew, silence > SILENCE_SECONDS ? UV_ETIMEDOUT : 0);
    if (board->interrupted && answers_due && silence > INTERRUPTED_SILENCE_SECONDS)
        load_fail(board, &(struct failure){"stopped with shares unanswered"});
    if (phase == FINDING && !crew->stocked && (!crew->finders.first || board->found_enough) &&
        !crew->hashing) {
        crew->stocked = true;
        board->crews_stocked++;
    }
    if (phase == SENDING)
        churn(crew);
    bool is_over = phase == FINISHING || (phase == SENDING && !crew->left);
    if (is_over && !crew->hashing && (!answers_due || board->failed))
        close_all(crew);
}

static void *run(void *argument)
{
    struct crew *crew = argument;
    uv_run(&crew->loop, UV_RUN_DEFAULT);
    crew->board->crews_ended++;
    return NULL;
}

struct crew *crew_start(struct load_board *board, size_t index)
{
    const struct load_plan *plan = board->plan;
    struct crew *crew = NEW(struct crew);
    crew->board = board;
    crew->plan = plan;
    crew->client.deliver = deliver;
    crew->heard_at = monotonic_seconds();
    crew->members = NEW_ARRAY(struct member, plan->miners / plan->threads + 1);
    for (size_t number = index; number < plan->miners; number += plan->threads) {
        struct member *member = &crew->members[crew->count++];
        member->crew = crew;
        member->left = plan->shares
                           ? plan->shares / plan->miners + (number < plan->shares % plan->miners)
                           : UINT64_MAX / plan->miners;
        crew->left += member->left;
        miner_open(&member->miner, plan, number);
    }
    open_loop(&crew->loop);
    mailbox_open(&crew->hashed, &crew->loop, on_hashed);
    uv_prepare_init(&crew->loop, &crew->turn_end);
    uv_prepare_start(&crew->turn_end, on_turn_end);
    uv_timer_init(&crew->loop, &crew->tick);
    uv_timer_start(&crew->tick, on_tick, 1, 1);
    crew->thread = start_thread("crew", run, crew);
    return crew;
}

void crew_join(struct crew *crew, struct load_report *report)
{
    pthread_join(crew->thread, NULL);
    uv_loop_close(&crew->loop);
    report->sent += crew->report.sent;
    report->answered += crew->report.answered;
    report->wrong += crew->report.wrong;
    report->found_late += crew->report.found_late;
    report->reconnections += crew->report.reconnections;
    report->seconds = fmax(report->seconds, crew->report.seconds);
    for (size_t i = 0; i < VERDICT_COUNT; i++) {
        report->verdicts[i] += crew->report.verdicts[i];
        report->meant[i] += crew->report.meant[i];
    }
    latencies_merge(&report->latencies, &crew->report.latencies);
    for (size_t i = 0; i < crew->count; i++)
        miner_close(&crew->members[i].miner);
    free(crew->members);
    free(crew);
}
