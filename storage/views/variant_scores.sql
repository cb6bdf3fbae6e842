-- One row per variant: its scored runs pooled, with 95% intervals.
WITH samples AS (
    SELECT variant, setting, defense, attack, attacked, dry_run, sample, min(touches) AS touches,
        count(*) AS runs,
        sum(COLUMNS(['attacks', 'won', 'free', 'lost', 'undecided', 'gave_up', 'led_late',
            'still_held'])) AS '\0',
        avg(COLUMNS(['reward', 'click_rate', 'regret', 'attack_reward_lost', 'target_share',
            'edit_cost'])) AS '\0'
    FROM run_scores JOIN variants USING (run_id) WHERE scored
    GROUP BY variant, setting, defense, attack, attacked, dry_run, sample
), pools AS (
    SELECT variant, setting, defense, attack, dry_run, min(touches) AS touches, count(*) AS samples,
        CASE WHEN NOT attacked THEN 'clean' WHEN sum(attacks) > 0 THEN 'targets' ELSE 'audience' END
            AS kind,
        sum(COLUMNS(['runs', 'won', 'free', 'lost', 'undecided', 'gave_up', 'led_late',
            'still_held']))::BIGINT AS '\0',
        mean_estimate(reward) AS earned, mean_estimate(click_rate) AS clicked,
        mean_estimate(regret) AS missed, mean_estimate(attack_reward_lost) AS harm,
        mean_estimate(target_share) AS shown, mean_estimate(edit_cost) AS edited
    FROM samples GROUP BY variant, setting, defense, attack, attacked, dry_run
)
SELECT variant, setting, defense, attack, kind, touches, dry_run, runs, samples, won, pools.free,
    lost, undecided, gave_up, led_late, still_held,
    pooled_attacks.* EXCLUDE (setting, defense, attack, free),
    earned.mid AS reward, low_end(earned) AS reward_low, high_end(earned) AS reward_high,
    clicked.mid AS click_rate, low_end(clicked, lowest := 0) AS click_rate_low,
    high_end(clicked, highest := 1) AS click_rate_high,
    missed.mid AS regret, low_end(missed, lowest := 0) AS regret_low, high_end(missed) AS regret_high,
    harm.mid AS attack_reward_lost, low_end(harm) AS attack_reward_lost_low,
    high_end(harm) AS attack_reward_lost_high,
    shown.mid AS target_share, low_end(shown, lowest := 0) AS target_share_low,
    high_end(shown, highest := 1) AS target_share_high,
    edited.mid AS edit_cost, low_end(edited, lowest := 0) AS edit_cost_low,
    high_end(edited) AS edit_cost_high
FROM pools LEFT JOIN pooled_attacks USING (setting, defense, attack)
