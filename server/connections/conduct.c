#include "server/connections/conduct.h"

#include "server/connections/connection.h"

enum { CREDIT_MAX = 100, TRUST_FOR_A_SHARE = 4, TRUST_MAX = 2048, DEBT_FOR_A_FALSE_BLOCK = 100 };

bool conduct_begin(struct connection *connection, const union address *miner)
{
    const struct services *services = connection->shard->services;
    const struct config *config = services->config;
    struct conduct *conduct = &connection->conduct;
    connection->address = address_format(miner);
    conduct->host = host_of(miner);
    bool unlimited = services->script || networks_hold(config->never_ban, conduct->host);
    conduct->counted = warden_enter(services->warden, conduct->host,
                                    unlimited ? UINT64_MAX : config->max_connections_per_address);
    return conduct->counted;
}

void conduct_end(struct connection *connection)
{
    const struct conduct *conduct = &connection->conduct;
    if (conduct->counted)
        warden_leave(connection->shard->services->warden, conduct->host, conduct->proven);
}

bool conduct_is_exempt(const struct connection *connection)
{
    const struct services *services = connection->shard->services;
    return !connection->conduct.counted || services->script ||
           networks_hold(services->config->never_ban, connection->conduct.host);
}

static bool can_be_banned(const struct connection *connection)
{
    return connection->shard->services->config->bans.strikes && !conduct_is_exempt(connection);
}

bool conduct_is_barred(const struct connection *connection, const struct login *login)
{
    struct rig rig = {connection->conduct.host, span_of(login->miner), span_of(login->worker)};
    return can_be_banned(connection) && warden_bars(connection->shard->services->warden, rig);
}

bool conduct_vouches(const struct connection *connection)
{
    const struct conduct *conduct = &connection->conduct;
    return conduct->unjudged < conduct->trust || connection->shard->services->script ||
           (!conduct->has_forged && conduct_is_exempt(connection) &&
            shard_has_slack(connection->shard, connection->port->pool));
}

/* Without a claim, a forged share shows as one whose hash misses the target. The CPU has confirmed
 * either kind. */
static bool is_bad(const struct request *share)
{
    return share->verdict == VERDICT_BAD_HASH || share->verdict == VERDICT_MALFORMED ||
           (share->verdict == VERDICT_LOW_DIFFICULTY && !share->task.item.claim);
}

void conduct_note(const struct request *share)
{
    struct connection *connection = share->connection;
    struct conduct *conduct = &connection->conduct;
    const struct services *services = connection->shard->services;
    if (share->verdict == VERDICT_ACCEPTED) {
        if (!conduct->proven && conduct->counted)
            warden_vouch(services->warden, conduct->host);
        conduct->proven = true;
        conduct->lane_debt -= conduct->lane_debt > 0;
        conduct->credit = conduct->credit < CREDIT_MAX ? conduct->credit + 1 : CREDIT_MAX;
        conduct->trust += conduct->trust < TRUST_MAX ? TRUST_FOR_A_SHARE : 0;
        return;
    }
    if (share->verdict == VERDICT_BAD_HASH) {
        conduct->has_forged = true;
        conduct->trust /= 2;
        if (share->claims_block)
            conduct->lane_debt = DEBT_FOR_A_FALSE_BLOCK;
    }
    if (!is_bad(share) || conduct->banned)
        return;
    if (conduct->credit) {
        conduct->credit--;
    } else if (can_be_banned(connection)) {
        struct rig rig = {conduct->host, share->worker->miner, share->worker->name};
        conduct->banned = warden_strike(services->warden, rig, services->config->bans);
        if (conduct->banned)
            connection_end(connection);
    }
}
