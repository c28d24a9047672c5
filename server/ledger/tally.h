/* Sums journal frames by worker, miner and pool, and turns the sums into operations for record.lua.
 * The names of the pools' Redis keys are decided here. */
#ifndef SERVER_LEDGER_TALLY_H
#define SERVER_LEDGER_TALLY_H

#include "server/ledger/memo.h"
#include "server/ledger/segment.h"

struct tally;

struct tally *tally_open(const struct config *config, const struct memo *memo);
void tally_close(struct tally *tally);

/* False if a record is unreadable; those before it are counted. */
bool tally_add(struct tally *tally, const struct frame *frame);

/* If so, its record was in the last frame. */
bool tally_has_block(const struct tally *tally);

/* Whether it holds a block, or more would keep Redis busy too long in one call. */
bool tally_is_full(const struct tally *tally);

/* Adds the operations to `call` and empties the tally. */
void tally_drain(struct tally *tally, struct script_call *call);

#endif
