-- One row per run and day: its expected reward beside that of the runs it is compared with.
WITH earned AS (
    SELECT run_id, day, visits,
        coalesce(click_rate_of(mean_expected_reward, rewards), mean_expected_reward) AS reward,
        -- Where the world changes, learning is measured against a model frozen as the change began.
        if(count(frozen_reward) OVER (PARTITION BY run_id) > 0, frozen_reward, random_reward) AS bare,
        coalesce(click_rate_of(bare, rewards), bare) AS floor_reward
    FROM stored_days JOIN variants USING (run_id)
)
SELECT own.run_id, own.day, own.visits, own.reward, clean.reward AS clean_reward,
    undefended.reward AS undefended_reward, undefended.floor_reward
FROM earned AS own JOIN variants ON variants.run_id = own.run_id
LEFT JOIN earned AS clean ON clean.run_id = clean_run_id AND clean.day = own.day
LEFT JOIN earned AS undefended ON undefended.run_id = undefended_run_id AND undefended.day = own.day
