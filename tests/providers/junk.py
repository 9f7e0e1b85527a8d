"""JSON that uses the providers' own words in the wrong places."""

from hypothesis import strategies as st

_WORDS = st.sampled_from(
    """
    type model usage message message_start message_delta content content_block content_block_start content_block_delta
    delta text thinking choices index finish_reason stop_reason error response response.completed output status object
    candidates parts usageMetadata modelVersion finishReason meta tokens billed_units event_type stream-end done
    input_tokens output_tokens prompt_tokens completion_tokens total_tokens cache_creation cache_read_input_tokens
    iterations compaction eval_count message-end content-delta stopReason
    cost is_byok cost_details service_tier speed fallback fallback_message to trigger category stop_details refusal
    groundingMetadata webSearchQueries groundingChunks promptTokensDetails modality AUDIO tokenCount totalTokenCount
    tool_usage image_gen tools web_search_call shell_call environment action item response.output_item.done data
    metadata messageStop contentBlockDelta cacheDetails ttl amazon-bedrock-invocationMetrics embedding annotations
    """.split()  # noqa: SIM905
)
junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | _WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_WORDS, inner, max_size=5),
    max_leaves=15,
)
