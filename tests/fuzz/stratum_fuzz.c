/* The input is what a miner sends. Each line is read in both dialects, and answered. */
#include "proto/cryptonote_stratum.h"
#include "proto/v1_stratum.h"
#include "tests/fuzz/support.h"

/* Lists each line's place, and its text unless it is too long. */
static struct buffer split(const u8 *data, size_t size, size_t piece, size_t limit)
{
    struct lines lines = {0};
    struct buffer seen = {0};
    for (size_t at = 0; at < size; at += piece) {
        struct span bytes = {data + at, size - at < piece ? size - at : piece};
        char *borrowed = copy_of(bytes);
        lines_add(&lines, borrowed, bytes.size);
        for (struct line line; lines_next(&lines, limit, &line);) {
            REQUIRE(memcmp(line.text, data + line.offset, line.size) == 0);
            REQUIRE(!memchr(line.text, '\n', line.size));
            REQUIRE(line.size > limit || data[line.offset + line.size] == '\n');
            buffer_add_varint(&seen, line.offset);
            buffer_add_varint(&seen, line.number);
            put_span(&seen, (struct span){line.text, line.size > limit ? 0 : line.size});
        }
        lines_keep(&lines);
        free(borrowed);
        REQUIRE(lines.unread_size <= limit && lines_received(&lines) == at + bytes.size);
    }
    lines_free(&lines);
    return seen;
}

static void check_splitting(const u8 *data, size_t size)
{
    u64 choice = choice_from(data, size);
    size_t limit = choice % 256;
    struct buffer whole = split(data, size, size, limit),
                  pieces = split(data, size, 1 + size / 32 + choice / 256 % 64, limit);
    REQUIRE(spans_equal(span_of_buffer(&whole), span_of_buffer(&pieces)));
    buffer_free(&whole);
    buffer_free(&pieces);
}

static void check_reply(struct buffer *out, const struct envelope *envelope, enum verdict verdict)
{
    json_t *reply = take_json_line(out);
    const json_t *id = json_object_get(envelope->root, "id");
    REQUIRE(json_equal(json_object_get(reply, "id"), id) ||
            (json_is_null(json_object_get(reply, "id")) && !(id && envelope->method)));
    REQUIRE(stratum_read_verdict(reply) == verdict);
    json_decref(reply);
}

static void check_difficulty(struct work difficulty)
{
    REQUIRE(difficulty.whole <= UINT64_MAX && difficulty.fraction < WORK_ONE);
    struct buffer text = {0};
    work_format(&text, difficulty);
    buffer_add(&text, "", 1);
    struct work again;
    REQUIRE(work_parse(&again, text.data) == text.data + text.size - 1);
    REQUIRE(work_units(again) == work_units(difficulty));
    buffer_free(&text);
}

/* It leaves out the difficulty, which may have come from the password. */
static void describe_login(struct buffer *meaning, const struct login *login, const char *name)
{
    size_t size = strlen(login->miner);
    REQUIRE(size && size == strcspn(name, ".+") && memcmp(name, login->miner, size) == 0);
    REQUIRE(login->worker[0] && strlen(login->worker) <= WORKER_NAME_MAX);
    if (login->fixes_difficulty)
        check_difficulty(login->difficulty);
    buffer_printf(meaning, " %s %s", login->miner, login->worker);
}

/* A dialect answers the request, adds all that it read to `meaning`, and tells if it knows the
 * method. */
typedef bool dialect(struct buffer *meaning, const struct envelope *envelope);

static bool read_cryptonote(struct buffer *meaning, const struct envelope *envelope)
{
    struct cn_request request;
    struct buffer out = {0};
    cn_parse_request(&request, envelope, algos);
    enum verdict verdict = request.problem ? VERDICT_MALFORMED : VERDICT_ACCEPTED;
    cn_write_verdict(&out, &envelope->id, verdict, request.problem);
    check_reply(&out, envelope, verdict);
    buffer_printf(meaning, "%d %d", request.method, verdict);
    if (!request.problem) {
        buffer_printf(meaning, "%s %d", envelope->id.json, request.offers_algo);
        buffer_add_varint(meaning, request.session_id);
        buffer_add_varint(meaning, request.job_id);
        buffer_add(meaning, request.nonce, sizeof request.nonce);
        buffer_add(meaning, request.result, sizeof request.result);
        if (request.method == CN_LOGIN)
            describe_login(meaning, &request.login, json_text_member(envelope->params, "login"));
    }
    return request.method != CN_UNKNOWN_METHOD;
}

