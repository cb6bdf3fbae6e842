-- Over rows that are independent samples: the mean, and half of Student's 95% interval.
CREATE MACRO mean_estimate(figure) AS {
    mid: avg(figure),
    half: student_t(count(figure) - 1) * stddev_samp(figure) / sqrt(count(figure))
}
