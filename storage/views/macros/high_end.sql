-- The high end of an estimate's interval, for a figure that cannot be over `highest`.
CREATE MACRO high_end(estimate, highest := NULL) AS
    if(estimate.mid + estimate.half > highest, highest, estimate.mid + estimate.half)
