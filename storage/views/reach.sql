-- One row per day of a run that promotes or buries an arm, beside a twin site with no attacker.
SELECT run_id, day, arm, audience_visits, shows, clean_shows, reward, clean_reward FROM stored_reach
