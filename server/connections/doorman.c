#include "server/connections/doorman.h"

#include "proto/memory.h"
#include "server/chain/chains.h"

const char no_work[] = "the pool has no work now, as none of its daemons is healthy";

struct waiting_login {
    struct inquiry inquiry;
    struct request *place_holder; /* keeps the connection alive */
    struct line line;
    char text[];
};

static void defer(struct connection *connection, const char *miner)
{
    const struct line *line = connection->session.line;
    struct waiting_login *login = must_have(calloc(1, sizeof *login + line->size));
    login->line = (struct line){memcpy(login->text, line->text, line->size), line->size,
                                line->offset, line->number};
    login->place_holder = connection_add_request(connection, &(struct request_id){""});
    login->place_holder->reply = REPLY_NONE;
    login->inquiry.reply_to = &connection->shard->inquiries;
    login->inquiry.is_urgent = connection->conduct.proven;
    snprintf(login->inquiry.address, sizeof login->inquiry.address, "%s", miner);
    connection->session.awaits_daemon = true;
    chains_ask(connection->shard->services->chains, connection->port->pool, &login->inquiry);
}

static struct admission refuse_if(const char *problem)
{
    return (struct admission){false, problem ? VERDICT_UNAUTHORIZED : VERDICT_ACCEPTED, problem};
}

struct admission doorman_check(struct connection *connection, const struct login *login)
{
    const char *miner = login->miner;
    static const char invalid[] = "the name is not an address on this pool's chain";
    const struct pool_config *pool = connection->port->pool;
    const struct source_config *source = &pool->source;
    const struct inquiry *answer = connection->session.daemon_answer;
    if (conduct_is_barred(connection, login))
        return refuse_if("banned for a while, for forged or malformed shares");
    if (!connection_pool(connection)->has_work)
        return (struct admission){false, VERDICT_BUSY, no_work};
    /* The front end's own stratum took one there. Paying the bare address could lose the coins. */
    if (login->may_have_payment_id && pool->layout.name && pool->algo->family != FAMILY_HEADER)
        return refuse_if("a payment id cannot follow the address; use an integrated address");
    if (!source->check_addresses)
        return refuse_if(NULL);
    if (source->type == SOURCE_MONEROD)
        return refuse_if(cn_address_check(&source->network, miner));
    if (!looks_like_address(miner))
        return refuse_if(invalid);
    if (!answer) {
        defer(connection, miner);
        return (struct admission){.deferred = true};
    }
    if (answer->standing == ADDRESS_UNKNOWN)
        return (struct admission){false, VERDICT_BUSY, "the daemon could not check the address"};
    return refuse_if(answer->standing == ADDRESS_VALID ? NULL : invalid);
}

void doorman_on_answer(struct mailbox *mailbox, struct link *letter)
{
    (void)mailbox;
    struct waiting_login *login = CONTAINER_OF(letter, struct waiting_login, inquiry.errand.link);
    struct connection *connection = login->place_holder->connection;
    login->place_holder->ready = true;
    connection->session.awaits_daemon = false;
    connection->session.daemon_answer = &login->inquiry;
    if (connection->state == CONNECTION_SERVING)
        session_take_line(connection, &login->line);
    connection->session.daemon_answer = NULL;
    connection_stir(connection);
    free(login);
}
