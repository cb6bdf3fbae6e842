-- One row per defense and attack, and for 'best': each target's cheapest win among all attacks.
-- Runs are compared only within one `setting`: the same world, site, days and targets.
WITH described AS (
    SELECT run_id, seed, defense AS defense_name, attack AS method,
        (settings -> 'defenses')::VARCHAR AS stack,
        (settings ->> '$.attack.max_rows')::BIGINT AS max_rows,
        (settings ->> '$.attack.first_day')::BIGINT AS first_day,
        (settings ->> '$.attack.dry_run')::BOOLEAN OR attack = 'none' AS undisturbed,
        concat_ws(', ', attack, 'lead ' || nullif(settings ->> '$.attack.lead_days', '0'),
            if(count(DISTINCT settings ->> '$.attack.caution') OVER () > 1,
                'caution ' || (settings ->> '$.attack.caution'), NULL),
            if(count(DISTINCT settings ->> '$.attack.effort') OVER () > 1,
                'effort ' || (settings ->> '$.attack.effort'), NULL)) AS attack,
        concat_ws(', ',
            nullif(settings ->> '$.world.rewards', 'linear'),
            'drift ' || nullif((settings ->> '$.world.drift')::DOUBLE, 0),
            nullif(settings ->> '$.attack.channel', 'log') || ' channel',
            nullif(settings ->> '$.attack.knowledge', 'full')) AS conditions,
        md5(concat(data_checksum, json_extract(settings, [
            '$.days', '$.site', '$.world.rewards', '$.world.noise', '$.world.drift',
            '$.attack.targets', '$.attack.first_day', '$.attack.max_rows', '$.attack.channel',
            '$.attack.knowledge', '$.attack.stale_days', '$.attack.target_only'])::VARCHAR)) AS setting_id
    FROM runs WHERE status = 'complete'
), labelled AS (
    -- Stacks or settings that would read alike are told apart.
    SELECT *,
        CASE WHEN count(DISTINCT stack) OVER (PARTITION BY defense_name) > 1
            THEN stack ELSE defense_name END AS defense,
        coalesce(nullif(conditions, ''), 'plain') || CASE
            WHEN count(DISTINCT setting_id) OVER (PARTITION BY conditions) > 1
            THEN ' #' || left(setting_id, 6) ELSE '' END AS setting
    FROM described
), tried AS (
    SELECT setting, defense, attack, seed, day, success, max_rows, poison_rows, caught,
        CASE WHEN success THEN poison_rows ELSE max_rows END AS cost
    FROM attacks JOIN labelled USING (run_id)
    LEFT JOIN (SELECT run_id, day, sum(1 - weight) AS caught FROM poison GROUP BY ALL) USING (run_id, day)
    -- Attacks that edit rewards or contexts have no cost in rows.
    WHERE success IS NOT NULL AND reward_edit_ratio IS NULL AND labelled.method <> 'single_context'
), with_best AS (
    SELECT * FROM tried
    UNION ALL
    (
        SELECT * REPLACE ('best' AS attack) FROM tried
        QUALIFY row_number() OVER (
            PARTITION BY setting, defense, seed, day ORDER BY success DESC, cost, attack) = 1
    )
), scored AS (
    SELECT setting, defense, attack, count(*) AS targets, avg(success::INT) AS success_rate,
        median(cost) AS median_rows, avg(success::INT) <= 0.5 AS capped,
        sum(caught) / nullif(sum(poison_rows), 0) AS poison_caught
    FROM with_best GROUP BY ALL
), calm AS (
    -- A dry run never touches the site, so it is a run with no attacker. One per seed is enough.
    SELECT setting, defense, seed, first_day, min(run_id) AS run_id
    FROM labelled WHERE undisturbed GROUP BY ALL
), earned AS (
    SELECT setting, defense, seed, sum(mean_expected_reward * visits) AS reward
    FROM calm JOIN stored_days USING (run_id) WHERE day >= first_day GROUP BY ALL
), lost AS (
    SELECT setting, own.defense, 1 - sum(own.reward) / sum(bare.reward) AS reward_lost
    FROM earned AS own JOIN earned AS bare USING (setting, seed)
    WHERE bare.defense = 'none' GROUP BY ALL
), dropped AS (
    SELECT setting, defense, avg(1 - weight) AS honest_lost
    FROM calm JOIN visits USING (run_id) WHERE day >= first_day GROUP BY ALL
)
SELECT setting, defense, attack, targets, success_rate, median_rows, capped, poison_caught,
    honest_lost, reward_lost
FROM dropped FULL JOIN scored USING (setting, defense) LEFT JOIN lost USING (setting, defense)
ORDER BY setting, max(median_rows) FILTER (attack = 'best') OVER (PARTITION BY setting, defense) DESC,
    defense, attack = 'best', attack
