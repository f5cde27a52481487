"""What lies between `bootstrap` and `permutation_test` and the library's analyses.

A call's data becomes a `Table` (reading, frames, labels), the table and the statistic a `Plan` of jobs (planning), and
the jobs' replicates a result's fields (running, shards). A job is a `LibraryJob`, which the library computes, or a
`FunctionJob`, which calls a Python function. Tracing turns a function into a statistic of the library where it can.
"""
