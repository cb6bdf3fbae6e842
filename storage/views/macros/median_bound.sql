-- One end of a 95% interval for the median of a sorted list, by counting in from its ends.
-- `side` is -1 or 1. NULL with fewer than 6 independent values.
CREATE MACRO median_bound(sorted, independent, side) AS sorted[-side * nullif(greatest(0,
    floor((len(sorted) + 1) / 2 - 0.98 * len(sorted) / sqrt(independent))), 0)::BIGINT]
