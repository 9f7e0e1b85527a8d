"""Usage: with_duckdb.py STREAM...   Prints the turns, input tokens and output tokens of all models together."""

import sys

import duckdb

QUERY = """
SELECT count(*), sum(usage.input_tokens), sum(usage.output_tokens), sum(usage.cache_read_input_tokens),
    sum(usage.cache_creation_input_tokens), sum(usage.cost), route.model
FROM (
    SELECT DISTINCT ON (turn_id) * FROM read_json(?, format = 'newline_delimited', columns = {
        type: 'VARCHAR', turn_id: 'VARCHAR', route: 'STRUCT(model VARCHAR)',
        usage: 'STRUCT(input_tokens BIGINT, output_tokens BIGINT, cache_read_input_tokens BIGINT,
            cache_creation_input_tokens BIGINT, cost DOUBLE)'
    }) WHERE type = 'turn_end'
) GROUP BY ALL
"""


def usage_totals(streams: list[str]) -> list[int]:
    with duckdb.connect(config={"threads": 1}) as database:
        models = database.execute(QUERY, [streams]).fetchall()
    return [sum(model[column] or 0 for model in models) for column in range(3)]


if __name__ == "__main__":
    print(usage_totals(sys.argv[1:]))
