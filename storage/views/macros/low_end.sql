-- The low end of an estimate's interval, for a figure that cannot be under `lowest`.
CREATE MACRO low_end(estimate, lowest := NULL) AS
    if(estimate.mid - estimate.half < lowest, lowest, estimate.mid - estimate.half)
