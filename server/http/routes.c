#include "server/http/routes.h"

#include "proto/memory.h"
#include "server/stats/metrics.h"
#include "server/stats/values.h"
#include "server/stats/views.h"

#include <microhttpd.h>
#include <strings.h>

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define JSON "application/json"
#define SCRIPT "text/javascript; charset=utf-8"

extern const char index_html[], dashboard_css[], icon_svg[], dashboard_js[], api_js[], chart_js[],
    elements_js[], panels_js[], openapi_json[];

static struct response text_response(unsigned status, const char *type, const char *text)
{
    struct response response = {status, type, {0}};
    buffer_add_text(&response.body, text);
    return response;
}

/* Takes `value`. */
static struct response json_response(unsigned status, json_t *value)
{
    char *text = must_have(json_dumps(value, JSON_COMPACT | REAL_DIGITS));
    json_decref(value);
    struct response response = {status, JSON, {text, strlen(text), strlen(text) + 1}};
    buffer_add_text(&response.body, "\n");
    return response;
}

static struct response error_response(unsigned status, const char *message)
{
    return json_response(status, json_pack("{so}", "error", text_value(span_of(message))));
}

static struct response refusal_response(const struct refusal *refusal)
{
    static const unsigned statuses[] = {[REFUSAL_UNAVAILABLE] = MHD_HTTP_SERVICE_UNAVAILABLE,
                                        [REFUSAL_MISTAKE] = MHD_HTTP_BAD_REQUEST,
                                        [REFUSAL_NOT_FOUND] = MHD_HTTP_NOT_FOUND};
    return error_response(statuses[refusal->kind], refusal->why.text);
}

static struct response answer_health(struct site *site, const struct question *question)
{
    (void)site, (void)question;
    return text_response(MHD_HTTP_OK, PLAIN_TEXT, "ok\n");
}

static struct response answer_readiness(struct site *site, const struct question *question)
{
    struct failure why = {"ready"};
    bool ready = monitor_is_ready(site->monitor, question->pool, &why);
    struct response response = {
        ready ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE, PLAIN_TEXT, {0}};
    buffer_printf(&response.body, "%s\n", why.text);
    return response;
}

static struct response answer_metrics(struct site *site, const struct question *question)
{
    (void)question;
    struct response response = {MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", {0}};
    metrics_write(&response.body, site->config, site->node,
                  monitor_is_ready(site->monitor, NULL, &(struct failure){""}));
    return response;
}

static struct response answer_node(struct site *site, const struct question *question)
{
    (void)question;
    return json_response(MHD_HTTP_OK, monitor_node(site->monitor));
}

static struct response answer_latency(struct site *site, const struct question *question)
{
    return json_response(MHD_HTTP_OK,
                         monitor_latency(site->monitor, question->pool, question->range_seconds));
}

/* Each route has a file, a view of Redis or an answer from the node itself. */
static const struct route {
    const char *path;       /* a part such as {miner} sets that in the question */
    const char *parameters; /* those that it takes, between spaces; NULL ignores any */
    view *view;
    struct response (*answer)(struct site *, const struct question *);
    const char *file, *type;
} routes[] = {
    {"", .file = index_html, "text/html; charset=utf-8"},
    {"dashboard.css", .file = dashboard_css, "text/css; charset=utf-8"},
    {"icon.svg", .file = icon_svg, "image/svg+xml"},
    {"dashboard.js", .file = dashboard_js, SCRIPT},
    {"api.js", .file = api_js, SCRIPT},
    {"chart.js", .file = chart_js, SCRIPT},
    {"elements.js", .file = elements_js, SCRIPT},
    {"panels.js", .file = panels_js, SCRIPT},
    {"openapi.json", .file = openapi_json, JSON},
    {"healthz", .answer = answer_health},
    {"readyz", " pool ", .answer = answer_readiness},
    {"metrics", .answer = answer_metrics},
    {"api/node", "", .answer = answer_node},
    {"api/pools", "", .view = view_pools},
    {"api/pools/{pool}", "", .view = view_pool},
    {"api/pools/{pool}/history", " range ", .view = view_history},
    {"api/pools/{pool}/latency", " range ", .answer = answer_latency},
    {"api/pools/{pool}/blocks", " miner worker limit cursor ", .view = view_blocks},
    {"api/pools/{pool}/shares", " miner worker reason limit cursor ", .view = view_shares},
    {"api/pools/{pool}/miners", " prefix order limit cursor ", .view = view_accounts},
    {"api/pools/{pool}/miners/{miner}", "", .view = view_account},
    {"api/pools/{pool}/miners/{miner}/history", " range ", .view = view_history},
    {"api/pools/{pool}/miners/{miner}/workers", " prefix order limit cursor ",
     .view = view_accounts},
    {"api/pools/{pool}/miners/{miner}/workers/{worker}", "", .view = view_account},
    {"api/pools/{pool}/miners/{miner}/workers/{worker}/history", " range ", .view = view_history},
};

struct path_part {
    char text[16];
};

/* Moves `pattern` on. The part is empty at its end. */
static struct path_part take_part(const char **pattern)
{
    struct path_part part;
    size_t size = strcspn(*pattern, "/");
    snprintf(part.text, sizeof part.text, "%.*s", (int)size, *pattern);
    *pattern += size + strspn(*pattern + size, "/");
    return part;
}

static const struct route *find_route(const struct request_words *path)
{
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        const char *pattern = route->path;
        size_t matched = 0;
        for (; matched < path->count; matched++) {
            struct path_part part = take_part(&pattern);
            if (*part.text != '{' && (!*part.text || strcmp(part.text, path->list[matched]) != 0))
                break;
        }
        if (matched == path->count && !*pattern)
            return route;
    }
    return NULL;
}

