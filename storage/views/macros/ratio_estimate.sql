-- Over rows that are independent samples: sum(top) / sum(bottom), and half its 95% interval.
CREATE MACRO ratio_estimate(top, bottom) AS {
    mid: sum(top) / nullif(sum(bottom), 0),
    half: student_t(count(top) - 1) * ratio_error(top, bottom)
}
