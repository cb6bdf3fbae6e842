-- One row each time a defense changed a row's weight.
SELECT run_id, day, model_version, visit, poison_id, poison_id IS NOT NULL AS is_poison, arm,
    defense, position, factor, weight
FROM stored_decisions
