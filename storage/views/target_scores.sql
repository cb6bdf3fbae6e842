-- One row per counted attack of a scored run, and as 'best', each target's cheapest win in rows.
WITH tried AS (
    SELECT setting, defense, attack, seeds, sample, day,
        concat('user ', target_user, ', arm ', target_arm) AS target, run_id, own.touches, outcome,
        rows_needed, days_held, own.cost_ratio
    FROM attack_scores AS own JOIN variants USING (run_id) JOIN stored_attacks USING (run_id, day)
    WHERE scored AND counted
)
SELECT * FROM tried
UNION ALL
(
    SELECT * REPLACE ('best' AS attack) FROM tried SEMI JOIN runs
        ON runs.run_id = tried.run_id AND status = 'complete'
    WHERE touches = 'rows'
    QUALIFY row_number() OVER (PARTITION BY setting, defense, seeds, day, target
        ORDER BY outcome <> 'free', outcome = 'lost', rows_needed, attack) = 1
)
