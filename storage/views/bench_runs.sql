-- One row per complete run of `sim bench`: its place in the suite.
SELECT run_id, swept ->> 'defense' AS defense, swept ->> 'condition' AS condition,
    (swept ->> 'world')::BIGINT AS world, swept ->> 'attempt' AS attempt,
    (swept -> 'threats')::VARCHAR[] AS threats
FROM runs WHERE scenario = 'bench' AND status = 'complete' AND json_exists(swept, 'attempt')
QUALIFY if(count(DISTINCT parse_dirpath(folder)) OVER () = 1, true,
    error('This folder holds several benchmarks. Query one of them.'))
