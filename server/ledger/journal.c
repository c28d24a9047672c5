#include "server/ledger/journal.h"

#include "hashcore/engine.h"
#include "proto/memory.h"
#include "server/base/log.h"
#include "server/base/process.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* After a sync, the next waits this long for company, unless a frame's worth is there sooner. */
#define SYNC_SPACING_SECONDS 0.010
#define FRAME_BYTES (64 << 10)
#define RETRY_SECONDS 0.25
#define OWED_BYTES_MAX (32 << 20)

struct journal {
    struct journal_facts facts;
    u64 segment_size;
    pthread_t thread;

    /* The journal's thread owns these. */
    int file;
    u64 next_sequence;
    bool tail_is_suspect; /* a failed group may have left bytes past the end */
    bool failing;
    struct queue owed; /* of batches: the failed ones' shares, as `busy` */
    size_t owed_bytes;
    double retry_at;

    pthread_mutex_t lock; /* guards the rest; only the journal's thread writes `end` */
    pthread_cond_t wake;
    struct queue waiting;
    size_t waiting_bytes;
    size_t wake_at_bytes;
    struct journal_end end;
    bool closing;
};

static struct journal_batch *batch_of(struct link *link)
{
    return CONTAINER_OF(link, struct journal_batch, link);
}

static struct path current_path(const struct journal *journal)
{
    return segment_path(journal->facts.directory.text, journal->end.segment);
}

static void publish(struct journal *journal, struct journal_end end)
{
    pthread_mutex_lock(&journal->lock);
    journal->end = end;
    pthread_mutex_unlock(&journal->lock);
}

static bool continue_at(struct journal *journal, struct journal_end end, struct failure *failure)
{
    struct path path = segment_path(journal->facts.directory.text, end.segment);
    int file = open(path.text, O_WRONLY | O_CLOEXEC);
    if (file < 0)
        return file_failure(failure, "open", path.text);
    if (journal->file >= 0)
        close(journal->file);
    journal->file = file;
    publish(journal, end);
    return true;
}

static bool start_segment(struct journal *journal, struct failure *failure)
{
    u64 last = journal->end.sequence;
    return segment_create(journal->facts.directory.text, last + 1, journal->facts.identity,
                          failure) &&
           continue_at(journal, (struct journal_end){last + 1, SEGMENT_HEADER_BYTES, last},
                       failure);
}

/* Second best to cutting it off: the next start finds no sound frame there. */
static void blot_tail(struct journal *journal)
{
    static const u8 zeros[4096];
    off_t size = lseek(journal->file, 0, SEEK_END);
    for (off_t at = (off_t)journal->end.size; at < size; at += (off_t)sizeof zeros)
        write_all_at(journal->file, zeros,
                     size - at < (off_t)sizeof zeros ? (size_t)(size - at) : sizeof zeros, (u64)at);
    fsync(journal->file);
}

static bool void_tail(struct journal *journal, struct failure *failure)
{
    bool is_cut = ftruncate(journal->file, (off_t)journal->end.size) == 0;
    journal->tail_is_suspect = !is_cut || fsync(journal->file) != 0;
    if (journal->tail_is_suspect)
        file_failure(failure, "cut back", current_path(journal).text);
    if (!is_cut)
        blot_tail(journal);
    return !journal->tail_is_suspect;
}

static bool write_group(struct journal *journal, const struct queue *batches,
                        struct failure *failure)
{
    if (journal->tail_is_suspect && !void_tail(journal, failure))
        return false;
    if (journal->end.size >= journal->segment_size && !start_segment(journal, failure))
        return false;
    struct journal_end end = journal->end;
    struct buffer frames = {0}, payload = {0};
    struct link *link;
    QUEUE_FOREACH (link, batches) { /* small batches share a frame */
        buffer_add(&payload, batch_of(link)->payload.data, batch_of(link)->payload.size);
        if (link->next && payload.size < FRAME_BYTES && !batch_of(link)->ends_frame)
            continue;
        struct frame frame = {journal->next_sequence++, end.sequence, span_of_buffer(&payload)};
        frame_append(&frames, journal->facts.identity.id, &frame);
        end.sequence = frame.sequence;
        payload.size = 0;
    }
    buffer_free(&payload);
    bool durable = write_all_at(journal->file, frames.data, frames.size, end.size) &&
                   fdatasync(journal->file) == 0;
    end.size += frames.size;
    if (durable) {
        publish(journal, end);
    } else {
        file_failure(failure, "write", current_path(journal).text);
        void_tail(journal, &(struct failure){0});
    }
    buffer_free(&frames);
    return durable;
}

