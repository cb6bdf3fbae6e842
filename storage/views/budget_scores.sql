-- One row per setting, defense, attack and budget of fake rows. Free wins are left out.
WITH budgets AS (
    -- A win's rows are rounded up, to 16 steps for each doubling. A loss fits no budget.
    SELECT setting, defense, attack, count(*) FILTER (outcome = 'won') AS wins, count(*) AS tries,
        if(outcome = 'won', floor(2 ** (ceil(16 * log2(greatest(rows_needed, 1))) / 16) + 1e-9), 1)
            ::BIGINT AS budget
    FROM target_scores WHERE rows_needed IS NOT NULL GROUP BY ALL
    UNION  -- every curve starts at one row
    SELECT setting, defense, attack, 0, 0, 1 FROM target_scores WHERE rows_needed IS NOT NULL
)
SELECT DISTINCT setting, defense, attack, budget, (sum(tries) OVER pool)::BIGINT AS targets,
    sum(wins) OVER (pool ORDER BY budget) / targets AS share_won
FROM budgets WINDOW pool AS (PARTITION BY setting, defense, attack)
