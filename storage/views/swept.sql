-- One row per run and swept setting. A table reads as "oca(margin=0.1)", a list as "a + b".
SELECT run_id, setting,
    coalesce(nullif(array_to_string(list_transform(
        CASE json_type(json) WHEN 'ARRAY' THEN json_extract(json, '$[*]') ELSE [json] END,
        lambda part: CASE json_type(part) WHEN 'OBJECT' THEN concat(
            regexp_replace(coalesce(part ->> 'kind', part ->> 'method', part ->> 'source'),
                '.*[/\\]', ''),
            '(' || nullif(array_to_string([
                name || '=' || CASE WHEN name = 'path' THEN parse_filename(part ->> name)
                    WHEN json_type(part -> name) IN ('ARRAY', 'OBJECT')
                    THEN translate(part ->> name, ':{}"', '=()') ELSE part ->> name END
                FOR name IN json_keys(part)
                IF name NOT IN ('kind', 'method', 'source')
            ], ', '), '') || ')'
        ) ELSE if(setting LIKE '%path', parse_filename(part ->> '$'),
            regexp_replace(part ->> '$', '.*[/\\](.*\.py:)', '\1')) END
    ), ' + '), ''), 'none') AS value,
    try_cast(json ->> '$' AS DOUBLE) AS number, json
FROM (
    SELECT run_id, unnest(json_keys(swept)) AS setting, unnest(json_extract(swept, '$.*')) AS json
    FROM stored_runs
)
