-- One row per model update.
SELECT run_id, model_version, day, time, rows_offered, rows_kept FROM stored_updates
