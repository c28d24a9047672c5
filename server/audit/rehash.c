/* The main thread reads, submits and judges. The engines' threads only hand tasks back. */
#include "server/audit/rehash.h"

#include "proto/memory.h"
#include "proto/wide_target.h"
#include "server/audit/shelf.h"
#include "server/jobs/key_set.h"
#include "server/ledger/evidence.h"

#include <inttypes.h>
#include <pthread.h>

enum {
    TASKS_AT_ONCE = 1024,
    UNDER_WAY_MAX = 1 << 16,
    NONCE_MAX = 20,
    MARK_BYTES = 12, /* of a hash: enough that no two shares are alike by chance */
    /* A block's record is repeated every ten seconds, so retention can take that of the first few.
     */
    ORPHANED_MILLISECONDS = 60000,
};

struct trial {
    struct hash_task task;
    struct evidence evidence;
    enum verdict verdict;
    bool has_claim;
    u8 claim[HASH_BYTES], judged[HASH_BYTES], seed[HASH_BYTES];
    struct label {
        u8 job[8], nonce[NONCE_MAX], job_size, nonce_size;
    } label;
};

struct rehash {
    struct findings *findings;
    struct failure *failure;
    struct hasher *hasher;
    struct shelf shelf;
    struct queue to_hash[ALGO_COUNT], spare;
    size_t under_way;
    struct key_set credited;
    u64 excused_until; /* the time up to which a share's block may be past retention */
    u64 hashed, excused, unchecked;

    struct hash_client client;
    pthread_mutex_t lock; /* guards `done` */
    pthread_cond_t progressed;
    struct queue done;
};

static u8 keep_bytes(u8 *to, size_t room, struct span from)
{
    size_t size = from.size < room ? from.size : room;
    if (size)
        memcpy(to, from.data, size);
    return (u8)size;
}

/* In the words that `assay explain` takes. */
static void object(struct rehash *rehash, const struct trial *trial, const char *objection)
{
    struct buffer text = {0};
    buffer_add_text(&text, "--job ");
    buffer_add_hex(&text, trial->label.job, trial->label.job_size);
    buffer_add_text(&text, " --nonce ");
    buffer_add_hex(&text, trial->label.nonce, trial->label.nonce_size);
    findings_add(rehash->findings, "the share %.*s is %s, but %s", (int)text.size, text.data,
                 verdict_name(trial->verdict), objection);
    buffer_free(&text);
}

static enum verdict verdict_of(const struct trial *trial)
{
    const u8 *hash = trial->task.item.hash;
    if (trial->has_claim && memcmp(hash, trial->claim, HASH_BYTES) != 0)
        return VERDICT_BAD_HASH;
    return meets_wide_target(hash, trial->evidence.target) ? VERDICT_ACCEPTED
                                                           : VERDICT_LOW_DIFFICULTY;
}

static void judge(struct rehash *rehash, const struct trial *trial)
{
    static const char *const objections[VERDICT_COUNT] = {
        [VERDICT_ACCEPTED] = "its hash is right and meets the target",
        [VERDICT_LOW_DIFFICULTY] = "its hash is above the target",
        [VERDICT_BAD_HASH] = "its hash is not the one that the miner claimed",
    };
    const u8 *hash = trial->task.item.hash;
    enum verdict verdict = verdict_of(trial);
    if (verdict != trial->verdict)
        object(rehash, trial, objections[verdict]);
    else if (memcmp(hash, trial->judged, HASH_BYTES) != 0)
        object(rehash, trial, "its hash is not the one in the journal");
    else if (verdict == VERDICT_ACCEPTED && key_set_has(&rehash->credited, hash, MARK_BYTES))
        object(rehash, trial, "the same bytes were accepted twice");
    else if (verdict == VERDICT_ACCEPTED)
        key_set_hold(&rehash->credited, hash, MARK_BYTES);
}

static void deliver(struct hash_client *client, struct queue *tasks)
{
    struct rehash *rehash = CONTAINER_OF(client, struct rehash, client);
    pthread_mutex_lock(&rehash->lock);
    queue_append(&rehash->done, tasks);
    pthread_cond_signal(&rehash->progressed);
    pthread_mutex_unlock(&rehash->lock);
}

static void judge_until_at_most(struct rehash *rehash, size_t under_way)
{
    do {
        pthread_mutex_lock(&rehash->lock);
        while (!rehash->done.first && rehash->under_way > under_way)
            pthread_cond_wait(&rehash->progressed, &rehash->lock);
        struct queue done = queue_take(&rehash->done);
        pthread_mutex_unlock(&rehash->lock);
        rehash->under_way -= done.count;
        for (struct link *link; (link = queue_pop(&done)); queue_push(&rehash->spare, link)) {
            if (task_of(link)->unchecked)
                rehash->unchecked++;
            else
                judge(rehash, CONTAINER_OF(task_of(link), struct trial, task));
        }
    } while (rehash->under_way > under_way);
}

static bool submit(struct rehash *rehash, struct queue *tasks)
{
    if (tasks->first &&
        !hasher_prepare(rehash->hasher, item_of(tasks->first)->algo, rehash->failure))
        return false;
    rehash->under_way += tasks->count;
    rehash->hashed += tasks->count;
    hasher_submit(rehash->hasher, tasks, NULL);
    judge_until_at_most(rehash, UNDER_WAY_MAX);
    return true;
}

