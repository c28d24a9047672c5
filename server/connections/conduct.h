/* A connection's standing with the warden: its place among its source's connections, and whether
 * its shares have earned trust or a ban. */
#ifndef SERVER_CONNECTIONS_CONDUCT_H
#define SERVER_CONNECTIONS_CONDUCT_H

#include "proto/login.h"
#include "proto/verdict.h"
#include "server/base/network.h"

struct connection;
struct request;

/* Zeroed to begin with. */
struct conduct {
    struct host_address host;
    bool counted;            /* by the warden; not while the miner's address is unknown */
    bool proven, has_forged; /* by any one share */
    bool banned;
    unsigned lane_debt;         /* accepted shares until its claims to a block are believed again */
    unsigned credit;            /* accepted shares that no bad one has used up */
    unsigned trust;             /* the shares that it may have unjudged without probation */
    unsigned unjudged, on_hold; /* of those admitted for hashing; the second wait in probation */
};

/* Once the miner's own address is known. False if it has too many connections. */
bool conduct_begin(struct connection *connection, const union address *miner);
void conduct_end(struct connection *connection);

/* From bans and from limits for each address. */
bool conduct_is_exempt(const struct connection *connection);
bool conduct_is_barred(const struct connection *connection, const struct login *login);

/* Whether its record covers one more share that could be forged. */
bool conduct_vouches(const struct connection *connection);

/* May end the share's connection. */
void conduct_note(const struct request *share);

#endif
