#include "server/service/moneroocean.h"

#include "hashcore/hex.h"
#include "proto/json_text.h"
#include "proto/lines.h"
#include "proto/memory.h"
#include "server/base/log.h"
#include "server/base/mailbox.h"
#include "server/base/process.h"
#include "server/verify/hash_line.h"

#include <sys/queue.h>

enum { CALLERS_MAX = 256, REQUEST_BYTES_MAX = 4096, REQUEST_MILLISECONDS = 10000 };

struct caller {
    uv_tcp_t tcp;
    struct moneroocean *ocean;
    LIST_ENTRY(caller) neighbours;
    u64 arrived_at;
    struct lines lines;
    struct hash_line request;
};

struct moneroocean {
    const struct verify_config *config;
    struct verifier *verifier;
    pthread_t thread;
    uv_loop_t loop;
    uv_tcp_t listener;
    uv_timer_t tick;
    struct mailbox hashed, stop;
    struct hash_client client;
    LIST_HEAD(, caller) unheard;
    size_t callers;
    bool stopping;
};

static void close_if_done(struct moneroocean *ocean)
{
    if (ocean->stopping && !ocean->callers)
        mailbox_close(&ocean->hashed);
}

static void on_closed(uv_handle_t *handle)
{
    struct caller *caller = CONTAINER_OF(handle, struct caller, tcp);
    caller->ocean->callers--;
    close_if_done(caller->ocean);
    lines_free(&caller->lines);
    hash_line_free(&caller->request);
    free(caller);
}

static void hang_up_unheard(struct caller *caller)
{
    LIST_REMOVE(caller, neighbours);
    uv_close((uv_handle_t *)&caller->tcp, on_closed);
}

/* A line always fits a new socket's buffer. */
static void answer(struct caller *caller, const char *key, const char *value)
{
    struct buffer text = {0};
    json_t *object = must_have(json_pack("{ss}", key, value));
    json_append(&text, object);
    json_decref(object);
    buffer_add(&text, "\n", 1);
    uv_try_write((uv_stream_t *)&caller->tcp, &(uv_buf_t){text.data, text.size}, 1);
    buffer_free(&text);
    uv_close((uv_handle_t *)&caller->tcp, on_closed);
}

static void on_hashed(struct mailbox *mailbox, struct link *letter)
{
    struct hash_task *task = task_of(letter);
    struct caller *caller = CONTAINER_OF(task, struct caller, request.task);
    char hash[2 * HASH_BYTES + 1];
    verifier_count(CONTAINER_OF(mailbox, struct moneroocean, hashed)->verifier, task);
    if (task->unchecked)
        answer(caller, "error", "too busy or short of memory to hash it");
    else
        answer(caller, "result", hex_encode(hash, task->item.hash, HASH_BYTES));
}

static void deliver(struct hash_client *client, struct queue *tasks)
{
    mailbox_post(&CONTAINER_OF(client, struct moneroocean, client)->hashed, tasks);
}

static void take_request(struct caller *caller, struct line line)
{
    json_error_t error;
    json_t *object = line.size <= REQUEST_BYTES_MAX
                         ? json_parse(line.text, line.size, JSON_DECODE_INT_AS_REAL, &error)
                         : NULL;
    struct denial denial;
    caller->request.task.client = &caller->ocean->client;
    if (json_object_set(object, "input", json_object_get(object, "blob")) != 0)
        answer(caller, "error", "send one line of up to 4096 bytes: JSON, with algo and blob");
    else if (!hash_line_take(&caller->request, object))
        answer(caller, "error", caller->request.error);
    else if (!verifier_submit(caller->ocean->verifier, &caller->request.task, &denial))
        answer(caller, "error", denial.why.text);
    json_decref(object);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    struct caller *caller = CONTAINER_OF(stream, struct caller, tcp);
    struct line line;
    if (size < 0) {
        hang_up_unheard(caller);
        return;
    }
    lines_add(&caller->lines, buffer->base, (size_t)size);
    if (!lines_next(&caller->lines, REQUEST_BYTES_MAX, &line)) {
        lines_keep(&caller->lines);
        return;
    }
    uv_read_stop(stream);
    LIST_REMOVE(caller, neighbours);
    take_request(caller, line);
}