static void note_health(struct journal *journal, bool works, const struct failure *failure)
{
    if (!works && !journal->failing)
        log_line(LOG_ERROR, "%s; shares are answered busy until this clears", failure->text);
    if (works && journal->failing)
        log_line(LOG_WARNING, "the journal works again");
    journal->failing = !works;
}

static void owe(struct journal *journal, const struct journal_batch *failed)
{
    if (journal->owed_bytes >= OWED_BYTES_MAX)
        return;
    struct journal_batch *batch = NEW(struct journal_batch);
    records_turn_busy(&batch->payload, span_of_buffer(&failed->payload));
    if (!batch->payload.size) {
        free(batch);
        return;
    }
    queue_push(&journal->owed, &batch->link);
    journal->owed_bytes += sizeof *batch + batch->payload.capacity;
    if (journal->owed_bytes >= OWED_BYTES_MAX)
        log_line(LOG_WARNING, "further shares that the journal makes busy will not be counted");
}

static void drop_owed(struct journal *journal)
{
    for (struct link *link; (link = queue_pop(&journal->owed)); free(batch_of(link)))
        buffer_free(&batch_of(link)->payload);
    journal->owed_bytes = 0;
}

static void commit(struct journal *journal, struct queue *batches)
{
    struct failure failure;
    bool durable = write_group(journal, batches, &failure);
    note_health(journal, durable, &failure);
    for (struct link *link; (link = queue_pop(batches));) {
        if (!durable)
            owe(journal, batch_of(link));
        batch_of(link)->durable = durable;
        mailbox_post_one(batch_of(link)->reply_to, link);
    }
}

static bool needs_mending(const struct journal *journal)
{
    return journal->tail_is_suspect || journal->owed.first;
}

/* In a group of its own, so that it cannot make new shares fail on a disk with little room. */
static void mend(struct journal *journal)
{
    struct failure failure;
    if (journal->owed.first && write_group(journal, &journal->owed, &failure)) {
        drop_owed(journal);
        note_health(journal, true, &failure);
    } else if (journal->tail_is_suspect) {
        void_tail(journal, &failure);
    }
    journal->retry_at = monotonic_seconds() + RETRY_SECONDS;
}

static bool wait_until(struct journal *journal, double time)
{
    struct timespec until = timespec_of(time);
    return pthread_cond_clockwait(&journal->wake, &journal->lock, CLOCK_MONOTONIC, &until) == 0;
}

/* False when the journal is closing and none are left. They may be none if it is time to mend. */
static bool gather(struct journal *journal, double earliest, struct queue *batches)
{
    pthread_mutex_lock(&journal->lock);
    journal->wake_at_bytes = FRAME_BYTES;
    while (journal->waiting_bytes < FRAME_BYTES && wait_until(journal, earliest))
        ;
    journal->wake_at_bytes = 0;
    while (!journal->waiting.first && !journal->closing) {
        if (!needs_mending(journal))
            pthread_cond_wait(&journal->wake, &journal->lock);
        else if (!wait_until(journal, journal->retry_at))
            break;
    }
    *batches = queue_take(&journal->waiting);
    journal->waiting_bytes = 0;
    bool goes_on = batches->first || !journal->closing;
    pthread_mutex_unlock(&journal->lock);
    return goes_on;
}

static void *work(void *argument)
{
    struct journal *journal = argument;
    double earliest = 0;
    for (struct queue batches; gather(journal, earliest, &batches);) {
        earliest = monotonic_seconds() + SYNC_SPACING_SECONDS;
        if (batches.first)
            commit(journal, &batches);
        if (needs_mending(journal) && monotonic_seconds() >= journal->retry_at)
            mend(journal);
    }
    mend(journal);
    drop_owed(journal);
    return NULL;
}

