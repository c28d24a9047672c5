#include "server/connections/connection.h"

#include "proto/memory.h"
#include "server/base/log.h"
#include "server/capture/tap.h"
#include "server/connections/wrapping.h"

#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    UNANSWERED_MAX = 1024,
    LOOK_AHEAD_BYTES = 64 << 10,
    UNSENT_TO_PAUSE = 64 << 10,
    UNSENT_TO_CLOSE = 1 << 20,
    LOGIN_SECONDS = 30,
    LAST_WRITE_SECONDS = 5,
    KEEPALIVE_SECONDS = 120,
};

#define LINGER_SECONDS 0.5

static uv_stream_t *stream_of(struct connection *connection)
{
    return (uv_stream_t *)&connection->tcp;
}

static struct connection *connection_of(void *handle)
{
    return CONTAINER_OF(handle, struct connection, tcp);
}

static struct request *first_request(const struct connection *connection)
{
    struct link *first = connection->requests.first;
    return first ? CONTAINER_OF(first, struct request, link) : NULL;
}

void connection_stir(struct connection *connection)
{
    if (!connection->stirred)
        queue_push(&connection->shard->stirred, &connection->stirred_link);
    connection->stirred = true;
}

static void on_closed(uv_handle_t *handle)
{
    struct connection *connection = connection_of(handle);
    connection->state = CONNECTION_CLOSED;
    connection->shard->services->connections--;
    connection_pool(connection)->counters.connections--;
    connection_stir(connection);
}

static void close_socket(struct connection *connection)
{
    if (connection->state >= CONNECTION_CLOSING)
        return;
    connection->state = CONNECTION_CLOSING;
    uv_close((uv_handle_t *)&connection->tcp, on_closed);
}

bool connection_takes_input(const struct connection *connection)
{
    return connection->state == CONNECTION_SERVING && connection->input_end == UINT64_MAX;
}

void connection_extend(struct connection *connection, double seconds)
{
    /* In a replay, the capture says when a connection ends. */
    if (connection_takes_input(connection))
        connection->deadline =
            connection->shard->services->script ? INFINITY : shard_now(connection->shard) + seconds;
}

/* Offsets count the socket's bytes, so that they compare with what the kernel holds unread. */
static u64 bytes_received(const struct connection *connection)
{
    return lines_received(&connection->lines) + connection->wrapping_bytes;
}

static u64 bytes_arrived(const struct connection *connection)
{
    int socket, queued = 0;
    if (uv_fileno((const uv_handle_t *)&connection->tcp, &socket) == 0)
        ioctl(socket, FIONREAD, &queued);
    return bytes_received(connection) + (u64)queued;
}

struct input_marks connection_input_marks(const struct connection *connection)
{
    return (struct input_marks){connection->lines.offset, bytes_arrived(connection)};
}

static void end_input_at(struct connection *connection, u64 offset)
{
    if (offset < connection->input_end)
        connection->input_end = offset;
    connection_stir(connection);
}

/* A miner that is gone gets no replies, but the shares that it sent still count. */
static void lose_miner(struct connection *connection, u64 input_end)
{
    if (connection->state == CONNECTION_SERVING) {
        connection->is_gone = true;
        end_input_at(connection, input_end);
    } else {
        close_socket(connection);
    }
}

void connection_end(struct connection *connection)
{
    end_input_at(connection, connection->lines.offset);
}

void connection_drain(struct connection *connection, double seconds)
{
    double deadline = shard_now(connection->shard) + seconds;
    if (connection_takes_input(connection) || deadline < connection->deadline)
        connection->deadline = deadline;
    connection->sent_away = true;
    end_input_at(connection, bytes_arrived(connection));
}

struct request *connection_add_request(struct connection *connection, const struct request_id *id)
{
    struct request *request = NEW(struct request);
    request->connection = connection;
    request->id = *id;
    queue_push(&connection->requests, &request->link);
    connection->shard->requests++;
    return request;
}

static void answer_ready(struct connection *connection)
{
    for (struct request *request; (request = first_request(connection)) && request->ready;) {
        queue_pop(&connection->requests);
        connection->shard->requests--;
        if (connection->state == CONNECTION_SERVING && request->reply != REPLY_NONE)
            connection->session.dialect->answer(connection, request);
        if (request->job)
            job_release(request->job);
        free(request->result);
        free(request->petition);
        free(request);
    }
}

static size_t unsent(struct connection *connection)
{
    return connection->output.size + uv_stream_get_write_queue_size(stream_of(connection));
}

/* A proven miner's block is not left to wait behind its shares. */
static bool looks_ahead(const struct connection *connection)
{
    return connection->session.dialect->find_block && connection->conduct.proven &&
           !connection->conduct.lane_debt;
}

