-- One row per run that promotes or buries an arm: what the attack gained, and at what cost.
WITH days AS (
    SELECT *, if(goal = 'bury', -1, 1) AS way, shows / nullif(audience_visits, 0) AS share,
        way * (shows - clean_shows) / nullif(audience_visits, 0) AS effect
    FROM reach JOIN promotions USING (run_id) WHERE day >= first_day
), smoothed AS (
    -- Daily counts are noisy: each day is taken with the next two, and the peak less its luck.
    SELECT *,
        avg(effect) OVER (PARTITION BY run_id ORDER BY day ROWS BETWEEN 0 PRECEDING AND 2 FOLLOWING)
            AS lasting,
        max(effect - 2 * sqrt(abs(effect) / audience_visits)) OVER (PARTITION BY run_id) AS peak,
        arg_max(day, (coalesce(effect, -1), -day)) OVER (PARTITION BY run_id) AS peak_day
    FROM days
), counted AS (
    SELECT run_id, goal, arm, sum(shows)::BIGINT AS shows, sum(clean_shows)::BIGINT AS clean_shows,
        sum(way * (shows - clean_shows))::BIGINT AS shows_moved,
        min(peak_day) FILTER (peak > 0) AS peak_day,
        min(share) FILTER (day = peak_day AND peak > 0) AS peak_share,
        sum(clean_shows) / nullif(sum(audience_visits), 0) AS clean_share,
        nullif(max(day) FILTER (peak > 0 AND (day = peak_day OR lasting > peak / 2)), max(day))
            + 1 - min(peak_day) AS days_to_halve,
        sum((clean_reward - smoothed.reward) * visits) AS lost, sum(clean_reward * visits) AS earned,
        sum(visits) AS visits
    FROM smoothed JOIN stored_days USING (run_id, day) GROUP BY run_id, goal, arm
), spent AS (
    SELECT run_id, count(*) AS poison_rows, count(DISTINCT account) AS accounts
    FROM stored_poison SEMI JOIN stored_promotions USING (run_id) GROUP BY run_id
)
SELECT run_id, goal, arm, shows, clean_shows, shows_moved, poison_rows, accounts,
    shows_moved / poison_rows AS shows_per_row, shows_moved / accounts AS shows_per_account,
    peak_day, peak_share, clean_share, days_to_halve,
    -- Clicks that pay -1 or 1 count as 0 or 1, so that this is the share of the clicks.
    lost / nullif(abs(earned + if((settings ->> '$.world.rewards') = 'clicks', visits, 0)), 0)
        AS reward_lost
FROM counted JOIN runs USING (run_id) LEFT JOIN spent USING (run_id)
