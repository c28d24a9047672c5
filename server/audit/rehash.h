/* Hashes again each journalled share whose verdict rests on its hash, and judges it anew. */
#ifndef SERVER_AUDIT_REHASH_H
#define SERVER_AUDIT_REHASH_H

#include "server/audit/findings.h"
#include "server/ledger/walk.h"
#include "server/verify/hasher.h"

/* Takes the shares from `since_milliseconds` on, and prints how many they were. */
bool rehash_journal(struct path journal, u64 since_milliseconds,
                    const struct hasher_options *options, struct findings *findings,
                    struct failure *failure);

#endif
