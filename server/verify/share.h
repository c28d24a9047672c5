/* The way of a share in either dialect, on its shard's thread:
 *
 *     begin -> screen -> admit -> (probation) -> (engine) -> judge -> (journal) -> ready
 *
 * The dialect screens and judges. A share that fails screening skips the engine but not the
 * journal. */
#ifndef SERVER_VERIFY_SHARE_H
#define SERVER_VERIFY_SHARE_H

#include "server/connections/request.h"
#include "server/connections/shard.h"

/* For the line being taken, on a connection that has logged in. */
struct request *share_begin(struct connection *connection, const struct request_id *id);

/* For screening. Accepted here means that `job` is set and takes shares. */
enum verdict share_find_job(struct request *share, u64 job_id);
bool share_is_duplicate(const struct request *share);

/* If `screened` is accepted, the share's key and its item's input must be set. */
void share_admit(struct request *share, enum verdict screened);

/* Hands what this turn has collected to the engines and to the journal. */
void shares_send_on(struct shard *shard);

/* For the shard's mailboxes. */
void share_on_petition_answered(struct mailbox *mailbox, struct link *letter);
void share_on_hashed(struct mailbox *mailbox, struct link *letter);
void shares_on_journalled(struct mailbox *mailbox, struct link *letter);

#endif