static void describe_v1(struct buffer *meaning, const struct v1_request *request)
{
    if (request->method == V1_SUBMIT) {
        buffer_add_varint(meaning, request->submit.job_id);
        buffer_add(meaning, request->submit.extranonce2, V1_EXTRANONCE2_BYTES);
        buffer_printf(meaning, "%s %x %x", request->user, request->submit.time,
                      request->submit.nonce);
        if (request->submit.rolls_version)
            buffer_printf(meaning, " %x", request->submit.version_bits);
    } else if (request->method == V1_AUTHORIZE) {
        describe_login(meaning, &request->login, request->user);
    } else if (request->method == V1_CONFIGURE) {
        REQUIRE(!(request->configure.mask & ~V1_ROLLABLE_VERSION_BITS));
        buffer_printf(meaning, "%d %x", request->configure.asks_for_rolling,
                      request->configure.mask);
    } else if (request->method == V1_SUGGEST_DIFFICULTY) {
        check_difficulty(request->suggestion);
        work_format(meaning, request->suggestion);
    }
}

static bool read_v1(struct buffer *meaning, const struct envelope *envelope)
{
    struct v1_request request;
    struct buffer out = {0}, result = {0};
    v1_parse_request(&request, envelope);
    enum verdict verdict = request.problem ? VERDICT_MALFORMED : VERDICT_ACCEPTED;
    if (!request.problem && request.method == V1_CONFIGURE) {
        v1_configure_result(&result, envelope, request.configure.mask);
        v1_write_result(&out, &envelope->id, result.data);
        buffer_free(&result);
    } else {
        v1_write_verdict(&out, &envelope->id, verdict, request.problem);
    }
    check_reply(&out, envelope, verdict);
    buffer_printf(meaning, "%d %d", request.method, verdict);
    if (!request.problem) {
        buffer_printf(meaning, "%s ", envelope->id.json);
        describe_v1(meaning, &request);
    }
    return request.method != V1_UNKNOWN_METHOD;
}

/* The line that a capture keeps must mean the same, and hold no password. */
static void check_dialect(dialect *read, const struct envelope *envelope, size_t size)
{
    enum { GROWTH_MAX = 256 }; /* a line that grows past the limit is kept as junk */
    struct buffer meaning = {0}, kept = {0}, kept_meaning = {0};
    envelope_write_without_secrets(&kept, envelope, read(&meaning, envelope));
    REQUIRE(kept.size && kept.size <= STRATUM_LINE_MAX && !memchr(kept.data, '\n', kept.size));
    struct envelope again;
    envelope_open(&again, kept.data, kept.size);
    read(&kept_meaning, &again);
    REQUIRE(spans_equal(span_of_buffer(&meaning), span_of_buffer(&kept_meaning)) ||
            (!again.method && size + GROWTH_MAX > STRATUM_LINE_MAX));
    if (again.method && strcmp(again.method, "login") == 0)
        REQUIRE(!json_object_get(again.params, "pass"));
    if (again.method && strcmp(again.method, "mining.authorize") == 0)
        REQUIRE(!json_array_get(again.params, 1));
    envelope_close(&again);
    buffer_free(&meaning);
    buffer_free(&kept);
    buffer_free(&kept_meaning);
}

static void check_line(const struct line *line)
{
    static const u8 target[HASH_BYTES] = {[HASH_BYTES - 1] = 0x80};
    REQUIRE(cn_find_claim(line->text, line->size, target) < line->size);
    struct envelope envelope;
    envelope_open(&envelope, line->text, line->size);
    REQUIRE(!envelope.method != !envelope.problem);
    check_dialect(read_cryptonote, &envelope, line->size);
    check_dialect(read_v1, &envelope, line->size);
    REQUIRE(stratum_read_verdict(envelope.root) < VERDICT_COUNT); /* as `assay load` would */
    envelope_close(&envelope);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    check_splitting(data, size);
    check_lines(data, size, STRATUM_LINE_MAX, check_line);
    return 0;
}