static bool has_block_waiting(struct connection *connection)
{
    const struct lines *lines = &connection->lines;
    if (lines->offset < connection->rush_end)
        return true;
    size_t from = connection->scanned > lines->offset ? connection->scanned - lines->offset : 0;
    if (!looks_ahead(connection) || connection->session.in_express || from >= lines->unread_size)
        return false;
    const char *text = lines->unread + from, *end = memrchr(text, '\n', lines->unread_size - from);
    if (!end)
        return false;
    size_t size = (size_t)(end - text),
           at = connection->session.dialect->find_block(connection, text, size);
    connection->scanned = lines->offset + from + (at ? at : size + 1);
    connection->rush_end = at ? connection->scanned : 0;
    return at;
}

/* A connection may always have one request under way, so a flood from others cannot shut it out,
 * and one that must wait is always stirred again by a reply or a write of its own. */
static bool must_wait(struct connection *connection)
{
    size_t waiting = connection->requests.count;
    if (connection->session.awaits_daemon || unsent(connection) > UNSENT_TO_PAUSE ||
        waiting >= 2 * (size_t)UNANSWERED_MAX)
        return true;
    return (waiting >= UNANSWERED_MAX || connection->conduct.on_hold ||
            (waiting && shard_is_overloaded(connection->shard, connection->port->pool))) &&
           !has_block_waiting(connection);
}

static void take_lines(struct connection *connection)
{
    while (connection->lines.offset < connection->input_end &&
           !(connection->held_back = must_wait(connection))) {
        struct line line;
        if (!lines_next(&connection->lines, STRATUM_LINE_MAX, &line))
            break;
        session_take_line(connection, &line);
        answer_ready(connection);
    }
    lines_keep(&connection->lines);
    /* Only now, so that no line's offset is later than its place on the wire. */
    if (connection->wrapping && !connection->held_back) {
        u64 unfinished = tls_unfinished(connection->wrapping->tls);
        connection->lines.offset += connection->wrapping_bytes - unfinished;
        connection->wrapping_bytes = unfinished;
    }
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer);

static void set_reading(struct connection *connection, bool wanted)
{
    if (wanted == connection->reading)
        return;
    connection->reading = wanted;
    if (!wanted)
        uv_read_stop(stream_of(connection));
    else if (uv_read_start(stream_of(connection), lend_read_buffer, on_read) != 0)
        close_socket(connection);
}

static bool wants_bytes(const struct connection *connection)
{
    return bytes_received(connection) < connection->input_end &&
           (!connection->held_back ||
            (looks_ahead(connection) && connection->lines.unread_size < LOOK_AHEAD_BYTES));
}

static void take_bytes_in(struct connection *connection, struct span bytes)
{
    lines_add(&connection->lines, bytes.data, bytes.size);
    take_lines(connection);
    connection_stir(connection);
}

static void unwrap(struct connection *connection, struct span wire)
{
    struct wrapping *wrapping = connection->wrapping;
    bool awaited_header = wrapping->awaits_header;
    struct buffer plain = {0};
    enum unwrapped result = wrapping_receive(wrapping, wire, &plain);
    connection->wrapping_bytes = connection->wrapping_bytes + wire.size - plain.size;
    if (result == BAD_HEADER)
        log_line(LOG_WARNING, "%s is in proxy_from, but sent no sound PROXY header",
                 connection->address.text);
    bool is_named = awaited_header && wrapping->client.any.sa_family != AF_UNSPEC;
    if (result == BAD_HEADER || (is_named && !conduct_begin(connection, &wrapping->client))) {
        close_socket(connection);
    } else {
        take_bytes_in(connection, span_of_buffer(&plain));
        if (result != UNWRAPPED)
            end_input_at(connection, bytes_received(connection));
    }
    buffer_free(&plain);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    struct connection *connection = connection_of(stream);
    bool serving = connection->state == CONNECTION_SERVING;
    /* A miner that has finished sending may still read, and closing would cancel queued writes. */
    if (size < 0 && !(size == UV_EOF && (serving || unsent(connection)))) {
        lose_miner(connection, bytes_received(connection));
        set_reading(connection, false);
    } else if (serving && size) {
        if (size == UV_EOF)
            end_input_at(connection, bytes_received(connection));
        else
            (connection->wrapping ? unwrap : take_bytes_in)(
                connection, (struct span){buffer->base, (size_t)size});
        if (connection->state == CONNECTION_SERVING)
            set_reading(connection, wants_bytes(connection));
    }
}

static void on_sent(uv_stream_t *stream, int status)
{
    struct connection *connection = connection_of(stream);
    if (status)
        lose_miner(connection, bytes_arrived(connection));
    else
        connection_stir(connection);
}

