-- One row per user who visited or was targeted.
SELECT run_id, user_id, coalesce(user_key, user_id::VARCHAR) AS user_key, context FROM stored_users