static struct trial *start_trial(struct rehash *rehash, const struct record_reader *records)
{
    const struct share_record *share = &records->share;
    struct link *spare = queue_pop(&rehash->spare);
    struct trial *trial =
        spare ? CONTAINER_OF(task_of(spare), struct trial, task) : NEW(struct trial);
    struct label *label = &trial->label;
    trial->task = (struct hash_task){.client = &rehash->client};
    trial->verdict = share->verdict;
    trial->has_claim = share->claim.size;
    memset(trial->claim, 0, HASH_BYTES);
    memset(trial->judged, 0, HASH_BYTES);
    keep_bytes(trial->claim, HASH_BYTES, share->claim);
    keep_bytes(trial->judged, HASH_BYTES, share->hash.size ? share->hash : share->claim);
    keep_bytes(trial->seed, HASH_BYTES, records->job.seed);
    label->job_size = keep_bytes(label->job, sizeof label->job, records->job.id);
    label->nonce_size = keep_bytes(label->nonce, sizeof label->nonce, share->nonce);
    return trial;
}

/* A CryptoNote share whose own claim misses the target was never hashed. */
static bool was_hashed(const struct share_record *share)
{
    return share->verdict == VERDICT_ACCEPTED || share->verdict == VERDICT_BAD_HASH ||
           (share->verdict == VERDICT_LOW_DIFFICULTY && share->hash.size);
}

static bool take_share(struct rehash *rehash, const struct record_reader *records)
{
    struct trial *trial = start_trial(rehash, records);
    struct hash_item *item = &trial->task.item;
    const struct block *block = shelf_find(&rehash->shelf, &records->job);
    struct failure missing;
    if (!evidence_build(&trial->evidence, records, block, &missing)) {
        if (!block && records->share.unix_milliseconds <= rehash->excused_until)
            rehash->excused++;
        else
            object(rehash, trial, missing.text);
        queue_push(&rehash->spare, &item->link);
        return true;
    }
    if (!evidence_fits_difficulty(&trial->evidence, &records->job))
        object(rehash, trial, "its target is not that of its difficulty");
    evidence_item(item, &trial->evidence, &records->job);
    item->seed = item->seed ? trial->seed : NULL;
    item->claim = trial->judged; /* so the CPU has the last word on any difference */
    struct queue *tasks = &rehash->to_hash[algo_index(item->algo)];
    queue_push(tasks, &item->link);
    return tasks->count < TASKS_AT_ONCE || submit(rehash, tasks);
}

static bool take_shares(struct rehash *rehash, struct path journal, struct period period)
{
    struct walk walk;
    if (!walk_open(&walk, journal, period, rehash->failure))
        return false;
    enum record_type type;
    bool fine = true;
    for (u64 first_segment = 1; fine && (type = walk_next(&walk, rehash->failure)) != RECORD_END;) {
        const struct share_record *share = &walk.records.share;
        fine = type != RECORD_UNREADABLE;
        if (type != RECORD_SHARE)
            continue;
        if (first_segment != walk.first_segment)
            rehash->excused_until = share->unix_milliseconds + ORPHANED_MILLISECONDS;
        first_segment = walk.first_segment;
        /* The block of a share that came after the shelf was filled may not be on it. */
        if (walk.frame.sequence > rehash->shelf.end)
            break;
        if (share->unix_milliseconds >= period.from && was_hashed(share))
            fine = take_share(rehash, &walk.records);
    }
    walk_close(&walk);
    for (size_t i = 0; i < ALGO_COUNT; i++) {
        fine = fine && submit(rehash, &rehash->to_hash[i]);
        queue_append(&rehash->spare, &rehash->to_hash[i]);
    }
    judge_until_at_most(rehash, 0);
    return fine;
}

bool rehash_journal(struct path journal, u64 since_milliseconds,
                    const struct hasher_options *options, struct findings *findings,
                    struct failure *failure)
{
    struct period period = {since_milliseconds, UINT64_MAX};
    struct rehash rehash = {findings,
                            failure,
                            .hasher = hasher_open(options, failure),
                            .client.deliver = deliver,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .progressed = PTHREAD_COND_INITIALIZER};
    if (!rehash.hasher)
        return false;
    bool done = shelf_fill(&rehash.shelf, journal, period, failure) &&
                take_shares(&rehash, journal, period) &&
                (!rehash.unchecked ||
                 FAIL(failure, "there was no memory to hash %" PRIu64 " shares", rehash.unchecked));
    if (done)
        printf("%" PRIu64 " shares hashed again\n", rehash.hashed);
    if (done && rehash.excused)
        printf("%" PRIu64 " could not be, as their blocks are past retention\n", rehash.excused);
    hasher_close(rehash.hasher);
    shelf_free(&rehash.shelf);
    key_set_free(&rehash.credited);
    for (struct link *link; (link = queue_pop(&rehash.spare));)
        free(CONTAINER_OF(task_of(link), struct trial, task));
    return done;
}
