#include "server/stats/explanation.h"

#include "server/ledger/evidence.h"
#include "server/ledger/worth.h"
#include "server/stats/values.h"

static const char *const reasons[VERDICT_COUNT] = {
    [VERDICT_ACCEPTED] = "Its hash meets the target, and it was credited.",
    [VERDICT_MALFORMED] = "A field was missing, badly formed or outside what its job allows.",
    [VERDICT_UNAUTHORIZED] =
        "It named a session or a worker that its connection had not logged in.",
    [VERDICT_UNKNOWN_JOB] = "Its connection was never given the job that it named, or long ago.",
    [VERDICT_STALE] = "Its job had been replaced, as by a new block, before it arrived.",
    [VERDICT_DUPLICATE] = "The same bytes had been submitted before.",
    [VERDICT_LOW_DIFFICULTY] = "Its hash is above the target.",
    [VERDICT_BAD_HASH] = "The hash that the miner claimed is not the hash of these bytes.",
    [VERDICT_BUSY] = "The server could not check it in time. That is not the miner's fault.",
};

static void on_hashed(struct hash_client *client, struct queue *tasks)
{
    while (queue_pop(tasks))
        sem_post(&CONTAINER_OF(client, struct explainer, client)->hashed);
}

bool explainer_open(struct explainer *explainer, struct failure *failure)
{
    *explainer = (struct explainer){.client.deliver = on_hashed};
    sem_init(&explainer->hashed, 0, 0);
    struct hasher_options options = {BACKEND_CPU, .cpu_threads = 1, .light_randomx = true};
    return (explainer->hasher = hasher_open(&options, failure));
}

void explainer_close(struct explainer *explainer)
{
    hasher_close(explainer->hasher);
}

static void hash_as(struct explainer *explainer, const struct algo *algo, struct hash_item *item)
{
    struct hash_task task = {*item, .client = &explainer->client};
    task.item.algo = algo;
    hasher_submit_urgent(explainer->hasher, &task);
    while (sem_wait(&explainer->hashed) != 0)
        ;
    memcpy(item->hash, task.item.hash, HASH_BYTES);
}

static bool is_hash(struct span claim, const u8 hash[HASH_BYTES])
{
    return claim.size == HASH_BYTES && memcmp(claim.data, hash, HASH_BYTES) == 0;
}

static bool gives_claim(struct explainer *explainer, const struct algo *algo, struct hash_item item,
                        struct span claim)
{
    if (algo == item.algo || algo->family == FAMILY_HEADER ||
        (algo_needs_seed(algo) && !item.seed) || item.length < algo_min_input(algo))
        return false;
    hash_as(explainer, algo, &item);
    return is_hash(claim, item.hash);
}

static const struct algo *find_variant(struct explainer *explainer, const struct hash_item *item,
                                       struct span claim)
{
    if (explainer->suspect && gives_claim(explainer, explainer->suspect, *item, claim))
        return explainer->suspect;
    for (const struct algo *algo = algos; algo < algos + ALGO_COUNT; algo++)
        if (algo != explainer->suspect && gives_claim(explainer, algo, *item, claim))
            return explainer->suspect = algo;
    return NULL;
}

static void blame_claim(struct explainer *explainer, json_t *account, const struct hash_item *item,
                        struct span claim, struct buffer *reason)
{
    const struct algo *variant = find_variant(explainer, item, claim);
    json_object_set_new(account, "miner_algo", variant ? json_string(variant->name) : json_null());
    if (variant)
        buffer_printf(reason, " The miner is running %s, not %s.", variant->name, item->algo->name);
    else
        buffer_printf(reason,
                      " No other variant gives it%s: the miner's hardware is faulty, it hashed "
                      "other bytes, or the claim is made up.",
                      item->seed ? "" : " (RandomX was not tried, for want of a seed)");
}

static void add_hashing(struct explainer *explainer, json_t *account, const struct exhibit *exhibit,
                        struct buffer *reason)
{
    const struct share_record *share = &exhibit->records.share;
    struct evidence evidence;
    struct failure missing;
    if (!evidence_spell_out(&evidence, &exhibit->records, span_of_buffer(&exhibit->block),
                            &missing)) {
        buffer_printf(reason, " There is nothing to hash: %s.", missing.text);
        return;
    }
    struct hash_item item;
    evidence_item(&item, &evidence, &exhibit->records.job);
    hash_as(explainer, evidence.algo, &item);
    struct span hash = {item.hash, HASH_BYTES};
    struct span target = {evidence.target + HASH_BYTES - evidence.target_size,
                          evidence.target_size};
    json_object_update_new(
        account,
        json_pack("{so so so so}", "input", hex_value((struct span){item.input, item.length}),
                  "target", hex_value(target), "hash", hex_value(hash), "hash_difficulty",
                  positive_value(difficulty_reached(hash, hashes_per_difficulty(evidence.algo)))));
    struct span judged =
        share->hash.size || share->verdict != VERDICT_ACCEPTED ? share->hash : share->claim;
    if (judged.size && !is_hash(judged, item.hash)) {
        json_object_set_new(account, "journal_hash", hex_value(judged));
        buffer_printf(reason, " BUT the server judged it by another hash than this machine gets.");
    } else if (share->verdict == VERDICT_BAD_HASH) {
        blame_claim(explainer, account, &item, share->claim, reason);
    } else if (share->claim.size && !is_hash(share->claim, item.hash)) {
        buffer_printf(reason, " It was judged by the claim, which is not its true hash either.");
    }
}

static json_t *job_value(const struct job_record *job)
{
    struct buffer difficulty = {0};
    work_format(&difficulty, job->difficulty);
    json_t *value = json_pack("{so so sI so* so}", "job", hex_value(job->id), "algo",
                              text_value(job->algo), "height", (json_int_t)job->height, "seed_hash",
                              job->seed.size ? hex_value(job->seed) : NULL, "difficulty",
                              text_value(span_of_buffer(&difficulty)));
    buffer_free(&difficulty);
    return value;
}

json_t *explain(struct explainer *explainer, const struct exhibit *exhibit)
{
    const struct share_record *share = &exhibit->records.share;
    const struct worker_record *worker = &exhibit->records.worker;
    json_t *account = json_pack(
        "{sI ss sn so so so so so}", "time", (json_int_t)share->unix_milliseconds, "verdict",
        verdict_name(share->verdict), "reason", "pool", text_value(worker->pool), "miner",
        text_value(worker->miner), "worker", text_value(worker->worker), "address",
        text_value(worker->address), "nonce", hex_value(share->nonce));
    if (share->has_job)
        json_object_update_new(account, job_value(&exhibit->records.job));
    struct buffer reason = {0};
    buffer_printf(&reason, "%s", reasons[share->verdict]);
    add_hashing(explainer, account, exhibit, &reason);
    json_object_set_new(account, "claim", hex_value(share->claim));
    json_object_set_new(account, "reason", json_string(reason.data));
    buffer_free(&reason);
    return account;
}
