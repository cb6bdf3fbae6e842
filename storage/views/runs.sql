-- One row per run.
SELECT * FROM stored_runs
