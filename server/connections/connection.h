/* A miner's socket: lines in, replies out in request order, and back pressure both ways. What the
 * lines mean is the session's business. All of it runs on the shard's thread.
 *
 * A connection outlives its socket until its last request has come back. */
#ifndef SERVER_CONNECTIONS_CONNECTION_H
#define SERVER_CONNECTIONS_CONNECTION_H

#include "proto/lines.h"
#include "server/connections/conduct.h"
#include "server/connections/request.h"
#include "server/connections/session.h"
#include "server/connections/shard.h"

struct connection {
    uv_tcp_t tcp;
    struct shard *shard;
    const struct port_config *port;
    LIST_ENTRY(connection) neighbours;
    struct link stirred_link;
    enum {
        CONNECTION_SERVING,
        CONNECTION_LINGERING, /* all is answered; input is thrown away, so that no reset cuts it off
                               */
        CONNECTION_CLOSING,
        CONNECTION_CLOSED,
    } state;
    bool stirred, reading;
    bool sent_away;            /* by a stop or a drain */
    bool is_gone;              /* the socket has failed; what had arrived is being judged */
    bool held_back;            /* there may be whole lines that have not been taken */
    struct wrapping *wrapping; /* or NULL */
    struct lines lines;
    u64 wrapping_bytes;    /* received, and not yet added to the offset of `lines` */
    u64 input_end;         /* lines that start here or later are not taken */
    u64 scanned, rush_end; /* how far held-back lines were searched for a block; where one is */
    double deadline;
    struct queue requests;
    struct buffer output;
    struct address_text address;
    struct conduct conduct;
    u64 number; /* in the capture */
    struct session session;
};

static inline struct shard_pool *connection_pool(const struct connection *connection)
{
    return &connection->shard->pools[connection->port->pool->index];
}

void connection_open(struct shard *shard, const struct port_config *port, int socket);

/* Asks for connection_attend at the end of this turn. */
void connection_stir(struct connection *connection);
/* Sends what is ready and takes lines that were held back. May free the connection. */
void connection_attend(struct connection *connection);
/* Sends what is in `output`. False if the connection is no longer serving. */
bool connection_flush(struct connection *connection);
/* `drained` is from drain_progress. */
void connection_tick(struct connection *connection, double drained);

/* A new request at the end of the queue. It is answered and freed once it and those before it are
 * ready and the connection is stirred. */
struct request *connection_add_request(struct connection *connection, const struct request_id *id);

/* Whether a new job is of any use. */
bool connection_takes_input(const struct connection *connection);
struct input_marks connection_input_marks(const struct connection *connection);
/* Keeps the connection for another `seconds`. */
void connection_extend(struct connection *connection, double seconds);

/* Takes no more lines, answers those taken, and hangs up. */
void connection_end(struct connection *connection);
/* The same, after all that has arrived by now, and within `seconds`; the miner is told to go. */
void connection_drain(struct connection *connection, double seconds);

#endif