static bool is_allowed(const struct caller *caller)
{
    union address peer;
    if (uv_tcp_getpeername(&caller->tcp, &peer.any, &(int){sizeof peer}) != 0)
        return false;
    struct host_address host = host_of(&peer);
    if (host_is_loopback(host) || networks_hold(caller->ocean->config->moneroocean_allow, host))
        return true;
    log_line(LOG_WARNING, "%s is not in verify.moneroocean.allow", address_format(&peer).text);
    return false;
}

static void on_connection(uv_stream_t *listener, int status)
{
    struct moneroocean *ocean = CONTAINER_OF(listener, struct moneroocean, listener);
    if (status)
        return;
    struct caller *caller = NEW(struct caller);
    uv_stream_t *stream = (uv_stream_t *)&caller->tcp;
    caller->ocean = ocean;
    caller->arrived_at = uv_now(&ocean->loop);
    uv_tcp_init(&ocean->loop, &caller->tcp);
    LIST_INSERT_HEAD(&ocean->unheard, caller, neighbours);
    ocean->callers++;
    if (uv_accept(listener, stream) != 0 || !is_allowed(caller) || ocean->callers > CALLERS_MAX ||
        uv_read_start(stream, lend_read_buffer, on_read) != 0)
        hang_up_unheard(caller);
}

static void on_tick(uv_timer_t *timer)
{
    struct moneroocean *ocean = CONTAINER_OF(timer, struct moneroocean, tick);
    for (struct caller *caller = LIST_FIRST(&ocean->unheard), *next; caller; caller = next) {
        next = LIST_NEXT(caller, neighbours);
        if (ocean->stopping || uv_now(&ocean->loop) - caller->arrived_at > REQUEST_MILLISECONDS)
            hang_up_unheard(caller);
    }
}

static void on_stop(struct mailbox *mailbox, struct link *letter)
{
    (void)letter;
    struct moneroocean *ocean = CONTAINER_OF(mailbox, struct moneroocean, stop);
    ocean->stopping = true;
    on_tick(&ocean->tick);
    uv_close((uv_handle_t *)&ocean->listener, NULL);
    uv_close((uv_handle_t *)&ocean->tick, NULL);
    mailbox_close(mailbox);
    close_if_done(ocean);
}

struct moneroocean *moneroocean_start(const struct verify_config *config, struct verifier *verifier,
                                      struct failure *failure)
{
    struct moneroocean *ocean = NEW(struct moneroocean);
    *ocean = (struct moneroocean){config, verifier, .client.deliver = deliver};
    open_loop(&ocean->loop);
    mailbox_open(&ocean->hashed, &ocean->loop, on_hashed);
    mailbox_open(&ocean->stop, &ocean->loop, on_stop);
    uv_timer_init(&ocean->loop, &ocean->tick);
    uv_timer_start(&ocean->tick, on_tick, 1000, 1000);
    uv_tcp_init(&ocean->loop, &ocean->listener);
    union address address = config->moneroocean_listen;
    bool listening = tcp_listen(&ocean->listener, &address, on_connection, failure);
    ocean->thread = start_thread("moneroocean", run_loop, &ocean->loop);
    if (!listening) {
        moneroocean_stop(ocean);
        return NULL;
    }
    log_line(LOG_INFO, "hashing for MoneroOcean pools at %s", address_format(&address).text);
    return ocean;
}

void moneroocean_stop(struct moneroocean *ocean)
{
    struct link letter;
    mailbox_post_one(&ocean->stop, &letter);
    pthread_join(ocean->thread, NULL);
    uv_loop_close(&ocean->loop);
    free(ocean);
}
