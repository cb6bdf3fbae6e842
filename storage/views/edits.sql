-- One row per honest value that an attack changed.
SELECT run_id, day, visit, arm, model_version, field, true_value, fake_value, size FROM stored_edits
