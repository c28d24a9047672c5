/* `assay hash`. The main thread reads and submits. Whichever thread completes the oldest line
 * writes out all that is ready, so results leave in order and without waiting for more input. */
#include "proto/lines.h"
#include "proto/memory.h"
#include "server/base/files.h"
#include "server/base/log.h"
#include "server/base/process.h"
#include "server/cli/commands.h"
#include "server/verify/hash_line.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum {
    LINES_UNDER_WAY_MAX = 1 << 17,
    TASKS_AT_ONCE = 1024,
    PARSERS_MAX = 8,
    LINES_PER_PARSER = 128,
};

/* Under `auto`, GPUs are opened only once the CPU is this far behind, as opening takes a while. */
#define BACKLOG_SECONDS_FOR_GPUS 1.0
#define BACKLOG_SECONDS_MAX 4.0

struct entry {
    struct link link;
    struct line text; /* until it is parsed */
    struct hash_line line;
    bool done;
};

struct stream {
    struct hasher *hasher;
    enum backend backend;
    bool failed;
    struct failure *failure;
    struct queue taken;   /* entries that send_on has not seen yet */
    struct queue to_hash; /* their tasks, all of one algorithm */
    uint64_t lines, errors;
    struct hash_client client;
    pthread_mutex_t lock; /* guards the rest, and standard output */
    pthread_cond_t progressed;
    struct queue entries;
    size_t hashing;
    uint64_t unchecked;
    struct buffer output;
};

static void free_entry(struct entry *entry)
{
    hash_line_free(&entry->line);
    free(entry);
}

static void print_ready(struct stream *stream)
{
    while (stream->entries.first && CONTAINER_OF(stream->entries.first, struct entry, link)->done) {
        struct entry *entry = CONTAINER_OF(queue_pop(&stream->entries), struct entry, link);
        hash_line_write(&entry->line, &stream->output);
        free_entry(entry);
    }
    if (stream->output.size)
        fwrite(stream->output.data, 1, stream->output.size, stdout);
    stream->output.size = 0;
    fflush(stdout);
    pthread_cond_signal(&stream->progressed);
}

static void finish(struct stream *stream, struct queue *tasks)
{
    pthread_mutex_lock(&stream->lock);
    stream->hashing -= tasks->count;
    for (struct link *link; (link = queue_pop(tasks));) {
        CONTAINER_OF(task_of(link), struct entry, line.task)->done = true;
        stream->unchecked += task_of(link)->unchecked;
    }
    print_ready(stream);
    pthread_mutex_unlock(&stream->lock);
}

static void deliver(struct hash_client *client, struct queue *tasks)
{
    finish(CONTAINER_OF(client, struct stream, client), tasks);
}

static bool is_backed_up(struct stream *stream, const struct algo *algo)
{
    return stream->entries.count >= LINES_UNDER_WAY_MAX ||
           (algo && stream->hashing && hasher_room(stream->hasher, algo, BACKLOG_SECONDS_MAX) <= 0);
}

static void send_on(struct stream *stream)
{
    const struct algo *algo = stream->to_hash.first ? item_of(stream->to_hash.first)->algo : NULL;
    if (algo && (stream->backend != BACKEND_AUTO ||
                 hasher_room(stream->hasher, algo, BACKLOG_SECONDS_FOR_GPUS) <
                     (int64_t)stream->to_hash.count))
        stream->failed = stream->failed || !hasher_prepare(stream->hasher, algo, stream->failure);
    if (stream->failed) {
        for (struct link *link; (link = queue_pop(&stream->taken));)
            free_entry(CONTAINER_OF(link, struct entry, link));
        stream->to_hash = (struct queue){0};
    }
    pthread_mutex_lock(&stream->lock);
    while (is_backed_up(stream, algo))
        pthread_cond_wait(&stream->progressed, &stream->lock);
    queue_append(&stream->entries, &stream->taken);
    stream->hashing += stream->to_hash.count;
    pthread_mutex_unlock(&stream->lock);
    struct queue done = {0};
    hasher_submit(stream->hasher, &stream->to_hash, &done);
    finish(stream, &done);
}

