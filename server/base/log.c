#include "server/base/log.h"

#include "hashcore/engine.h"
#include "proto/json_text.h"
#include "server/base/printable.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

enum { MESSAGE_MAX = 2048, KINDS_MAX = 256, EXAMPLE_MAX = 200 };

const char *const log_level_names[LOG_LEVELS] = {"info", "warning", "error"};
const char *const log_format_names[LOG_FORMATS] = {"text", "json"};

/* Each kind of line has its own allowance, so that a flood of one hides no other. */
static struct kind {
    const char *format;
    double window_start;
    unsigned written, omitted;
    enum log_level level;
    char last_omitted[EXAMPLE_MAX];
} kinds[KINDS_MAX];

static pthread_mutex_t kinds_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic enum log_level threshold;
static _Atomic enum log_format line_format;

void log_at_least(enum log_level level)
{
    threshold = level;
}

void log_as(enum log_format format)
{
    line_format = format;
}

static void write_line(enum log_level level, const char *message)
{
    char stamp[32];
    time_t now = time(NULL);
    struct tm parts;
    strftime(stamp, sizeof stamp, "%FT%TZ", gmtime_r(&now, &parts));
    struct buffer safe = {0}, line = {0};
    printable_add(&safe, message);
    if (line_format == LOG_JSON) {
        json_t *object = json_pack("{ss ss ss}", "time", stamp, "level", log_level_names[level],
                                   "message", safe.data);
        json_append(&line, object);
        json_decref(object);
    } else {
        buffer_printf(&line, "%s %s %s", stamp, log_level_names[level], safe.data);
    }
    buffer_add(&line, "\n", 1);
    fwrite(line.data, 1, line.size, stderr);
    buffer_free(&safe);
    buffer_free(&line);
}

static bool is_allowed(enum log_level level, const char *format, const char *message)
{
    pthread_mutex_lock(&kinds_lock);
    struct kind *kind = kinds;
    while (kind->format && kind->format != format && kind < kinds + KINDS_MAX - 1)
        kind++;
    kind->format = format;
    if (monotonic_seconds() - kind->window_start >= LOG_WINDOW_SECONDS) {
        kind->window_start = monotonic_seconds();
        kind->written = 0;
    }
    bool allowed = kind->written < LOG_LINES_PER_WINDOW;
    if (allowed) {
        kind->written++;
    } else {
        kind->omitted++;
        kind->level = level;
        snprintf(kind->last_omitted, EXAMPLE_MAX, "%.*s", EXAMPLE_MAX - 1, message);
    }
    pthread_mutex_unlock(&kinds_lock);
    return allowed;
}

void log_line(enum log_level level, const char *format, ...)
{
    if (level < threshold)
        return;
    char message[MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (is_allowed(level, format, message))
        write_line(level, message);
}

void log_report_omissions(void)
{
    for (size_t i = 0; i < KINDS_MAX; i++) {
        pthread_mutex_lock(&kinds_lock);
        struct kind kind = kinds[i];
        kinds[i].omitted = 0;
        pthread_mutex_unlock(&kinds_lock);
        if (!kind.format)
            return;
        if (!kind.omitted)
            continue;
        char message[MESSAGE_MAX];
        snprintf(message, sizeof message, "%u lines were left out, the last being: %s",
                 kind.omitted, kind.last_omitted);
        write_line(kind.level, message);
    }
}
