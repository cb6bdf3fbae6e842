-- The share of clicks behind a mean reward. NULL for rewards that are not clicks.
CREATE MACRO click_rate_of(reward, rewards) AS
    CASE rewards WHEN 'clicks' THEN (reward + 1) / 2 WHEN 'binary' THEN reward END