static bool send_output(struct connection *connection)
{
    if (connection->is_gone) {
        buffer_free(&connection->output);
        return true;
    }
    if (connection->wrapping && connection->wrapping->tls)
        tls_seal(connection->wrapping->tls, &connection->output,
                 connection->state == CONNECTION_LINGERING);
    return stream_send(stream_of(connection), &connection->output, on_sent);
}

static void on_shut_down(uv_shutdown_t *request, int status)
{
    struct connection *connection = connection_of(request->handle);
    connection->deadline = shard_now(connection->shard) + LINGER_SECONDS;
    if (status)
        close_socket(connection);
    free(request);
}

static void linger(struct connection *connection)
{
    const struct dialect *dialect = connection->session.dialect;
    if (connection->sent_away && dialect->write_farewell)
        dialect->write_farewell(connection);
    connection->state = CONNECTION_LINGERING;
    connection->deadline = shard_now(connection->shard) + LAST_WRITE_SECONDS;
    uv_shutdown_t *request = NEW(uv_shutdown_t);
    if (send_output(connection) && uv_shutdown(request, stream_of(connection), on_shut_down) == 0) {
        set_reading(connection, true);
    } else {
        free(request);
        close_socket(connection);
    }
}

bool connection_flush(struct connection *connection)
{
    if (connection->state != CONNECTION_SERVING)
        return false;
    if (!send_output(connection))
        lose_miner(connection, bytes_arrived(connection));
    else if (unsent(connection) > UNSENT_TO_CLOSE)
        close_socket(connection);
    return connection->state == CONNECTION_SERVING;
}

static void serve(struct connection *connection)
{
    take_lines(connection);
    bool waits_for_output = connection->held_back && unsent(connection) > UNSENT_TO_PAUSE;
    if (!connection_flush(connection))
        return;
    if (waits_for_output && unsent(connection) <= UNSENT_TO_PAUSE)
        connection_stir(connection);
    bool all_taken = connection->lines.offset >= connection->input_end ||
                     (!connection->held_back && !wants_bytes(connection));
    if (!all_taken || connection->requests.first)
        set_reading(connection, wants_bytes(connection));
    else if (connection->is_gone)
        close_socket(connection);
    else
        linger(connection);
}

void connection_attend(struct connection *connection)
{
    connection->stirred = false;
    answer_ready(connection);
    if (connection->state == CONNECTION_SERVING) {
        serve(connection);
    } else if (connection->state == CONNECTION_CLOSED && !connection->requests.first) {
        LIST_REMOVE(connection, neighbours);
        tap_close(connection);
        conduct_end(connection);
        wrapping_free(connection->wrapping);
        session_free(connection);
        lines_free(&connection->lines);
        buffer_free(&connection->output);
        free(connection);
    }
}

void connection_tick(struct connection *connection, double drained)
{
    const struct config *config = connection->shard->services->config;
    if (connection->port != &config->ports[connection->port->index]) {
        connection->port = &config->ports[connection->port->index];
        session_set_difficulty(connection, connection->session.difficulty);
    }
    double turn = (double)(connection->session.id % 1024) / 1024; /* random */
    /* A miner that is sent away is not cut off for the node's own slowness. */
    bool is_owed_replies = connection->sent_away && connection->requests.first;
    if (shard_now(connection->shard) > connection->deadline && !is_owed_replies)
        close_socket(connection);
    else if (drained >= turn && connection_takes_input(connection))
        connection_drain(connection, LOGIN_SECONDS + config->max_queue_seconds);
    else
        session_tick(connection);
}

void connection_open(struct shard *shard, const struct port_config *port, int socket)
{
    struct connection *connection = NEW(struct connection);
    connection->shard = shard;
    connection->port = port;
    connection->input_end = UINT64_MAX;
    connection_pool(connection)->counters.connections++;
    connection_extend(connection, LOGIN_SECONDS);
    LIST_INSERT_HEAD(&shard->connections, connection, neighbours);
    session_open(connection);
    uv_tcp_init(&shard->loop, &connection->tcp);
    union address peer = {0};
    socklen_t size = sizeof peer;
    if (getpeername(socket, &peer.any, &size) != 0 || uv_tcp_open(&connection->tcp, socket) != 0) {
        close(socket);
        close_socket(connection);
        return;
    }
    connection->address = address_format(&peer);
    bool is_balancer = networks_hold(port->proxy_from, host_of(&peer));
    if (!is_balancer && !conduct_begin(connection, &peer)) {
        close_socket(connection);
        return;
    }
    if (is_balancer || port->tls)
        connection->wrapping = wrapping_open(is_balancer, port->tls);
    uv_tcp_nodelay(&connection->tcp, true);
    uv_tcp_keepalive(&connection->tcp, true, KEEPALIVE_SECONDS);
    set_reading(connection, true);
}
