/* The subcommands, and what they share. Each gets its own name as argv[0] and returns the status.
 */
#ifndef SERVER_CLI_COMMANDS_H
#define SERVER_CLI_COMMANDS_H

#include "server/stats/question.h"
#include "server/verify/hasher.h"

#include <jansson.h>

enum { EXIT_USAGE = 2 };

struct flag {
    const char *name;
    const char *value_name; /* NULL for a switch */
    const char *help;
    /* These receive the value. */
    bool *given;
    const char **text;
    enum backend *backend;
    const struct algo **algo;
    uint64_t *number, least, most;
    bool required;
};

struct usage {
    const char *operand; /* the name of the one operand, or NULL */
    const struct flag *flags;
    size_t flag_count;
    bool needs_operand;
};

/* Returns the operand or NULL. Exits after --help or a mistake. */
const char *parse_flags(int argc, char **argv, struct usage usage);

/* For a mistake that parse_flags cannot see. */
void misuse(const char *command, struct usage usage, const char *format, ...)
    __attribute__((format(printf, 3, 4), noreturn));

void print_json_line(const json_t *value);

/* These print it and return the status for it. */
int report_failure(const struct failure *failure);
int report_refusal(const struct refusal *refusal);

/* Hashing options for commands that have no config: kernels are cached in the user's home. */
struct hasher_options user_hasher_options(void);

#define BACKEND_FLAG(place) \
    { \
        "backend", "auto|cpu|opencl", "where to hash (auto)", .backend = (place) \
    }

#define CONFIG_FLAG(place) \
    { \
        "config", "FILE", "the JSON config", .text = (place), .required = true \
    }

int command_audit(int argc, char **argv);
int command_bench(int argc, char **argv);
int command_blocks(int argc, char **argv);
int command_check(int argc, char **argv);
int command_demo(int argc, char **argv);
int command_devices(int argc, char **argv);
int command_explain(int argc, char **argv);
int command_hash(int argc, char **argv);
int command_load(int argc, char **argv);
int command_replay(int argc, char **argv);
int command_serve(int argc, char **argv);
int command_stats(int argc, char **argv);

#endif
