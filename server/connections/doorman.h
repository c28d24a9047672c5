/* Decides whether a login may start: it must not be banned, the pool must have work, and the
 * miner's name must be an address of its chain. Where that takes a daemon's word, the connection
 * takes no more lines until it comes, and the login's line is then taken again. */
#ifndef SERVER_CONNECTIONS_DOORMAN_H
#define SERVER_CONNECTIONS_DOORMAN_H

#include "server/connections/connection.h"

extern const char no_work[];

struct admission {
    bool deferred;        /* then the line must have no effect yet */
    enum verdict verdict; /* accepted, unauthorized or busy */
    const char *detail;
};

/* For the line being taken. */
struct admission doorman_check(struct connection *connection, const struct login *login);

/* For the shard's mailbox. */
void doorman_on_answer(struct mailbox *mailbox, struct link *letter);

#endif