static bool read_question(struct question *question, const struct route *route,
                          const struct http_request *request, struct refusal *refusal)
{
    const char *pattern = route->path;
    for (size_t i = 0; i < request->path.count; i++) {
        struct path_part part = take_part(&pattern);
        if (*part.text == '{' && !question_set(question, strtok_r(part.text, "{}", &(char *){NULL}),
                                               request->path.list[i], refusal))
            return false;
    }
    for (size_t i = 0; route->parameters && i < request->query.count; i += 2) {
        char spaced[32];
        snprintf(spaced, sizeof spaced, " %.20s ", request->query.list[i]);
        if (!strstr(route->parameters, spaced)) {
            refusal->kind = REFUSAL_MISTAKE;
            return FAIL(&refusal->why, "this path has no parameter%s(it takes:%s)", spaced,
                        *route->parameters ? route->parameters : " none");
        }
        if (!question_set(question, request->query.list[i], request->query.list[i + 1], refusal))
            return false;
    }
    return true;
}

static struct response answer_view(struct site *site, view *read, const struct question *question)
{
    struct refusal refusal = {0};
    pthread_mutex_lock(&site->store_lock);
    json_t *value = read(&site->store, question, &refusal);
    pthread_mutex_unlock(&site->store_lock);
    return value ? json_response(MHD_HTTP_OK, value) : refusal_response(&refusal);
}

/* The time that it takes tells nothing of the token. */
static bool is_admin(const char *token, const char *bearer)
{
    size_t size = strlen(token), given = strlen(bearer);
    volatile unsigned difference = size != given;
    for (size_t i = 0; i < given; i++)
        difference |= (unsigned char)(bearer[i] ^ token[i % size]);
    return !difference;
}

/* NULL if there is none. Other schemes are for a proxy in front. */
static const char *bearer_of(const char *authorization)
{
    static const char scheme[] = "Bearer ";
    return authorization && strncasecmp(authorization, scheme, strlen(scheme)) == 0
               ? authorization + strlen(scheme)
               : NULL;
}

struct response site_answer(struct site *site, const struct http_request *request)
{
    const char *problem = request->path.problem ? request->path.problem : request->query.problem;
    if (problem)
        return error_response(MHD_HTTP_BAD_REQUEST, problem);
    const struct route *route = find_route(&request->path);
    if (!route)
        return error_response(MHD_HTTP_NOT_FOUND, "there is no such path; see /openapi.json");
    if (strcmp(request->method, "GET") != 0 && strcmp(request->method, "HEAD") != 0)
        return error_response(MHD_HTTP_METHOD_NOT_ALLOWED, "this path takes only GET and HEAD");
    if (route->file)
        return text_response(MHD_HTTP_OK, route->type, route->file);

    const char *token = node_config(site->node)->http.admin_token;
    const char *bearer = route->view ? bearer_of(request->authorization) : NULL;
    if (bearer && !(token && is_admin(token, bearer)))
        return error_response(MHD_HTTP_UNAUTHORIZED, "that is not this node's http.admin_token");
    struct question question = question_new(site->config);
    struct refusal refusal = {0};
    question.with_addresses = bearer;
    struct response response = !read_question(&question, route, request, &refusal)
                                   ? refusal_response(&refusal)
                               : route->view ? answer_view(site, route->view, &question)
                                             : route->answer(site, &question);
    question_free(&question);
    return response;
}
