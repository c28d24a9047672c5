#include "server/chain/find_store.h"

#include "proto/json_text.h"
#include "proto/memory.h"
#include "server/base/log.h"
#include "server/chain/find_facts.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <unistd.h>

struct change {
    struct errand errand;
    struct find_store *store;
    char name[80];
    json_t *contents;
    struct failure failure;
};

static int is_find(const struct dirent *entry)
{
    return fnmatch("*.json", entry->d_name, 0) == 0;
}

static bool load(struct path path, json_t *found, struct failure *failure)
{
    json_error_t error;
    return json_array_append_new(found, json_load_file(path.text, 0, &error)) == 0 ||
           FAIL(failure, "cannot read the found block in %s: %s", path.text, error.text);
}

/* A crash during a file's sync leaves a whole draft, and the block has gone to the daemons. */
static void finish_draft(const char *directory)
{
    struct path draft = path_join(directory, DRAFT_NAME);
    json_t *stored = json_load_file(draft.text, 0, NULL);
    const json_t *facts = json_object_get(stored, "block");
    char name[80];
    snprintf(name, sizeof name, "%.64s.json", json_text_member(facts, "id"));
    if (find_facts_are_whole(facts))
        rename(draft.text, path_join(directory, name).text);
    json_decref(stored);
}

bool find_store_open(struct find_store *store, struct path directory, struct office *office,
                     json_t *found, struct failure *failure)
{
    store->directory = directory;
    runner_start(&store->runner, office, "blocks");
    struct dirent **entries = NULL;
    if (!make_directories(directory.text, failure))
        return false;
    finish_draft(directory.text);
    int count = scandir(directory.text, &entries, is_find, alphasort);
    bool loaded = count >= 0 || file_failure(failure, "list", directory.text);
    for (int i = 0; i < count; i++) {
        loaded = loaded && load(path_join(directory.text, entries[i]->d_name), found, failure);
        free(entries[i]);
    }
    free(entries);
    return loaded;
}

static void apply(struct errand *errand)
{
    struct change *change = CONTAINER_OF(errand, struct change, errand);
    const char *directory = change->store->directory.text;
    struct path path = path_join(directory, change->name);
    struct buffer text = {0};
    if (change->contents) {
        json_append(&text, change->contents);
        replace_file(directory, change->name, text.data, text.size, &change->failure);
    } else if (unlink(path.text) != 0 && errno != ENOENT) {
        file_failure(&change->failure, "delete", path.text);
    }
    buffer_free(&text);
}

static void on_applied(struct errand *errand)
{
    struct change *change = CONTAINER_OF(errand, struct change, errand);
    struct find_store *store = change->store;
    if (change->failure.text[0] && !store->trouble.text[0])
        log_line(LOG_ERROR, "%s", change->failure.text);
    store->trouble = change->failure;
    store->has_failed |= change->contents && change->failure.text[0];
    json_decref(change->contents);
    free(change);
}

void find_store_put(struct find_store *store, const char *id, json_t *contents)
{
    struct change *change = NEW(struct change);
    *change = (struct change){{.run = apply, .done = on_applied}, store, .contents = contents};
    snprintf(change->name, sizeof change->name, "%s.json", id);
    runner_send(&store->runner, &change->errand);
}

bool find_store_has_failed(struct find_store *store)
{
    bool has_failed = store->has_failed;
    store->has_failed = false;
    return has_failed;
}

void find_store_close(struct find_store *store)
{
    runner_stop(&store->runner);
}
