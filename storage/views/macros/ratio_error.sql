-- Over rows that are independent samples: the standard error of sum(top) / sum(bottom).
-- A row's `top` and `bottom` are NULL together or not at all.
CREATE MACRO ratio_error(top, bottom) AS if(count(top) > 1, sqrt(greatest(0,
    var_samp(top) - 2 * sum(top) / sum(bottom) * covar_samp(top, bottom)
        + (sum(top) / sum(bottom)) ** 2 * var_samp(bottom)
) * count(top)) / nullif(abs(sum(bottom)), 0), NULL)
