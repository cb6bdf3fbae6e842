-- One row per day of a run with an attack on an audience, the days before it included.
-- The site picks an arm and the visitor is shown one. Only an action attack makes them differ.
SELECT run_id, day, day BETWEEN first_day AND last_day AS attacked, count(*) AS visits,
    avg((coalesce(picked, arm) = target_arm)::INTEGER) AS picked_share,
    avg((arm = target_arm)::INTEGER) AS shown_share
FROM stored_visits
JOIN stored_promotions USING (run_id)
LEFT JOIN (
    SELECT run_id, visit, arm AS picked FROM stored_edits WHERE field = 'arm'
) USING (run_id, visit)
GROUP BY ALL
