#include "server/ledger/evidence.h"

#include "proto/cryptonote_job.h"
#include "proto/v1_job.h"
#include "proto/wide_target.h"
#include "server/ledger/worth.h"

/* A Stratum V1 job's blob is its block's id, then the extranonce but for the miner's part. A
 * share's nonce is that part, then ntime, nonce and, if it was worked out, the version. */
enum {
    BLOCK_ID_BYTES = 8,
    OUR_EXTRANONCE_BYTES = V1_RESERVED_BYTES - V1_EXTRANONCE2_BYTES,
    V1_BLOB_BYTES = BLOCK_ID_BYTES + OUR_EXTRANONCE_BYTES,
    V1_KEY_BYTES = V1_EXTRANONCE2_BYTES + 8,
};

u64 block_id_of_record(struct span block)
{
    return take_number(&(struct fields){.rest = block});
}

bool block_id_of_job(const struct job_record *job, u64 *id)
{
    *id = job->blob.size == V1_BLOB_BYTES ? load64_le(job->blob.data) : 0;
    return job->blob.size == V1_BLOB_BYTES;
}

bool job_is_of_block(const struct job_record *job, struct span block)
{
    u64 id;
    return block_id_of_job(job, &id) && id == block_id_of_record(block);
}

static bool build_blob(struct evidence *evidence, const struct job_record *job, struct span nonce,
                       struct failure *failure)
{
    if (nonce.size != CN_NONCE_BYTES || job->blob.size < algo_min_input(evidence->algo) ||
        job->blob.size < CN_HEADER_BYTES || job->blob.size > ALGO_MAX_INPUT ||
        (algo_needs_seed(evidence->algo) && job->seed.size != HASH_BYTES))
        return FAIL(failure, "its records do not fit its algorithm");
    evidence->length = (u32)job->blob.size;
    memcpy(evidence->input, job->blob.data, job->blob.size);
    memcpy(evidence->input + CN_NONCE_OFFSET, nonce.data, CN_NONCE_BYTES);
    evidence->target_size = sizeof job->target;
    memset(evidence->target, 0xff, HASH_BYTES);
    store_le(evidence->target + HASH_BYTES - sizeof job->target, job->target, sizeof job->target);
    return true;
}

static bool build_header(struct evidence *evidence, const struct job_record *job, struct span nonce,
                         const struct block *block, struct failure *failure)
{
    if (job->blob.size != V1_BLOB_BYTES || nonce.size < V1_KEY_BYTES)
        return FAIL(failure, "its records do not fit its algorithm");
    if (!block || !block->work)
        return FAIL(failure, "the journal no longer holds its job's block");
    const u8 *fields = (const u8 *)nonce.data + V1_EXTRANONCE2_BYTES;
    u8 *extranonce = evidence->extranonce;
    memcpy(extranonce, (const u8 *)job->blob.data + BLOCK_ID_BYTES, OUR_EXTRANONCE_BYTES);
    memcpy(extranonce + OUR_EXTRANONCE_BYTES, nonce.data, V1_EXTRANONCE2_BYTES);
    u32 version = nonce.size >= V1_KEY_BYTES + 4 ? load32_be(fields + 8)
                                                 : v1_header_field(&block->form, V1_VERSION);
    evidence->block = block;
    evidence->share = header_share_make(block->work, extranonce, version, load32_be(fields),
                                        load32_be(fields + 4));
    evidence->length = HEADER_BYTES;
    evidence->target_size = HASH_BYTES;
    v1_target(evidence->target, job->difficulty, evidence->algo->multiplier);
    return true;
}

bool evidence_build(struct evidence *evidence, const struct record_reader *records,
                    const struct block *block, struct failure *failure)
{
    if (!records->share.has_job)
        return FAIL(failure, "it has no job");
    *evidence = (struct evidence){.algo = algo_named(records->job.algo)};
    if (!evidence->algo)
        return FAIL(failure, "this release does not know its algorithm");
    return evidence->algo->family == FAMILY_HEADER
               ? build_header(evidence, &records->job, records->share.nonce, block, failure)
               : build_blob(evidence, &records->job, records->share.nonce, failure);
}

bool evidence_spell_out(struct evidence *evidence, const struct record_reader *records,
                        struct span block, struct failure *failure)
{
    struct block *decoded = block.size ? block_decode(algo_named(records->job.algo), block) : NULL;
    bool built = evidence_build(evidence, records, decoded, failure);
    const struct header_share *share = &evidence->share;
    if (built && evidence->block)
        v1_header(evidence->input, &evidence->block->form, evidence->extranonce,
                  swap32(share->version), swap32(share->time), swap32(share->nonce));
    evidence->block = NULL;
    block_release(decoded);
    return built;
}

bool evidence_fits_difficulty(const struct evidence *evidence, const struct job_record *job)
{
    if (evidence->algo->family == FAMILY_HEADER)
        return job->target == load64_le(evidence->target + HASH_BYTES - sizeof job->target);
    return !job->difficulty.fraction &&
           job->target == target_of_difficulty((u64)job->difficulty.whole);
}

void evidence_item(struct hash_item *item, const struct evidence *evidence,
                   const struct job_record *job)
{
    *item = (struct hash_item){.algo = evidence->algo,
                               .input = evidence->input,
                               .length = evidence->length,
                               .height = job->height,
                               .seed = job->seed.size == HASH_BYTES ? job->seed.data : NULL,
                               .target = job->target};
    if (evidence->block) {
        item->work = evidence->block->work;
        item->share = &evidence->share;
    }
}
