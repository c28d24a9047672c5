#include "server/load/swarm.h"

#include "proto/memory.h"
#include "server/base/mailbox.h"
#include "server/base/process.h"
#include "server/load/miner.h"

#include <math.h>

#define HASH_AHEAD_SECONDS 1.0
#define SILENCE_SECONDS 60.0

struct member {
    struct miner miner;
    struct swarm *swarm;
    uv_tcp_t tcp;
    uv_connect_t connect;
    uint64_t wanted;  /* how much stock to hold */
    uint64_t hashing; /* attempts with the engines */
};

struct swarm {
    const struct swarm_options *options;
    struct swarm_report *report;
    struct failure *failure;
    enum { LOGGING_IN, FINDING, SENDING, FINISHING, CLOSED } phase;
    bool failed;
    uv_loop_t loop;
    uv_timer_t tick;
    struct hasher *hasher;
    struct hash_client client;
    struct mailbox hashed;
    struct member *members;
    size_t logged_in, hashing, next_finder, next_sender;
    uint64_t submitted; /* shares out of stock */
    uint64_t skipped;   /* turns to send that found no share */
    double started_at, heard_at, reported_at;
    double steady_since;
    uint64_t steady_from;
    char read_buffer[64 << 10];
};

static void abort_run(struct swarm *swarm)
{
    swarm->failed = true;
    swarm->phase = FINISHING;
}

static void check(struct swarm *swarm, int status)
{
    if (status >= 0 || swarm->failed || swarm->phase == CLOSED)
        return;
    failure_set(swarm->failure, "%s: %s", address_format(&swarm->options->server).text,
                status == UV_EOF ? "the server hung up" : uv_strerror(status));
    abort_run(swarm);
}

static void on_sent(uv_stream_t *stream, int status)
{
    check(CONTAINER_OF(stream, struct member, tcp)->swarm, status);
}

static void flush(struct member *member)
{
    if (!stream_send((uv_stream_t *)&member->tcp, &member->miner.output, on_sent))
        check(member->swarm, UV_EPIPE);
}

static bool submit(struct member *member, double due)
{
    struct swarm *swarm = member->swarm;
    if (!swarm->options->shares)
        miner_drop_stale_stock(&member->miner);
    if (swarm->phase != SENDING || !member->miner.stock.first)
        return false;
    miner_submit(&member->miner, due, swarm->report);
    if (++swarm->submitted == swarm->options->shares)
        swarm->phase = FINISHING;
    return true;
}

static void send_up_to_limit(struct member *member)
{
    const struct swarm_options *options = member->swarm->options;
    while (!options->rate && member->miner.unanswered.count < options->in_flight &&
           submit(member, monotonic_seconds()))
        ;
    flush(member);
}

static void send_due(struct swarm *swarm, double now)
{
    const struct swarm_options *options = swarm->options;
    for (uint64_t empty = 0; options->rate && swarm->phase == SENDING;) {
        double due =
            swarm->started_at + (double)(swarm->submitted + swarm->skipped) / (double)options->rate;
        if (due > now)
            return;
        struct member *member = &swarm->members[swarm->next_sender++ % options->miners];
        empty = submit(member, due) ? 0 : empty + 1;
        swarm->skipped += empty >= options->miners;
        flush(member);
    }
}

static void note_pace(struct swarm *swarm, double now)
{
    struct swarm_report *report = swarm->report;
    uint64_t tenth = swarm->options->shares / 10;
    report->seconds = now - swarm->started_at;
    if (report->answered < tenth || !swarm->steady_from) {
        swarm->steady_since = now;
        swarm->steady_from = report->answered;
    } else if (report->answered <= 9 * tenth) {
        report->steady_rate =
            (double)(report->answered - swarm->steady_from) / (now - swarm->steady_since);
    }
}

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct swarm *swarm = CONTAINER_OF(handle, struct member, tcp)->swarm;
    *buffer = (uv_buf_t){swarm->read_buffer, sizeof swarm->read_buffer};
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    struct member *member = CONTAINER_OF(stream, struct member, tcp);
    struct swarm *swarm = member->swarm;
    check(swarm, size < 0 ? (int)size : 0);
    if (size <= 0 || swarm->failed)
        return;
    bool was_in = member->miner.session[0];
    uint64_t answered = swarm->report->answered;
    if (!miner_read(&member->miner, buffer->base, (size_t)size, swarm->report, swarm->failure))
        abort_run(swarm);
    swarm->logged_in += !was_in && member->miner.session[0];
    if (swarm->report->answered > answered) {
        swarm->heard_at = monotonic_seconds();
        note_pace(swarm, swarm->heard_at);
    }
    send_up_to_limit(member);
}

static void on_connected(uv_connect_t *request, int status)
{
    struct member *member = CONTAINER_OF(request, struct member, connect);
    struct swarm *swarm = member->swarm;
    if (!status)
        status = uv_read_start(request->handle, lend_buffer, on_read);
    check(swarm, status);
    if (status)
        return;
    size_t number = (size_t)(member - swarm->members);
    char name[64];
    snprintf(name, sizeof name, "%s%zu.rig%zu", member->miner.dishonest ? "cheat" : "miner",
             number / 4, number % 4);
    uv_tcp_nodelay(&member->tcp, true);
    miner_log_in(&member->miner, swarm->options->login ? swarm->options->login : name);
    flush(member);
}

static void deliver(struct hash_client *client, struct queue *tasks)
{
    mailbox_post(&CONTAINER_OF(client, struct swarm, client)->hashed, tasks);
}

