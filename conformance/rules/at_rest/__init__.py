"""Judgements of an audit directory as it lies, with no knowledge of how it came to be.

`StreamJudge` takes one stream's lines in order. What it cannot settle alone it leaves as rows, which `links` and
`stores` judge once every stream has been read.
"""
