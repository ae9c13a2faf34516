"""What StarRocks' built-in functions and hidden columns mean for lineage."""

import re
from functools import lru_cache

RANKING = frozenset({"row_number", "rank", "dense_rank", "ntile", "percent_rank", "cume_dist", "session_number"})
COUNTING = frozenset({"count", "sum", "count_if"})
"""Their result depends on the rows even when their arguments are constants."""

_AGGREGATES = frozenset(
    """
    any_value approx_count_distinct approx_count_distinct_hll_sketch approx_top_k array_agg array_agg_distinct
    array_unique_agg avg bitmap_agg bitmap_intersect bitmap_union bitmap_union_count bitmap_union_int bool_and
    bool_or boolor_agg corr count count_if covar_pop covar_samp dict_merge ds_hll_accumulate ds_hll_combine
    ds_hll_count_distinct ds_hll_estimate ds_theta_count_distinct group_concat histogram hll_raw hll_raw_agg
    hll_union hll_union_agg intersect_count mann_whitney_u_test map_agg max max_by min min_by max_n min_n
    multi_distinct_count multi_distinct_sum ndv percentile_approx percentile_approx_weighted percentile_cont
    percentile_disc percentile_disc_lc percentile_union retention std stddev stddev_pop stddev_samp string_agg sum
    sum_map var_pop var_samp variance variance_pop variance_samp window_funnel
    """.split()  # noqa: SIM905
)
_COMBINATOR = re.compile(r"_(?:if|union|merge|combine)$")
_HIDDEN_COLUMN = re.compile(r"_(?:tablet_id|rowset_id|segment_id|row_id|rss_id|source_id)_|_(?:file|pos|row_id|op)")


@lru_cache(maxsize=1024)
def is_aggregate(function: str) -> bool:
    return function in _AGGREGATES or _COMBINATOR.sub("", function) in _AGGREGATES


def is_hidden_column(name: str) -> bool:
    return _HIDDEN_COLUMN.fullmatch(name) is not None


def default_columns(function: str, arguments: int) -> list[str] | None:
    """Return a table function's columns, or None for one that is not built in."""
    if function == "unnest":
        return ["unnest"] * arguments
    if function == "json_each":
        return ["key", "value"]
    return [function] if function in ("generate_series", "unnest_bitmap", "subdivide_bitmap") else None
