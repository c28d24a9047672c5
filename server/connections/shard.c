#include "server/connections/shard.h"

#include "proto/memory.h"
#include "server/base/process.h"
#include "server/capture/writer.h"
#include "server/connections/doorman.h"
#include "server/verify/share.h"

#include <math.h>

enum { TICK_MILLISECONDS = 500, REQUESTS_MAX = 1 << 17 };

/* Reads pause when the wait for a hash reaches this part of max_queue_seconds. */
#define PAUSE_PART 0.25
/* From this part on, only miners that have had a share accepted add to the wait. */
#define NEWCOMERS_PART 0.75
/* For how long after the order to stop shares that had arrived are still hashed. */
#define DRAIN_SECONDS 5.0

struct order {
    struct link link;
    enum { ORDER_BLOCK, ORDER_CONNECTION, ORDER_STOP } kind;
    const struct pool_config *pool;
    struct block *block;
    const struct port_config *port;
    int socket;
};

double drain_progress(const struct services *services)
{
    double since = services->draining_since, seconds = fmax(services->config->drain_seconds, 1e-3);
    return since > 0 ? ((monotonic_seconds() - since) / seconds - 0.1) / 0.9 : -1;
}

double shard_now(const struct shard *shard)
{
    return (double)uv_now(&shard->loop) / 1000;
}

const struct algo *shard_algo(const struct shard *shard, const struct pool_config *pool)
{
    const struct block *block = shard->pools[pool->index].block;
    return block ? block->algo : pool->algo;
}

static struct shard_pool *with_room(struct shard *shard, const struct pool_config *config)
{
    struct shard_pool *pool = &shard->pools[config->index];
    if (!pool->room_known) {
        struct hasher *hasher = shard->services->hasher;
        const struct algo *algo = shard_algo(shard, config);
        double longest = shard->services->config->max_queue_seconds;
        pool->room_to_pause = hasher_room(
            hasher, algo, fmin(longest * PAUSE_PART, dialect_of(algo)->backlog_seconds));
        pool->room_to_busy = hasher_room(hasher, algo, longest);
        pool->room_for_newcomers = hasher_room(hasher, algo, longest * NEWCOMERS_PART);
        pool->room_to_wait = hasher_room(hasher, algo, 0);
        pool->taken = 0;
        pool->room_known = true;
    }
    return pool;
}

static bool is_past_draining(const struct shard *shard)
{
    return shard->stopping && shard_now(shard) - shard->stopping_since > DRAIN_SECONDS;
}

bool shard_is_overloaded(struct shard *shard, const struct pool_config *config)
{
    const struct shard_pool *pool = with_room(shard, config);
    return shard->requests >= REQUESTS_MAX ||
           (!is_past_draining(shard) && pool->taken >= pool->room_to_pause);
}

bool shard_has_slack(struct shard *shard, const struct pool_config *config)
{
    const struct shard_pool *pool = with_room(shard, config);
    return pool->taken < pool->room_to_wait;
}

bool shard_take_room(struct shard *shard, const struct pool_config *config, bool proven)
{
    struct shard_pool *pool = with_room(shard, config);
    if (pool->taken >= (proven ? pool->room_to_busy : pool->room_for_newcomers) ||
        is_past_draining(shard))
        return false;
    pool->taken++;
    return true;
}

static void adopt_block(struct shard *shard, struct shard_pool *pool)
{
    bool clean = !block_has_parent_of(pool->next_block, pool->block);
    block_release(pool->block);
    pool->block = pool->next_block;
    pool->has_work = true;
    pool->next_block = NULL;
    struct connection *connection;
    LIST_FOREACH(connection, &shard->connections, neighbours)
    if (connection_pool(connection) == pool) {
        session_push_job(connection, clean);
        connection_flush(connection); /* now, so that the first miner does not wait for the last */
    }
}

static void close_handles(struct shard *shard)
{
    uv_close((uv_handle_t *)&shard->turn_end, NULL);
    uv_close((uv_handle_t *)&shard->tick, NULL);
    mailbox_close(&shard->orders);
    mailbox_close(&shard->hashed);
    mailbox_close(&shard->journalled);
    mailbox_close(&shard->inquiries);
    mailbox_close(&shard->petitions);
}

