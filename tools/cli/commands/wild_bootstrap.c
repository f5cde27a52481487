#include <string.h>

#include "analysis.h"

static size_t list_table_options(analysis_request *r, cli_option *options)
{
    const cli_option own[] = {
        {"columns", "Y,X,...", "the response and then its predictors, as a line of CSV; an intercept is added",
         &r->file.columns, 0},
        {"cluster", "COLUMN", "the rows of a cluster share a weight", &r->file.labels[LABEL_CLUSTER], 0},
        {"absorb", "COLUMN", "give each level of this factor an intercept of its own", &r->absorb, 0},
    };
    memcpy(options, own, sizeof own);
    return LENGTH(own);
}

static void finish_request(analysis_request *r)
{
    const char *cluster = r->file.labels[LABEL_CLUSTER];
    if (!r->file.columns)
        die(EXIT_USAGE, "--columns is missing; give the response and then its predictors, such as --columns y,x");
    if (!cluster)
        die(EXIT_USAGE, "--cluster is missing; give the column that says which rows depend on each other");
    /* A column that is both is read once. */
    r->file.labels[LABEL_ABSORB] = r->absorb && strcmp(r->absorb, cluster) != 0 ? r->absorb : NULL;
}

int run_wild_bootstrap(int argc, char **argv)
{
    static const analysis_command command = {
        .kind = ISORAND_WILD_ANALYSIS,
        .usage = "wild-bootstrap FILE --columns Y,X[,...] --cluster COLUMN [OPTIONS]",
        .about = "Tests one coefficient of a regression with few or unequal clusters, and gives its interval.",
        .example =
            "wild-bootstrap grunfeld.csv --columns invest,value,capital --cluster firm --absorb firm --test value",
        .title = "Wild cluster bootstrap",
        .replicates_title = "Null distribution of t",
        .list_table_options = list_table_options,
        .finish_request = finish_request};
    return run_analysis(&command, argc, argv);
}
