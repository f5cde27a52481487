/* The options and help of an analysis, from the library's tables of parameters and statistics. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "analysis.h"

static __attribute__((format(printf, 2, 3))) void append(char **text, const char *format, ...)
{
    char *piece, *joined;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&piece, format, arguments);
    va_end(arguments);
    if (length < 0 || asprintf(&joined, "%s%s", *text ? *text : "", piece) < 0)
        die(EXIT_DEVICE, "out of memory");
    free(piece);
    free(*text);
    *text = joined;
}

static void append_statistics(char **help, isorand_analysis_kind kind)
{
    isorand_statistic_info info;
    append(help, "\n\nStatistics:");
    for (unsigned number = 0; isorand_statistic_at((isorand_statistic)number, &info); number++)
        if (info.kinds >> kind & 1)
            append(help, "\n  %-22s %s", info.name, info.about);
}

/* A new string. */
static char *about_of(const analysis_command *command)
{
    char *help = NULL;
    append(&help,
           "%s\nFILE is CSV, TSV, .npy or (with pyarrow) Parquet or Arrow, with or without gzip; or - for standard "
           "input.\n\n  isorand %s",
           command->about, command->example);
    if (command->kind != ISORAND_WILD_ANALYSIS)
        append_statistics(&help, command->kind);
    return help;
}

/* A new string. */
static char *help_of(const isorand_parameter *parameter)
{
    char *help = NULL;
    for (const char *const *choice = parameter->choices; choice && *choice; choice++)
        append(&help, "%s%s", *choice, !choice[1] ? ": " : !choice[2] ? " or " : ", ");
    append(&help, "%s", parameter->help);
    if (parameter->fallback && parameter->argument)
        append(&help, " (default %s)", parameter->fallback);
    return help;
}

size_t list_statistic_options(analysis_request *r, cli_option *options)
{
    table_options *file = &r->file;
    const cli_option own[] = {
        {"columns", "A,B,...", "a line of CSV (default: the only numeric column, or all with --each)", &file->columns,
         0},
        {"each", NULL, "a result for each column, from the same draws", &file->each, 0},
        {"paired", NULL, "the columns' rows belong together; a statistic that needs pairs assumes it", &r->paired, 0},
        {"group", "COLUMN", "split the rows into groups by this column", &file->labels[LABEL_GROUP], 0},
        {"groups", "X,Y,...", "use these groups, in this order (default: all, as they first appear)", &file->groups, 0},
        {"cluster", "COLUMN", "resample whole clusters of rows", &file->labels[LABEL_CLUSTER], 0},
        {"strata", "COLUMN", "resample within each stratum", &file->labels[LABEL_STRATA], 0},
        {"pos-label", "CLASS", "the positive class, for a statistic of classes; all others are negative",
         &file->pos_label, 0},
    };
    _Static_assert(LENGTH(own) <= MAX_TABLE_OPTIONS, "a command has room for them");
    memcpy(options, own, sizeof own);
    return LENGTH(own);
}

void require_statistic(analysis_request *r)
{
    const char *usage = r->command->usage;
    if (!*value_of(r, "--statistic"))
        die(EXIT_USAGE, "--statistic is missing; 'isorand %.*s --help' lists them", (int)strcspn(usage, " "), usage);
}

void read_request(analysis_request *r, const analysis_command *command, int argc, char **argv)
{
    table_options *file = &r->file;
    *r = (analysis_request){.command = command};
    const cli_option own[] = {
        FILE_OPTIONS(*file),
        {"device", "D", "auto (default), or a name from 'isorand devices'; the result is the same", &r->device, 0},
        {"threads", "K", "the most CPU threads (default all)", &r->threads, 0},
        {"json", NULL, "print the result as JSON", &r->as_json, 0},
    };
    cli_option options[MAX_PARAMETERS + MAX_TABLE_OPTIONS + LENGTH(own)];
    char *helps[MAX_PARAMETERS], *about = about_of(command);
    isorand_parameter parameter;
    size_t count = 0;
    for (; count < MAX_PARAMETERS && isorand_parameter_at(command->kind, count, &parameter); count++) {
        char *spelling = r->spellings[count];
        snprintf(spelling, SPELLING_BYTES, "--%s", parameter.name);
        for (char *c = spelling; (c = strchr(c, '_'));)
            *c = '-';
        r->options[count].name = spelling;
        helps[count] = help_of(&parameter);
        options[count] = (cli_option){spelling + 2, parameter.argument, helps[count], &r->options[count].value, 0};
    }
    r->option_count = count;
    const size_t before_own = count + command->list_table_options(r, options + count);
    memcpy(options + before_own, own, sizeof own);
    file->path = parse_options(&(cli_command){command->usage, about, options, before_own + LENGTH(own), "a file", NULL},
                               argc, argv);
    for (size_t j = 0; j < count; j++) {
        if (!options[j].argument && r->options[j].value)
            r->options[j].value = "true";
        free(helps[j]);
    }
    free(about);
    command->finish_request(r);
}

isorand_option *option_named(analysis_request *r, const char *spelling)
{
    for (isorand_option *option = r->options; option < r->options + r->option_count; option++)
        if (strcmp(option->name, spelling) == 0)
            return option;
    return NULL;
}

const char *value_of(analysis_request *r, const char *spelling)
{
    const isorand_option *option = option_named(r, spelling);
    isorand_parameter parameter = {.fallback = NULL};
    if (option && option->value)
        return option->value;
    if (option)
        isorand_parameter_at(r->command->kind, (size_t)(option - r->options), &parameter);
    return parameter.fallback ? parameter.fallback : "";
}