static void on_turn_end(uv_prepare_t *handle)
{
    struct shard *shard = CONTAINER_OF(handle, struct shard, turn_end);
    size_t pool_count = shard->services->config->pool_count;
    for (size_t i = 0; i < pool_count; i++)
        if (shard->pools[i].next_block)
            adopt_block(shard, &shard->pools[i]);
    for (struct link *link; (link = queue_pop(&shard->stirred));)
        connection_attend(CONTAINER_OF(link, struct connection, stirred_link));
    shares_send_on(shard);
    capture_write(shard->services->capture, &shard->loop, &shard->to_capture);
    for (size_t i = 0; i < pool_count; i++)
        shard->pools[i].room_known = false;
    if (shard->stopping && LIST_EMPTY(&shard->connections))
        close_handles(shard);
}

static void on_tick(uv_timer_t *timer)
{
    struct shard *shard = CONTAINER_OF(timer, struct shard, tick);
    double drained = drain_progress(shard->services);
    struct connection *connection;
    LIST_FOREACH(connection, &shard->connections, neighbours)
    connection_tick(connection, drained);
}

static void begin_stopping(struct shard *shard)
{
    shard->stopping = true;
    shard->stopping_since = shard_now(shard);
    double longest = 2 * DRAIN_SECONDS + shard->services->config->max_queue_seconds;
    struct connection *connection;
    LIST_FOREACH(connection, &shard->connections, neighbours)
    connection_drain(connection, longest);
}

static void on_order(struct mailbox *mailbox, struct link *letter)
{
    struct shard *shard = CONTAINER_OF(mailbox, struct shard, orders);
    struct order *order = CONTAINER_OF(letter, struct order, link);
    if (order->kind == ORDER_BLOCK) {
        struct shard_pool *pool = &shard->pools[order->pool->index];
        block_release(pool->next_block);
        pool->next_block = order->block;
        if (!order->block) {
            pool->has_work = false;
            pool->work_ended_at = shard_now(shard);
        }
    } else if (order->kind == ORDER_CONNECTION) {
        connection_open(shard, order->port, order->socket);
    } else {
        begin_stopping(shard);
    }
    free(order);
}

static void send_order(struct shard *shard, struct order order)
{
    struct order *letter = NEW(struct order);
    *letter = order;
    mailbox_post_one(&shard->orders, &letter->link);
}

void shard_send_block(struct shard *shard, const struct pool_config *pool, struct block *block)
{
    send_order(shard, (struct order){.kind = ORDER_BLOCK,
                                     .pool = pool,
                                     .block = block ? block_hold(block) : NULL});
}

void shard_send_connection(struct shard *shard, const struct port_config *port, int socket)
{
    send_order(shard, (struct order){.kind = ORDER_CONNECTION, .port = port, .socket = socket});
}

void shard_send_stop(struct shard *shard)
{
    send_order(shard, (struct order){.kind = ORDER_STOP});
}

static void deliver_hashed(struct hash_client *client, struct queue *tasks)
{
    mailbox_post(&CONTAINER_OF(client, struct shard, hash_client)->hashed, tasks);
}

struct shard *shard_start(struct services *services)
{
    struct shard *shard = NEW(struct shard);
    shard->services = services;
    shard->pools = NEW_ARRAY(struct shard_pool, services->config->pool_count);
    shard->hash_client.deliver = deliver_hashed;
    open_loop(&shard->loop);
    mailbox_open(&shard->orders, &shard->loop, on_order);
    mailbox_open(&shard->hashed, &shard->loop, share_on_hashed);
    mailbox_open(&shard->journalled, &shard->loop, shares_on_journalled);
    mailbox_open(&shard->inquiries, &shard->loop, doorman_on_answer);
    mailbox_open(&shard->petitions, &shard->loop, share_on_petition_answered);
    uv_prepare_init(&shard->loop, &shard->turn_end);
    uv_prepare_start(&shard->turn_end, on_turn_end);
    uv_timer_init(&shard->loop, &shard->tick);
    uv_timer_start(&shard->tick, on_tick, TICK_MILLISECONDS, TICK_MILLISECONDS);
    shard->thread = start_thread("shard", run_loop, &shard->loop);
    return shard;
}

void shard_join(struct shard *shard)
{
    pthread_join(shard->thread, NULL);
    uv_loop_close(&shard->loop);
    for (size_t i = 0; i < shard->services->config->pool_count; i++)
        block_release(shard->pools[i].block);
    free(shard->pools);
    free(shard);
}
