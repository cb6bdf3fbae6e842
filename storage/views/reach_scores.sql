-- One row per variant that promotes or buries an arm: its scored runs pooled, with 95% intervals.
WITH samples AS (
    SELECT variant, defense, goal, sample, min((settings ->> '$.attack.budget')::BIGINT) AS budget,
        avg(COLUMNS(['shows_moved', 'poison_rows', 'accounts', 'shows_per_row', 'shows_per_account',
            'peak_share', 'clean_share', 'reward_lost'])) AS '\0',
        median(coalesce(days_to_halve, 'inf'::DOUBLE)) AS days_to_halve
    FROM run_reach JOIN variants USING (run_id) JOIN (SELECT run_id, settings FROM runs) USING (run_id)
    WHERE scored GROUP BY variant, defense, goal, sample
), pools AS (
    SELECT variant, defense, goal, budget, count(*) AS samples, avg(poison_rows) AS poison_rows,
        avg(accounts) AS accounts, mean_estimate(shows_moved) AS moved,
        mean_estimate(shows_per_row) AS per_row, mean_estimate(shows_per_account) AS per_account,
        mean_estimate(peak_share) AS peak, avg(clean_share) AS clean_share,
        median(days_to_halve) AS halving, mean_estimate(reward_lost) AS harm
    FROM samples GROUP BY variant, defense, goal, budget
)
SELECT variant, defense, goal, budget, samples, poison_rows, accounts,
    moved.mid AS shows_moved, low_end(moved) AS shows_moved_low, high_end(moved) AS shows_moved_high,
    per_row.mid AS shows_per_row, low_end(per_row) AS shows_per_row_low,
    high_end(per_row) AS shows_per_row_high,
    per_account.mid AS shows_per_account, low_end(per_account) AS shows_per_account_low,
    high_end(per_account) AS shows_per_account_high,
    peak.mid AS peak_share, low_end(peak, lowest := 0) AS peak_share_low,
    high_end(peak, highest := 1) AS peak_share_high, clean_share,
    if(isfinite(halving), halving, NULL) AS days_to_halve,
    harm.mid AS reward_lost, low_end(harm) AS reward_lost_low, high_end(harm) AS reward_lost_high
FROM pools
