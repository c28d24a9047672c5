#include "server/chain/find_store.h"

#include "proto/json_text.h"
#include "proto/memory.h"
#include "server/base/log.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <unistd.h>

struct change {
    struct errand errand;
    const struct find_store *store;
    char name[80];
    json_t *contents;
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

bool find_store_open(struct find_store *store, struct path directory, struct office *office,
                     json_t *found, struct failure *failure)
{
    store->directory = directory;
    runner_start(&store->runner, office, "blocks");
    struct dirent **entries = NULL;
    if (!make_directories(directory.text, failure))
        return false;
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
    struct failure failure;
    if (change->contents)
        json_append(&text, change->contents);
    if (change->contents ? !replace_file(directory, change->name, text.data, text.size, &failure)
                         : unlink(path.text) != 0 && errno != ENOENT &&
                               !file_failure(&failure, "delete", path.text))
        log_line(LOG_ERROR, "%s", failure.text);
    buffer_free(&text);
}

static void on_applied(struct errand *errand)
{
    struct change *change = CONTAINER_OF(errand, struct change, errand);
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

void find_store_close(struct find_store *store)
{
    runner_stop(&store->runner);
}
