#include "server/cli/commands.h"

#include "server/base/files.h"
#include "server/base/sockets.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

enum { FLAGS_MAX = 16, FIRST_FLAG = 256 };

static void print_usage(FILE *out, const char *command, struct usage usage)
{
    fprintf(out, "usage: assay %s%s", command, usage.flag_count ? " [OPTIONS]" : "");
    fprintf(out, !usage.operand ? "\n" : usage.needs_operand ? " %s\n" : " [%s]\n", usage.operand);
    for (const struct flag *flag = usage.flags; flag < usage.flags + usage.flag_count; flag++) {
        char form[48];
        snprintf(form, sizeof form, "--%s %s", flag->name,
                 flag->value_name ? flag->value_name : "");
        fprintf(out, "  %-26s %s%s\n", form, flag->help, flag->required ? " (required)" : "");
    }
}

void misuse(const char *command, struct usage usage, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "assay %s: ", command);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    print_usage(stderr, command, usage);
    exit(EXIT_USAGE);
}

static void take_value(const char *command, struct usage usage, const struct flag *flag)
{
    if (flag->given)
        *flag->given = true;
    if (flag->text)
        *flag->text = optarg;
    if (flag->backend && !backend_parse(flag->backend, optarg))
        misuse(command, usage, "--%s must be auto, cpu or opencl", flag->name);
    if (flag->algo && !(*flag->algo = algo_find(optarg)))
        misuse(command, usage, "there is no algorithm %s", optarg);
    if (flag->number &&
        !(parse_unsigned(optarg, flag->most, flag->number) && *flag->number >= flag->least))
        misuse(command, usage, "--%s must be a whole number from %" PRIu64 " to %" PRIu64,
               flag->name, flag->least, flag->most);
}

const char *parse_flags(int argc, char **argv, struct usage usage)
{
    struct option options[FLAGS_MAX + 2] = {{"help", no_argument, NULL, 'h'}};
    bool seen[FLAGS_MAX] = {false};
    for (size_t i = 0; i < usage.flag_count; i++)
        options[i + 1] = (struct option){
            usage.flags[i].name, usage.flags[i].value_name ? required_argument : no_argument, NULL,
            FIRST_FLAG + (int)i};
    for (int found; (found = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (found == 'h') {
            print_usage(stdout, argv[0], usage);
            exit(EXIT_SUCCESS);
        }
        if (found == '?' && optopt > 0 && optopt < FIRST_FLAG)
            misuse(argv[0], usage, "-%c is not an option", optopt);
        if (found < FIRST_FLAG)
            misuse(argv[0], usage, "%s %s", argv[optind - 1],
                   found == ':' ? "needs a value" : "is not an option");
        seen[found - FIRST_FLAG] = true;
        take_value(argv[0], usage, &usage.flags[found - FIRST_FLAG]);
    }
    if (argc - optind > (usage.operand ? 1 : 0))
        misuse(argv[0], usage, "unexpected argument %s", argv[argc - 1]);
    for (size_t i = 0; i < usage.flag_count; i++)
        if (usage.flags[i].required && !seen[i])
            misuse(argv[0], usage, "--%s is required", usage.flags[i].name);
    if (usage.needs_operand && !argv[optind])
        misuse(argv[0], usage, "%s is missing", usage.operand);
    return argv[optind];
}

void print_json_line(const json_t *value)
{
    json_dumpf(value, stdout, JSON_REAL_PRECISION(7));
    putchar('\n');
}

int report_failure(const struct failure *failure)
{
    fprintf(stderr, "assay: %s\n", failure->text);
    return EXIT_FAILURE;
}

int report_refusal(const struct refusal *refusal)
{
    report_failure(&refusal->why);
    return refusal->kind == REFUSAL_MISTAKE ? EXIT_USAGE : EXIT_FAILURE;
}

struct hasher_options user_hasher_options(void)
{
    static struct path cache;
    const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (base && *base)
        cache = path_join(base, "assay");
    else if (home && *home)
        cache = path_join(home, ".cache/assay");
    return (struct hasher_options){.gpu.cache_directory = cache.text[0] ? cache.text : NULL};
}
