/* The way of a share, on its shard's thread:
 *
 *     admit -> (engine) -> judge -> (journal) -> ready to be answered
 *
 * A share that fails admission skips the engine but not the journal. */
#ifndef SERVER_VERIFY_SHARE_H
#define SERVER_VERIFY_SHARE_H

#include "server/connections/request.h"
#include "server/connections/shard.h"

/* `arrival` is where the share's line began in its connection's input. */
void share_admit(struct request *share, const struct cn_request *parsed, u64 arrival);

/* Hands what this turn has collected to the engines and to the journal. */
void shares_send_on(struct shard *shard);

/* For the shard's mailboxes. */
void share_on_hashed(struct mailbox *mailbox, struct link *letter);
void shares_on_journalled(struct mailbox *mailbox, struct link *letter);

#endif
