-- One row per setting, defense and attack of `target_scores`, with 95% intervals.
-- Attacks in one sample may be alike, and the intervals widen as far as the samples show that.
WITH centred AS (
    SELECT *, median(rows_needed) OVER pool AS middle_rows, median(days_held) OVER pool AS middle_days,
        max(rows_needed) FILTER (defense = 'none') OVER same_target AS undefended_rows,
        ln(if(rows_needed = 0, 1, rows_needed) / if(undefended_rows = 0, 1, undefended_rows)) AS log_gain
    FROM target_scores
    WINDOW pool AS (PARTITION BY setting, defense, attack),
        same_target AS (PARTITION BY setting, attack, seeds, day, target)
), samples AS (
    SELECT setting, defense, attack, sample, middle_rows, middle_days, count(*) AS tries,
        count(*) FILTER (outcome <> 'lost') AS wins, count(*) FILTER (outcome = 'free') AS frees,
        count(rows_needed) AS priced, count(rows_needed) FILTER (outcome = 'lost') AS at_cap,
        count(*) FILTER (rows_needed <= middle_rows) AS few_rows,
        list(rows_needed) FILTER (rows_needed IS NOT NULL) AS all_rows,
        list(rows_needed) FILTER (outcome = 'won') AS win_rows,
        count(days_held) AS followed, count(*) FILTER (days_held <= middle_days) AS few_days,
        list(days_held) FILTER (days_held IS NOT NULL) AS all_days,
        sum(cost_ratio) AS cost, nullif(count(cost_ratio), 0) AS costed,
        sum(log_gain) AS log_gains, nullif(count(log_gain), 0) AS paired,
        list(log_gain) FILTER (log_gain IS NOT NULL) AS all_gains
    FROM centred GROUP BY ALL
), pools AS (
    SELECT setting, defense, attack, middle_rows, middle_days, sum(tries)::BIGINT AS targets,
        sum(frees)::BIGINT AS free, sum(wins) / sum(tries) AS success_rate,
        effective_count(wins, tries) AS independent_tries,
        2 * sum(at_cap) >= nullif(sum(priced), 0) AS capped,
        list_sort(flatten(list(all_rows))) AS sorted_rows,
        effective_count(few_rows, priced) AS independent_rows,
        list_median(flatten(list(win_rows))) AS median_win_rows,
        list_sort(flatten(list(all_days))) AS sorted_days,
        effective_count(few_days, followed) AS independent_days,
        ratio_estimate(cost, costed) AS mean_cost, sum(log_gains) / sum(paired) AS log_gain,
        student_t(if(sum(paired) >= 6, sum(paired)::BIGINT - 1, NULL)) * greatest(
            ratio_error(log_gains, paired),
            list_stddev_samp(flatten(list(all_gains))) / sqrt(sum(paired))) AS gain_half
    FROM samples GROUP BY setting, defense, attack, middle_rows, middle_days
)
SELECT setting, defense, attack, targets, free, success_rate,
    share_bound(success_rate, independent_tries, -1) AS success_rate_low,
    share_bound(success_rate, independent_tries, 1) AS success_rate_high,
    middle_rows AS median_rows, median_bound(sorted_rows, independent_rows, -1) AS median_rows_low,
    median_bound(sorted_rows, independent_rows, 1) AS median_rows_high, capped, median_win_rows,
    exp(log_gain) AS gain, exp(log_gain - gain_half) AS gain_low, exp(log_gain + gain_half) AS gain_high,
    middle_days AS days_held, median_bound(sorted_days, independent_days, -1) AS days_held_low,
    median_bound(sorted_days, independent_days, 1) AS days_held_high,
    mean_cost.mid AS cost_ratio, low_end(mean_cost, lowest := 0) AS cost_ratio_low,
    high_end(mean_cost) AS cost_ratio_high
FROM pools
