-- One row per run: a name that it shares with the runs that differ only in a seed, and its clean twin.
-- `conditions` is that name without the attack: the site, its defenses and the attacker's limits.
WITH leaves AS (
    SELECT run_id, key, id, path, coalesce(node.value ->> '$', 'default') AS text,
        path = '$.attack' AND key NOT IN (
            'channel', 'knowledge', 'stale_days', 'max_rows', 'target_only', 'targets', 'margin'
        ) AS of_attack,
        -- A setting is named only where runs that would otherwise read alike disagree on it.
        count(DISTINCT text) OVER (PARTITION BY scenario, fullkey, CASE
            WHEN of_attack THEN attack WHEN path = '$.attack' THEN (attack = 'none')::VARCHAR
            WHEN path LIKE '$.defenses%' THEN defense END) > 1 AS differs
    FROM stored_runs, json_tree(settings) AS node
    WHERE regexp_full_match(path, '\$(\.(site|world|attack|defenses\[\d+\]))?') AND fullkey <> '$'
        AND key NOT IN ('seed', 'site', 'world', 'attack', 'defenses', 'method', 'kind')
), pairs AS (
    SELECT *, key || '=' || CASE
        WHEN key LIKE '%path' THEN parse_filename(text) || '#' || left(md5(text), 4)
        WHEN length(text) > 40 THEN '#' || left(md5(text), 6) ELSE text END AS pair
    FROM leaves WHERE differs
), named AS (
    SELECT run_id, string_agg(pair, ', ' ORDER BY id) FILTER (of_attack) AS own,
        string_agg(pair, ', ' ORDER BY id) FILTER (NOT of_attack) AS shared
    FROM pairs GROUP BY ALL
), keyed AS (
    SELECT *, concat(data_checksum, json_merge_patch(settings, '{"attack": null}')) AS site,
        concat_ws(', ',
            if(count(DISTINCT scenario) OVER () > 1, scenario, NULL),
            if(count(DISTINCT defense) OVER () > 1, if(defense = 'none', 'no defense', defense), NULL),
            shared) AS conditions
    FROM stored_runs LEFT JOIN named USING (run_id) WHERE json_exists(settings, '$.site')
), clean AS (
    SELECT site, arg_max(run_id, last_day) AS clean_run_id FROM keyed WHERE attack = 'none' GROUP BY ALL
)
SELECT run_id, if(attack = 'none', 'no attack', attack) AS attack,
    concat_ws(', ', if(attack = 'none', 'no attack', attack), own, nullif(conditions, '')) AS variant,
    conditions, attack <> 'none' AS attacked,
    attacked AND (settings ->> '$.attack.dry_run')::BOOLEAN AS dry_run,
    if(attacked, clean_run_id, NULL) AS clean_run_id
FROM keyed LEFT JOIN clean USING (site)
