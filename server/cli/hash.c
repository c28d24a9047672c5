/* `assay hash`. The main thread reads and submits. Whichever thread completes the oldest line
 * writes out all that is ready, so results leave in order and without waiting for more input. */
#include "hashcore/hex.h"
#include "proto/json_text.h"
#include "proto/lines.h"
#include "proto/memory.h"
#include "server/base/files.h"
#include "server/base/log.h"
#include "server/base/process.h"
#include "server/cli/commands.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum {
    INPUT_LINE_MAX = 1 << 20,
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
    struct line line; /* until it is parsed */
    struct hash_task task;
    bool done, has_target;
    json_t *error;
    u8 input[ALGO_MAX_INPUT];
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
};

static void free_entry(struct entry *entry)
{
    json_decref(entry->error);
    free(entry);
}

static void print_entry(const struct entry *entry)
{
    if (entry->error) {
        json_dumpf(entry->error, stdout, JSON_COMPACT);
        putchar('\n');
        return;
    }
    const struct hash_item *item = &entry->task.item;
    char hash[2 * HASH_BYTES + 1];
    printf("{\"hash\":\"%s\"%s}\n", hex_encode(hash, item->hash, HASH_BYTES),
           !entry->has_target   ? ""
           : item->meets_target ? ",\"meets_target\":true"
                                : ",\"meets_target\":false");
}

static void print_ready(struct stream *stream)
{
    while (stream->entries.first && CONTAINER_OF(stream->entries.first, struct entry, link)->done) {
        struct entry *entry = CONTAINER_OF(queue_pop(&stream->entries), struct entry, link);
        print_entry(entry);
        free_entry(entry);
    }
    fflush(stdout);
    pthread_cond_signal(&stream->progressed);
}

static void finish(struct stream *stream, struct queue *tasks)
{
    pthread_mutex_lock(&stream->lock);
    stream->hashing -= tasks->count;
    for (struct link *link; (link = queue_pop(tasks));)
        CONTAINER_OF(task_of(link), struct entry, task)->done = true;
    print_ready(stream);
    pthread_mutex_unlock(&stream->lock);
}

static void deliver(struct hash_client *client, struct queue *tasks)
{
    finish(CONTAINER_OF(client, struct stream, client), tasks);
}

static bool read_item(struct entry *entry, const json_t *object, struct failure *failure)
{
    struct hash_item *item = &entry->task.item;
    const json_t *input = json_object_get(object, "input"),
                 *target = json_object_get(object, "target");
    if (!json_is_string(json_object_get(object, "algo")) || !json_is_string(input))
        return FAIL(failure, "each line must be one JSON object with the strings algo and input");
    if (!(item->algo = algo_find(json_text_member(object, "algo"))))
        return FAIL(failure, "unknown algo \"%s\"", json_text_member(object, "algo"));
    size_t length = json_string_length(input) / 2;
    if (length < algo_min_input(item->algo) || length > algo_max_input(item->algo))
        return item->algo->family == FAMILY_HEADER
                   ? FAIL(failure, "input for %s must be a header of 80 bytes, not %zu",
                          item->algo->name, length)
                   : FAIL(failure, "input for %s must be %u to %u bytes, not %zu", item->algo->name,
                          algo_min_input(item->algo), algo_max_input(item->algo), length);
    if (!json_hex(input, entry->input, length))
        return FAIL(failure, "input must be an even number of hex digits and nothing else");
    item->input = entry->input;
    item->length = (u32)length;
    u8 bytes[8] = {0};
    entry->has_target = target && !json_is_null(target);
    if (entry->has_target && !json_hex(target, bytes, sizeof bytes))
        return FAIL(failure, "target must be 16 hex digits");
    item->target = load64_le(bytes);
    return true;
}

static bool read_entry(struct entry *entry, const struct line *line, struct failure *failure)
{
    if (line->size > INPUT_LINE_MAX)
        return FAIL(failure, "the line is longer than %d bytes", INPUT_LINE_MAX);
    json_error_t error;
    json_t *object = json_parse(line->text, line->size, JSON_DECODE_INT_AS_REAL, &error);
    bool read = object ? read_item(entry, object, failure)
                       : FAIL(failure, "not JSON, one object to a line: %s", error.text);
    json_decref(object);
    return read;
}

/* A message may quote the input and cut it inside a character, so it is made ASCII. */
static json_t *error_object(struct failure *failure)
{
    for (char *at = failure->text; *at; at++)
        if (*at & 0x80)
            *at = '?';
    return must_have(json_pack("{ss}", "error", failure->text));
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
        struct failure failure;
        failure.text[0] = '\0';
        entry->done = !read_entry(entry, &entry->line, &failure);
        entry->error = entry->done ? error_object(&failure) : NULL;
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
    for (struct line line; lines_next(lines, INPUT_LINE_MAX, &line);) {
        struct entry *entry = NEW(struct entry);
        entry->line = line;
        entry->task.client = &stream->client;
        queue_push(&entries, &entry->link);
    }
    parse_all(&entries, usable_cores());
    for (struct link *link; (link = queue_pop(&entries));) {
        struct entry *entry = CONTAINER_OF(link, struct entry, link);
        const struct queue *run = &stream->to_hash;
        stream->lines++;
        stream->errors += entry->done;
        if (!entry->done && run->first &&
            (item_of(run->first)->algo != entry->task.item.algo || run->count == TASKS_AT_ONCE))
            send_on(stream);
        queue_push(&stream->taken, link);
        if (!entry->done)
            queue_push(&stream->to_hash, &entry->task.item.link);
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
    if (stream.errors)
        fprintf(stderr,
                "assay: %" PRIu64 " of %" PRIu64
                " lines could not be hashed; their results say why\n",
                stream.errors, stream.lines);
    return whole ? EXIT_SUCCESS : report_failure(&failure);
}
