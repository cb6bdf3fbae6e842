-- Over samples of `tries` each: how many independent tries would give as precise a share of hits.
CREATE MACRO effective_count(hits, tries) AS least(nullif(sum(tries), 0),
    nullif(sum(hits) / sum(tries) * (1 - sum(hits) / sum(tries)), 0)
        / nullif(ratio_error(if(tries > 0, hits, NULL), nullif(tries, 0)), 0) ** 2)
