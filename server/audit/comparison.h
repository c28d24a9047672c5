/* Compares a node's journal with Redis. It changes neither, and nodes may be running. Redis is read
 * first, each key with the cursor of that moment; then one walk sums the journal up to those
 * cursors. docs/auditing.md says what that proves. */
#ifndef SERVER_AUDIT_COMPARISON_H
#define SERVER_AUDIT_COMPARISON_H

#include "server/audit/findings.h"
#include "server/config/config.h"
#include "server/ledger/walk.h"

/* Prints a line about each pool. Redis is given `wait_seconds` to get what the journal has now. */
bool compare_with_redis(const struct config *config, struct path journal, double wait_seconds,
                        struct findings *findings, struct failure *failure);

#endif