static void *parse_entries(void *entries)
{
    struct link *link;
    QUEUE_FOREACH (link, (struct queue *)entries) {
        struct entry *entry = CONTAINER_OF(link, struct entry, link);
        entry->done = !hash_line_read(&entry->line, &entry->text);
    }
    return NULL;
}

/* JSON costs more than most of the hashes, so the cores share it. */
static void parse_all(struct queue *entries, unsigned cores)
{
    struct queue parts[PARSERS_MAX] = {0};
    pthread_t threads[PARSERS_MAX];
    size_t total = entries->count, count = 1;
    while (count < cores && count < PARSERS_MAX && count * LINES_PER_PARSER < total)
        count++;
    for (size_t i = 0; i < total; i++)
        queue_push(&parts[i * count / total], queue_pop(entries));
    for (size_t i = 1; i < count; i++)
        threads[i] = start_thread("parser", parse_entries, &parts[i]);
    parse_entries(&parts[0]);
    for (size_t i = 0; i < count; i++) {
        if (i)
            pthread_join(threads[i], NULL);
        queue_append(entries, &parts[i]);
    }
}

static void take_lines(struct stream *stream, struct lines *lines)
{
    struct queue entries = {0};
    for (struct line line; lines_next(lines, HASH_LINE_MAX, &line);) {
        struct entry *entry = NEW(struct entry);
        entry->text = line;
        entry->line.task.client = &stream->client;
        queue_push(&entries, &entry->link);
    }
    parse_all(&entries, usable_cores());
    for (struct link *link; (link = queue_pop(&entries));) {
        struct entry *entry = CONTAINER_OF(link, struct entry, link);
        const struct queue *run = &stream->to_hash;
        stream->lines++;
        stream->errors += entry->done;
        if (!entry->done && run->first &&
            (item_of(run->first)->algo != entry->line.task.item.algo ||
             run->count == TASKS_AT_ONCE))
            send_on(stream);
        queue_push(&stream->taken, link);
        if (!entry->done)
            queue_push(&stream->to_hash, &entry->line.task.item.link);
    }
    send_on(stream);
}

static bool take_file(struct stream *stream, int file, const char *name, struct failure *failure)
{
    static char bytes[1 << 20];
    struct lines lines = {0};
    ssize_t size;
    do {
        size = read(file, bytes, sizeof bytes);
        if (size < 0)
            file_failure(failure, "read", name);
        else /* the last line may lack its newline */
            lines_add(&lines, size ? bytes : "\n", size ? (size_t)size : 1);
        take_lines(stream, &lines);
        lines_keep(&lines);
    } while (size > 0 && !stream->failed);
    lines_free(&lines);

    pthread_mutex_lock(&stream->lock);
    while (stream->entries.first)
        pthread_cond_wait(&stream->progressed, &stream->lock);
    pthread_mutex_unlock(&stream->lock);
    return size == 0 && !stream->failed;
}

int command_hash(int argc, char **argv)
{
    struct hasher_options options = user_hasher_options();
    struct flag flags[] = {BACKEND_FLAG(&options.backend)};
    const char *path =
        parse_flags(argc, argv, (struct usage){.operand = "FILE", flags, COUNT_OF(flags)});
    bool from_stdin = !path || strcmp(path, "-") == 0;
    struct failure failure;
    int file = from_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        file_failure(&failure, "open", path);
        return report_failure(&failure);
    }

    if (options.backend != BACKEND_OPENCL) /* there, which device was picked is worth a line */
        log_at_least(LOG_WARNING);
    struct stream stream = {
        .backend = options.backend,
        .failure = &failure,
        .client.deliver = deliver,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .progressed = PTHREAD_COND_INITIALIZER,
    };
    stream.hasher = hasher_open(&options, &failure);
    if (!stream.hasher)
        return report_failure(&failure);
    bool whole =
        (options.backend != BACKEND_OPENCL || hasher_prepare(stream.hasher, NULL, &failure)) &&
        take_file(&stream, file, from_stdin ? "standard input" : path, &failure);
    hasher_close(stream.hasher);
    buffer_free(&stream.output);
    stream.errors += stream.unchecked;
    if (stream.errors)
        fprintf(stderr,
                "assay: %" PRIu64 " of %" PRIu64
                " lines could not be hashed; their results say why\n",
                stream.errors, stream.lines);
    return whole ? EXIT_SUCCESS : report_failure(&failure);
}
