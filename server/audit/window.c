#include "server/audit/window.h"

#include "proto/memory.h"
#include "server/ledger/share_line.h"

#include <inttypes.h>
#include <xxhash.h>

#define PAGE "XREVRANGE assay:{%s}:shares %s - COUNT 64"

static size_t stored_count(const struct window *window)
{
    return window->stored.size / sizeof(u64);
}

static void take_entry(struct window *window, const json_t *entry, unsigned node)
{
    char ending[16];
    size_t ending_size = (size_t)snprintf(ending, sizeof ending, " %u", node);
    const char *text = reply_field(json_array_get(entry, 1), "shares", "");
    for (size_t end = strlen(text); end;) {
        const char *newline = memrchr(text, '\n', end), *line = newline ? newline + 1 : text;
        size_t size = (size_t)(text + end - line);
        if (size >= ending_size && memcmp(text + end - ending_size, ending, ending_size) == 0)
            buffer_add(&window->stored, &(u64){XXH3_64bits(line, size)}, sizeof(u64));
        end = newline ? (size_t)(newline - text) : 0;
    }
}

/* Backwards, so that trimming meanwhile leaves no hole. A page starts with the last one's end. */
bool window_read(struct window *window, struct view *view)
{
    char last[48] = "+";
    view_begin(view);
    store_ask(view->store, PAGE, view->pool, last);
    json_t *replies = view_end(view), *entry;
    window->cursor = view->cursor;
    for (; replies; replies = store_answers(view->store, view->failure)) {
        size_t i;
        bool has_more = false;
        json_array_foreach (json_array_get(replies, 0), i, entry) {
            const char *id = json_string_value(json_array_get(entry, 0));
            if (strcmp(id, last) == 0)
                continue;
            take_entry(window, entry, view->journal.node);
            snprintf(last, sizeof last, "%s", id);
            has_more = window->has_stream = true;
        }
        json_decref(replies);
        if (!has_more) {
            window->journalled = NEW_ARRAY(u64, stored_count(window) + 1);
            return true;
        }
        store_ask(view->store, PAGE, view->pool, last);
    }
    return false;
}

void window_add_share(struct window *window, u64 sequence, const struct record_reader *records,
                      const char *miner, const char *worker, unsigned node)
{
    if (sequence > window->cursor)
        return;
    window->line.size = 0;
    share_line_add(&window->line, records, miner, worker, node);
    window->journalled[window->shares++ % (stored_count(window) + 1)] =
        XXH3_64bits(window->line.data, window->line.size);
}

u64 window_check(const struct window *window, bool has_all, struct view *view)
{
    struct key_name key = view_key(view, "shares");
    const u64 *stored = (const u64 *)window->stored.data;
    u64 count = stored_count(window), common = count < window->shares ? count : window->shares;
    u64 alike = 0;
    while (alike < common &&
           stored[alike] == window->journalled[(window->shares - 1 - alike) % (count + 1)])
        alike++;
    if (alike < common)
        findings_add(view->findings,
                     "%s: line %" PRIu64 " from the end, of node %u's, is not the journal's share",
                     key.text, alike + 1, view->journal.node);
    else if (has_all && count > window->shares)
        findings_add(view->findings,
                     "%s: it has %" PRIu64 " lines more than the journal has shares", key.text,
                     count - window->shares);
    else if (window->shares && !window->has_stream)
        findings_add(view->findings, "%s: it is empty", key.text);
    return common;
}

void window_free(struct window *window)
{
    buffer_free(&window->stored);
    buffer_free(&window->line);
    free(window->journalled);
}
