/* A share's line in its pool's stream; docs/storage.md gives the form. */
#ifndef SERVER_LEDGER_SHARE_LINE_H
#define SERVER_LEDGER_SHARE_LINE_H

#include "server/ledger/record.h"

/* For the share that `records` has just read. The names are escaped. It adds no newline. */
void share_line_add(struct buffer *line, const struct record_reader *records, const char *miner,
                    const char *worker, unsigned node);

#endif
