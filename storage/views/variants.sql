-- One row per run of a live site: the runs that it is pooled with, and those it is compared with.
SELECT * FROM stored_variants
