#include "server/connections/front.h"

#include "proto/memory.h"
#include "server/base/log.h"
#include "server/base/process.h"
#include "server/capture/writer.h"

#include <fcntl.h>
#include <inttypes.h>

enum {
    FILES_KEPT_FREE = 640, /* for the journal, Redis, HTTP and drivers */
    FILES_FOR_A_DAEMON = 16,
    REFUSAL_LOG_MILLISECONDS = 60000,
};

struct listener {
    uv_tcp_t tcp;
    struct front *front;
    const struct port_config *port;
    union address address;
};

struct front {
    uv_loop_t loop;
    struct mailbox stop;
    pthread_t thread;
    struct services *services;
    struct shard *const *shards;
    size_t next_shard;
    uint64_t spare_files, quiet_until;
    struct listener *listeners;
};

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

static void hand_over(struct listener *listener, int socket)
{
    struct front *front = listener->front;
    const struct config *config = front->services->config;
    uint64_t most =
        front->spare_files < config->max_connections ? front->spare_files : config->max_connections;
    if (drain_progress(front->services) >= 0)
        return;
    if (front->services->connections >= most) {
        if (uv_now(&front->loop) >= front->quiet_until) {
            front->quiet_until = uv_now(&front->loop) + REFUSAL_LOG_MILLISECONDS;
            log_line(LOG_WARNING,
                     "refusing connections: %" PRIu64
                     " are open, the most that max_connections and the limit on open files allow",
                     most);
        }
        return;
    }
    int copy = fcntl(socket, F_DUPFD_CLOEXEC, 0); /* a libuv handle cannot change loops */
    if (copy < 0)
        return;
    front->services->connections++;
    shard_send_connection(front->shards[front->next_shard++ % config->loops],
                          &config->ports[listener->port->index], copy);
}

static void on_connection(uv_stream_t *stream, int status)
{
    if (status)
        return;
    uv_tcp_t *client = NEW(uv_tcp_t);
    int socket;
    uv_tcp_init(stream->loop, client);
    if (uv_accept(stream, (uv_stream_t *)client) == 0 &&
        uv_fileno((uv_handle_t *)client, &socket) == 0)
        hand_over(CONTAINER_OF(stream, struct listener, tcp), socket);
    uv_close((uv_handle_t *)client, free_handle);
}

static bool start_listening(struct listener *listener, struct failure *failure)
{
    const struct port_config *port = listener->port;
    listener->address = port->listen;
    if (!tcp_listen(&listener->tcp, &listener->address, on_connection, failure))
        return false;
    log_line(LOG_INFO, "pool %s (%s) is listening on %s", port->pool->name, port->pool->algo->name,
             address_format(&listener->address).text);
    return true;
}

static void on_stop(struct mailbox *mailbox, struct link *letter)
{
    (void)letter;
    struct front *front = CONTAINER_OF(mailbox, struct front, stop);
    const struct config *config = front->services->config;
    for (size_t i = 0; i < config->port_count; i++)
        uv_close((uv_handle_t *)&front->listeners[i].tcp, NULL);

    mailbox_close(mailbox);
}

static uint64_t spare_files(const struct config *config)
{
    uint64_t files = raise_file_limit(),
             others = FILES_KEPT_FREE + 4 * config->loops + config->port_count;
    for (size_t i = 0; i < config->pool_count; i++)
        others += FILES_FOR_A_DAEMON * config->pools[i].source.daemon_count;
    return files > 2 * others ? files - others : files / 2;
}

struct front *front_start(struct services *services, struct shard *const *shards,
                          struct failure *failure)
{
    const struct config *config = services->config;
    struct front *front = NEW(struct front);
    front->services = services;
    front->shards = shards;
    front->spare_files = spare_files(config);
    open_loop(&front->loop);
    mailbox_open(&front->stop, &front->loop, on_stop);

    bool listening = true;
    front->listeners = NEW_ARRAY(struct listener, config->port_count);
    for (size_t i = 0; i < config->port_count; i++) {
        struct listener *listener = &front->listeners[i];
        *listener = (struct listener){.front = front, .port = &config->ports[i]};
        uv_tcp_init(&front->loop, &listener->tcp);
        listening = listening && start_listening(listener, failure);
    }
    front->thread = start_thread("front", run_loop, &front->loop);
    if (listening)
        return front;
    front_stop(front);
    return NULL;
}

void front_stop(struct front *front)
{
    struct link letter;
    mailbox_post_one(&front->stop, &letter);
    pthread_join(front->thread, NULL);
    uv_loop_close(&front->loop);
    free(front->listeners);
    free(front);
}

union address front_address(const struct front *front, size_t port)
{
    return front->listeners[port].address;
}