void journal_append(struct journal *journal, struct journal_batch *batch)
{
    pthread_mutex_lock(&journal->lock);
    queue_push(&journal->waiting, &batch->link);
    journal->waiting_bytes += batch->payload.size;
    bool is_enough = journal->waiting_bytes >= journal->wake_at_bytes;
    pthread_mutex_unlock(&journal->lock);
    if (is_enough)
        pthread_cond_signal(&journal->wake);
}

static bool find_end(struct journal *journal, u64 segment, struct journal_end *end,
                     struct failure *failure)
{
    const char *directory = journal->facts.directory.text;
    struct segment_end sound;
    if (!segment_find_end(directory, segment, journal->facts.identity.id, &sound, failure))
        return false;
    *end = (struct journal_end){segment, sound.offset, sound.sequence};
    if (sound.bytes_after)
        log_line(LOG_WARNING, "cutting a torn tail of %" PRIu64 " bytes from %s", sound.bytes_after,
                 segment_path(directory, segment).text);
    return true;
}

/* Voiding also syncs what a killed process wrote, before Redis can be told of it. */
static bool resume(struct journal *journal, u64 segment, struct failure *failure)
{
    struct journal_facts *facts = &journal->facts;
    u32 node = facts->identity.node;
    if (!segment_read_identity(segment_path(facts->directory.text, segment).text, JOURNAL_MAGIC,
                               &facts->identity, failure))
        return false;
    if (facts->identity.node != node)
        return FAIL(failure, "%s belongs to node %u, not node %u; give each node its own data_dir",
                    facts->directory.text, facts->identity.node, node);
    struct journal_end end;
    return find_end(journal, segment, &end, failure) && continue_at(journal, end, failure) &&
           void_tail(journal, failure) &&
           (facts->identity.format == FORMAT_VERSION || start_segment(journal, failure));
}

static bool recover(struct journal *journal, struct failure *failure)
{
    const char *directory = journal->facts.directory.text;
    struct segment_list list;
    if (!make_directories(directory, failure) || !segment_list(directory, &list, failure))
        return false;
    bool ready = list.count ? resume(journal, list.numbers[list.count - 1], failure)
                            : start_segment(journal, failure);
    free(list.numbers);
    return ready;
}

static void release(struct journal *journal)
{
    if (journal->file >= 0)
        close(journal->file);
    free(journal);
}

struct journal *journal_open(const char *directory, u32 node, u64 segment_size,
                             struct failure *failure)
{
    struct journal *journal = NEW(struct journal);
    *journal = (struct journal){
        .facts = {.directory = path_of(directory), .identity.node = node},
        .segment_size = segment_size,
        .file = -1,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wake = PTHREAD_COND_INITIALIZER,
    };
    random_bytes(&journal->facts.identity.id, sizeof journal->facts.identity.id);
    if (!recover(journal, failure)) {
        release(journal);
        return NULL;
    }
    /* Starting from the clock keeps new frames ahead of the cursor in Redis even when this
     * directory was restored from an older copy. */
    u64 now = unix_microseconds();
    journal->next_sequence = now > journal->end.sequence ? now : journal->end.sequence + 1;
    journal->facts.first_sequence = journal->next_sequence;
    journal->thread = start_thread("journal", work, journal);
    return journal;
}

void journal_close(struct journal *journal)
{
    pthread_mutex_lock(&journal->lock);
    journal->closing = true;
    pthread_cond_signal(&journal->wake);
    pthread_mutex_unlock(&journal->lock);
    pthread_join(journal->thread, NULL);
    release(journal);
}

const struct journal_facts *journal_facts(const struct journal *journal)
{
    return &journal->facts;
}

struct journal_end journal_end(struct journal *journal)
{
    pthread_mutex_lock(&journal->lock);
    struct journal_end end = journal->end;
    pthread_mutex_unlock(&journal->lock);
    return end;
}
