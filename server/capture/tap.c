#include "server/capture/tap.h"

#include "server/base/process.h"
#include "server/capture/writer.h"
#include "server/connections/connection.h"

enum { FRAME_BYTES = 256 << 10 };

static bool is_on(const struct connection *connection)
{
    return capture_is_on(connection->shard->services->capture);
}

static void add(struct connection *connection, struct event event)
{
    struct shard *shard = connection->shard;
    event.connection = connection->number;
    if (!event.unix_milliseconds && event.type != EVENT_VERDICT)
        event.unix_milliseconds = unix_microseconds() / 1000;
    event_write(&shard->to_capture, &event);
    if (shard->to_capture.size >= FRAME_BYTES)
        capture_write(shard->services->capture, &shard->loop, &shard->to_capture);
}

void tap_open(struct connection *connection)
{
    if (!is_on(connection))
        return;
    struct services *services = connection->shard->services;
    connection->number = capture_next_connection(services->capture);
    add(connection, (struct event){.type = EVENT_OPEN,
                                   .bytes = {{connection->session.extranonce, EXTRANONCE_BYTES}},
                                   .numbers = {connection->port->index, connection->session.id}});
}

void tap_job(struct connection *connection, const struct job_order *order)
{
    if (is_on(connection))
        add(connection, (struct event){.type = EVENT_JOB,
                                       .bytes = {{order->extranonce, EXTRANONCE_BYTES}},
                                       .numbers = {order->block->id, (u64)order->difficulty.whole,
                                                   order->difficulty.fraction, order->clean,
                                                   order->input.read, order->input.arrived}});
}

void tap_line(struct connection *connection, const struct envelope *envelope, bool understood)
{
    if (!is_on(connection))
        return;
    struct arrival arrival = connection->session.arrival;
    struct buffer line = {0};
    envelope_write_without_secrets(&line, envelope, understood);
    add(connection, (struct event){.type = EVENT_LINE,
                                   .unix_milliseconds = arrival.unix_milliseconds,
                                   .bytes = {span_of_buffer(&line)},
                                   .numbers = {arrival.offset}});
    buffer_free(&line);
}

void tap_verdict(const struct request *share)
{
    if (is_on(share->connection))
        add(share->connection,
            (struct event){.type = EVENT_VERDICT, .numbers = {share->line_number, share->verdict}});
}

void tap_close(struct connection *connection)
{
    if (is_on(connection))
        add(connection, (struct event){.type = EVENT_CLOSE});
}
