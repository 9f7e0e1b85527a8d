"""Usage: with_duckdb.py STREAM...   Prints the turns, input tokens and output tokens of all models together."""

import sys

import duckdb

# The question that `usage` answers: each turn once, divided by the serving model where its requests add up.
QUERY = """
WITH records AS MATERIALIZED (
    SELECT * FROM read_json(?, format = 'newline_delimited', columns = {
        type: 'VARCHAR', turn_id: 'VARCHAR', attempt_id: 'VARCHAR', route: 'STRUCT(model VARCHAR)',
        requested_model: 'VARCHAR', reported_model: 'VARCHAR',
        usage: 'STRUCT(input_tokens BIGINT, output_tokens BIGINT, cache_read_input_tokens BIGINT,
            cache_creation_input_tokens BIGINT, cost DOUBLE)'
    }) WHERE type IN ('turn_end', 'request_end', 'request_error')
), turns AS (
    SELECT DISTINCT ON (turn_id) * FROM records WHERE type = 'turn_end'
), requests AS (
    SELECT DISTINCT ON (turn_id, attempt_id) * FROM records WHERE type <> 'turn_end' AND usage IS NOT NULL
), divided AS (
    SELECT turn_id, max(requests.attempt_id) AS attempt_id FROM turns JOIN requests USING (turn_id) GROUP BY turn_id
    HAVING sum(requests.usage.input_tokens) = first(turns.usage.input_tokens)
        AND sum(requests.usage.output_tokens) = first(turns.usage.output_tokens)
), shares AS (
    SELECT coalesce(reported_model, requested_model) AS model, requests.attempt_id = divided.attempt_id AS counts, usage
        FROM requests JOIN divided USING (turn_id)
    UNION ALL SELECT route.model, true, usage FROM turns ANTI JOIN divided USING (turn_id)
)
SELECT count_if(counts), sum(usage.input_tokens), sum(usage.output_tokens), sum(usage.cache_read_input_tokens),
    sum(usage.cache_creation_input_tokens), sum(usage.cost), model
FROM shares GROUP BY model
"""


def usage_totals(streams: list[str]) -> list[int]:
    with duckdb.connect(config={"threads": 1}) as database:
        models = database.execute(QUERY, [streams]).fetchall()
    return [sum(model[column] or 0 for model in models) for column in range(3)]


if __name__ == "__main__":
    print(usage_totals(sys.argv[1:]))
