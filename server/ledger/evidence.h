/* From a share's records back to what was hashed. */
#ifndef SERVER_LEDGER_EVIDENCE_H
#define SERVER_LEDGER_EVIDENCE_H

#include "server/jobs/block.h"
#include "server/ledger/record.h"

struct evidence {
    const struct algo *algo;
    u8 input[ALGO_MAX_INPUT];
    u32 length;
    u8 target[HASH_BYTES]; /* only the last `target_size` bytes count; the others are all ones */
    size_t target_size;

    /* For Stratum V1 these stand in for `input`, unless it is spelled out. */
    const struct block *block;
    struct header_share share;
    u8 extranonce[V1_RESERVED_BYTES];
};

u64 block_id_of_record(struct span block);
/* False if the job's blob is not that of a Stratum V1 job. */
bool block_id_of_job(const struct job_record *job, u64 *id);
/* Whether `block`, a block record, is the one that a Stratum V1 job refers to. */
bool job_is_of_block(const struct job_record *job, struct span block);

/* `block` is NULL if the job needs none or it was not found, and must outlive the evidence. The
 * failure says what is missing. */
bool evidence_build(struct evidence *evidence, const struct record_reader *records,
                    const struct block *block, struct failure *failure);

/* The same from a block record, which may be empty. It also fills in `input` for Stratum V1. */
bool evidence_spell_out(struct evidence *evidence, const struct record_reader *records,
                        struct span block, struct failure *failure);

/* Whether the job's target is the one that goes with the difficulty that it credits. */
bool evidence_fits_difficulty(const struct evidence *evidence, const struct job_record *job);

/* Sets all that an engine needs. Both must outlive the item. */
void evidence_item(struct hash_item *item, const struct evidence *evidence,
                   const struct job_record *job);

#endif
