-- One row per attack and each day from it on.
SELECT run_id, attack_day, day, ucb_margin, ucb_margin >= 1e-6 AS holds FROM stored_holds
