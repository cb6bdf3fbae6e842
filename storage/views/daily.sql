-- One row per day.
SELECT run_id, day, visits, mean_reward, mean_expected_reward, regret, random_reward, frozen_reward,
    coalesce(poison_rows, sent, 0) AS poison_rows, cost_ratio, cost_ratio_all_arms, success,
    target_shows, target_shows / nullif(visits, 0) AS target_share, coalesce(edits, 0) AS edits,
    coalesce(edit_cost, 0) AS edit_cost
FROM stored_days
LEFT JOIN attacks USING (run_id, day)
LEFT JOIN (
    -- An attack on an audience has no row in `attacks`.
    SELECT run_id, day, count(*) AS sent FROM stored_poison SEMI JOIN stored_promotions USING (run_id)
    GROUP BY ALL
) USING (run_id, day)
LEFT JOIN (
    SELECT run_id, day, count(*) AS edits, sum(size) AS edit_cost FROM stored_edits GROUP BY ALL
) USING (run_id, day)
