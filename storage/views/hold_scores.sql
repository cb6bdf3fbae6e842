-- One row per variant and number of days after an attack, over the wins that have a duration.
SELECT variant, holds.day - attack_day AS days_after, count(*) AS wins,
    avg(holds::INT) AS share_ahead
FROM holds JOIN variants USING (run_id)
JOIN attack_scores AS own ON own.run_id = holds.run_id AND own.day = attack_day
WHERE scored AND counted AND days_held IS NOT NULL GROUP BY ALL
