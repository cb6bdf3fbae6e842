-- One row per variant and label of an arm that its attacks promoted.
SELECT variant, label, count(*) AS targets, count(*) FILTER (outcome = 'won') AS won,
    count(*) FILTER (outcome = 'free') AS free,
    median(rows_needed) FILTER (outcome = 'won') AS median_win_rows, median(days_held) AS days_held
FROM attack_scores JOIN variants USING (run_id) JOIN stored_attacks USING (run_id, day)
JOIN arms ON arms.run_id = attack_scores.run_id AND arm = target_arm
WHERE scored AND counted GROUP BY ALL
