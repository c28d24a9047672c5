/* From a share's records back to what was hashed. */
#ifndef SERVER_LEDGER_EVIDENCE_H
#define SERVER_LEDGER_EVIDENCE_H

#include "hashcore/algo.h"
#include "hashcore/failure.h"
#include "server/ledger/record.h"

struct evidence {
    const struct algo *algo;
    u8 input[ALGO_MAX_INPUT];
    u32 length;
    u8 target[HASH_BYTES]; /* the last `target_size` bytes are what a hash's are held to */
    size_t target_size;
};

/* Whether `block`, a block record, is the one that a Stratum V1 job refers to. */
bool job_is_of_block(const struct job_record *job, struct span block);

/* `block` is empty if the job needs none or it was not found. The failure says what is missing. */
bool evidence_build(struct evidence *evidence, const struct record_reader *records,
                    struct span block, struct failure *failure);

/* Sets all that an engine needs. Both must outlive the item. */
void evidence_item(struct hash_item *item, const struct evidence *evidence,
                   const struct job_record *job);

#endif
