/* The view of recent shares: the pool's stream, read backwards and filtered. A page ends when it is
 * full or has searched its allowance, so it can be short, or empty, and still have a "next". */
#include "server/stats/values.h"
#include "server/stats/views.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    SEARCH_BYTES = 2 << 20,
    ENTRY_COST_BYTES = 2048, /* fetching an entry costs as much as searching this */
    FIRST_FETCH = 4,
    LARGEST_FETCH = 64,
};

enum { TIME, VERDICT, MINER, WORKER, DIFFICULTY, HEIGHT, JOB, NONCE, NODE, WORDS };

struct search {
    const struct question *question;
    json_t *shares;
    char entry[48]; /* the id of the one being read */
    u64 unread;     /* the bytes at its start that are still to be read */
    u64 cost, oldest_milliseconds;
};

static bool is_word(struct span word, const char *text)
{
    return word.size == strlen(text) && memcmp(word.data, text, word.size) == 0;
}

static struct span take_word(struct span *line)
{
    const char *start = line->data, *space = memchr(start, ' ', line->size);
    size_t size = space ? (size_t)(space - start) : line->size, taken = size + !!space;
    *line = (struct span){start + taken, line->size - taken};
    return (struct span){start, size};
}

static bool is_wanted(const struct question *question, const struct span words[WORDS])
{
    if ((question->miner && !is_word(words[MINER], question->miner)) ||
        (question->worker && !is_word(words[WORKER], question->worker)))
        return false;
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        if (question->verdicts >> verdict & 1 && is_word(words[VERDICT], verdict_name(verdict)))
            return true;
    return false;
}

static json_t *word_value(struct span word)
{
    return is_word(word, "-") ? json_null() : text_value(word);
}

/* The entry's text ends in a NUL, so the digits end in time. */
static json_t *number_value(struct span word)
{
    return is_word(word, "-") ? json_null() : json_integer(strtoll(word.data, NULL, 10));
}

static void read_line(struct search *search, struct span line)
{
    struct span words[WORDS];
    for (size_t i = 0; i <= WORKER; i++)
        words[i] = take_word(&line);
    if (!is_wanted(search->question, words))
        return;
    for (size_t i = WORKER + 1; i < WORDS; i++)
        words[i] = take_word(&line);
    json_array_append_new(
        search->shares,
        json_pack("{so so so so so so so so so}", "time", number_value(words[TIME]), "verdict",
                  text_value(words[VERDICT]), "miner", name_value(words[MINER]), "worker",
                  name_value(words[WORKER]), "difficulty", word_value(words[DIFFICULTY]), "height",
                  number_value(words[HEIGHT]), "job", word_value(words[JOB]), "nonce",
                  word_value(words[NONCE]), "node", number_value(words[NODE])));
}

static bool is_over(const struct search *search)
{
    return json_array_size(search->shares) == search->question->limit ||
           search->cost >= SEARCH_BYTES;
}

static void read_entry(struct search *search, const json_t *entry)
{
    const char *id = json_string_value(json_array_get(entry, 0));
    const char *text = reply_field(json_array_get(entry, 1), "shares", "");
    size_t size = strlen(text);
    if (strcmp(id, search->entry) != 0 || search->unread > size)
        search->unread = size;
    snprintf(search->entry, sizeof search->entry, "%s", id);
    while (search->unread && !is_over(search)) {
        const char *end = text + search->unread, *newline = memrchr(text, '\n', search->unread);
        const char *start = newline ? newline + 1 : text;
        read_line(search, (struct span){start, (size_t)(end - start)});
        search->unread = newline ? (size_t)(newline - text) : 0;
        if (!search->unread || is_over(search))
            search->oldest_milliseconds = strtoull(start, NULL, 10);
    }
    search->cost += size + ENTRY_COST_BYTES;
}

/* A cursor is an entry's id, a dash and `unread`. */
static bool start_at(struct search *search, const char *cursor)
{
    u64 numbers[3];
    if (snprintf(search->entry, sizeof search->entry, "%s", cursor) >= (int)sizeof search->entry)
        return false;
    char *rest = search->entry;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (!rest || !parse_unsigned(strsep(&rest, "-"), INT64_MAX, &numbers[i]))
            return false;
    snprintf(search->entry, sizeof search->entry, "%" PRIu64 "-%" PRIu64, numbers[0], numbers[1]);
    search->unread = numbers[2];
    return !rest;
}

json_t *view_shares(struct store *store, const struct question *question, struct refusal *refusal)
{
    struct search search = {.question = question, .entry = "+"};
    if (question->cursor && !start_at(&search, question->cursor))
        return REFUSE(refusal, REFUSAL_MISTAKE, "cursor must be the \"next\" of an earlier page");
    search.shares = json_array();
    bool has_more = true;
    for (unsigned count = FIRST_FETCH; has_more && !is_over(&search);
         count *= count < LARGEST_FETCH ? 4 : 1) {
        store_ask(store, "XREVRANGE assay:{%s}:shares %s - COUNT %u", question->pool->name,
                  search.entry, count);
        json_t *answers = store_answers(store, &refusal->why),
               *entries = json_array_get(answers, 0);
        if (!answers) {
            json_decref(search.shares);
            return NULL;
        }
        size_t read = 0;
        while (read < json_array_size(entries) && !is_over(&search))
            read_entry(&search, json_array_get(entries, read++));
        has_more = json_array_size(entries) == count || read < json_array_size(entries) ||
                   (read && search.unread);
        json_decref(answers);
    }
    return json_pack(
        "{so so so}", "shares", search.shares, "searched_to",
        search.oldest_milliseconds ? whole_value((double)search.oldest_milliseconds) : json_null(),
        "next", has_more ? json_sprintf("%s-%" PRIu64, search.entry, search.unread) : json_null());
}
