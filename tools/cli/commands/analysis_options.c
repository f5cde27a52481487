/* The options and help of an analysis, from the library's tables of parameters and statistics. */
#include <stdlib.h>
#include <string.h>

#include "analysis.h"

static void print_statistics(FILE *help, isorand_analysis_kind kind)
{
    isorand_statistic_info info;
    fputs("\n\nStatistics:", help);
    for (unsigned number = 0; isorand_statistic_at((isorand_statistic)number, &info); number++)
        if (info.kinds >> kind & 1)
            fprintf(help, "\n  %-22s %s", info.name, info.about);
}

/* A new string. */
static char *about_of(const analysis_command *command)
{
    char *text;
    size_t size_bytes;
    FILE *help = must_have(open_memstream(&text, &size_bytes));
    fprintf(help, "%s\nFILE is CSV, TSV or .npy, with or without gzip; or - for standard input.\n\n  isorand %s",
            command->about, command->example);
    if (command->kind != ISORAND_WILD_ANALYSIS)
        print_statistics(help, command->kind);
    return must_have(fclose(help) == 0 ? text : NULL);
}

/* A new string. */
static char *help_of(const isorand_parameter *parameter)
{
    char *text;
    size_t size_bytes;
    FILE *help = must_have(open_memstream(&text, &size_bytes));
    for (const char *const *choice = parameter->choices; choice && *choice; choice++)
        fprintf(help, "%s%s", *choice, !choice[1] ? ": " : !choice[2] ? " or " : ", ");
    fputs(parameter->help, help);
    if (parameter->fallback && parameter->argument)
        fprintf(help, " (default %s)", parameter->fallback);
    return must_have(fclose(help) == 0 ? text : NULL);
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