static void on_hashed(struct mailbox *mailbox, struct link *letter)
{
    struct swarm *swarm = CONTAINER_OF(mailbox, struct swarm, hashed);
    struct attempt *attempt = attempt_of(letter);
    struct member *member = CONTAINER_OF(attempt->miner, struct member, miner);
    swarm->hashing--;
    member->hashing--;
    if (!attempt->task.item.meets_target || member->miner.stock.count >= member->wanted) {
        free(attempt);
        return;
    }
    queue_push(&member->miner.stock, letter);
    swarm->report->found++;
    send_up_to_limit(member);
}

static bool needs_stock(const struct member *member)
{
    const struct miner *miner = &member->miner;
    return miner->stock.count + member->hashing / miner->job.target.difficulty < member->wanted;
}

static void find_shares(struct swarm *swarm)
{
    size_t count = swarm->options->miners;
    int64_t room = hasher_room(swarm->hasher, swarm->members[0].miner.job.algo, HASH_AHEAD_SECONDS);
    struct queue attempts = {0};
    for (size_t content = 0; room > 0 && content < count;) {
        struct member *member = &swarm->members[swarm->next_finder++ % count];
        content = needs_stock(member) ? 0 : content + 1;
        if (content)
            continue;
        queue_push(&attempts, &miner_next_attempt(&member->miner, &swarm->client)->task.item.link);
        member->hashing++;
        swarm->hashing++;
        room--;
    }
    hasher_submit(swarm->hasher, &attempts);
}

static void close_hasher(struct swarm *swarm)
{
    if (swarm->hasher)
        hasher_close(swarm->hasher);
    swarm->hasher = NULL;
}

static void start_finding(struct swarm *swarm)
{
    struct hasher_options options = swarm->options->hasher;
    options.gpu.algos[algo_index(swarm->members[0].miner.job.algo)] = true;
    swarm->phase = FINDING;
    if (!(swarm->hasher = hasher_start(&options, swarm->failure)))
        abort_run(swarm);
}

static void start_sending(struct swarm *swarm)
{
    if (swarm->options->shares) /* the server may want the same GPU's memory */
        close_hasher(swarm);
    swarm->phase = SENDING;
    swarm->started_at = monotonic_seconds();
    for (size_t i = 0; i < swarm->options->miners; i++)
        send_up_to_limit(&swarm->members[i]);
}

static void close_all(struct swarm *swarm)
{
    swarm->phase = CLOSED;
    close_hasher(swarm);
    mailbox_close(&swarm->hashed);
    uv_close((uv_handle_t *)&swarm->tick, NULL);
    for (size_t i = 0; i < swarm->options->miners; i++)
        uv_close((uv_handle_t *)&swarm->members[i].tcp, NULL);
}

static void advance_phase(struct swarm *swarm, double now)
{
    const struct swarm_options *options = swarm->options;
    bool time_is_up = swarm->phase == SENDING && options->seconds > 0 &&
                      now - swarm->started_at >= options->seconds;
    if (time_is_up || stop_requested(0))
        swarm->phase = FINISHING;
    if (swarm->phase == LOGGING_IN && swarm->logged_in == options->miners)
        start_finding(swarm);
    if (swarm->phase == FINDING && swarm->report->found >= options->shares && !swarm->hashing)
        start_sending(swarm);
}

static void on_tick(uv_timer_t *timer)
{
    struct swarm *swarm = CONTAINER_OF(timer, struct swarm, tick);
    const struct swarm_options *options = swarm->options;
    double now = monotonic_seconds();
    bool waiting = swarm->phase == LOGGING_IN || swarm->report->answered < swarm->report->sent;
    if (!waiting)
        swarm->heard_at = now;
    check(swarm, now - swarm->heard_at > SILENCE_SECONDS ? UV_ETIMEDOUT : 0);
    if (now - swarm->reported_at >= 1) {
        swarm->reported_at = now;
        options->progress(options->context, swarm->report);
    }
    if (swarm->phase == FINISHING && !swarm->hashing &&
        (swarm->failed || swarm->report->answered == swarm->report->sent)) {
        close_all(swarm);
        return;
    }
    advance_phase(swarm, now);
    if (swarm->hasher && swarm->phase != FINISHING)
        find_shares(swarm);
    send_due(swarm, now);
}

static uint64_t stock_for(const struct swarm_options *options, size_t member)
{
    if (options->shares)
        return options->shares / options->miners + (member < options->shares % options->miners);
    return options->rate ? 2 * options->rate / options->miners + 1 : options->in_flight;
}

bool swarm_run(const struct swarm_options *options, struct swarm_report *report,
               struct failure *failure)
{
    struct swarm *swarm = NEW(struct swarm);
    swarm->options = options;
    swarm->report = report;
    swarm->failure = failure;
    swarm->client.deliver = deliver;
    swarm->heard_at = swarm->reported_at = monotonic_seconds();
    swarm->members = NEW_ARRAY(struct member, options->miners);
    raise_file_limit();
    open_loop(&swarm->loop);
    mailbox_open(&swarm->hashed, &swarm->loop, on_hashed);
    uv_timer_init(&swarm->loop, &swarm->tick);
    uv_timer_start(&swarm->tick, on_tick, 1, 1);
    for (size_t i = 0; i < options->miners; i++) {
        struct member *member = &swarm->members[i];
        member->swarm = swarm;
        member->wanted = stock_for(options, i);
        member->miner.dishonest = options->miners - i <= options->dishonest;
        uv_tcp_init(&swarm->loop, &member->tcp);
        check(swarm,
              uv_tcp_connect(&member->connect, &member->tcp, &options->server.any, on_connected));
    }
    uv_run(&swarm->loop, UV_RUN_DEFAULT);
    uv_loop_close(&swarm->loop);
    for (size_t i = 0; i < options->miners; i++)
        miner_free(&swarm->members[i].miner);
    bool succeeded = !swarm->failed;
    free(swarm->members);
    free(swarm);
    return succeeded;
}
