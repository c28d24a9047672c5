/* Asks a pool's daemon whether logins are addresses, and remembers. One question is out at a time,
 * so that a crowd of logins cannot fill the daemon's queue ahead of a block. It runs on the
 * source's loop. */
#ifndef SERVER_CHAIN_ADDRESS_DESK_H
#define SERVER_CHAIN_ADDRESS_DESK_H

#include "proto/login.h"
#include "server/chain/source.h"

enum address_standing { ADDRESS_UNKNOWN, ADDRESS_VALID, ADDRESS_INVALID };

/* From chains_ask until it arrives at `reply_to`, it is the desk's. */
struct inquiry {
    struct errand errand;
    struct mailbox *reply_to;
    char address[MINER_NAME_MAX + 1]; /* it must look like one */
    bool is_urgent;                   /* shares wait behind it */
    enum address_standing standing;   /* unknown if no daemon could say */

    struct address_desk *desk;
    struct daemon *asked;
};

/* Start with `source` set and all else zero. */
struct address_desk {
    struct source *source;
    json_t *known[2]; /* the valid and the invalid, apart so that junk pushes out only junk */
    struct queue waiting;
    bool asking;
};

void address_desk_take(struct address_desk *desk, struct inquiry *inquiry);
void address_desk_free(struct address_desk *desk);

#endif
