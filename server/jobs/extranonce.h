/* Makes every job's bytes unique across connections, pools, restarts and nodes: an extranonce is
 * the node's id, the epoch of this run, and a counter. */
#ifndef SERVER_JOBS_EXTRANONCE_H
#define SERVER_JOBS_EXTRANONCE_H

#include "server/config/config.h"

#include <stdatomic.h>

#define EXTRANONCE_BYTES 12

struct extranonces {
    uint16_t node;
    uint32_t epoch;
    _Atomic uint64_t counter;
};

enum epoch_result { EPOCH_CLAIMED, EPOCH_NEEDS_REDIS, EPOCH_FAILED };

/* Claims an epoch above all of this node's earlier ones and stores it durably in data_dir. With
 * none there, only Redis knows the earlier ones. */
enum epoch_result extranonces_open(struct extranonces *extranonces, const struct config *config,
                                   struct failure *failure);

/* From any thread. */
void extranonce_next(struct extranonces *extranonces, uint8_t extranonce[EXTRANONCE_BYTES]);

#endif
