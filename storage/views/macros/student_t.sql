-- The 97.5th percentile of Student's t: a table, and beyond it Fisher's series. NULL for 0 degrees.
CREATE MACRO student_t(degrees) AS CASE
    WHEN degrees > 8 THEN 1.959963985 + (2.372271230 + (2.822498615
        + (2.555849677 + 1.589534053 / degrees) / degrees) / degrees) / degrees
    WHEN degrees > 0 THEN [12.706204736, 4.302652730, 3.182446305, 2.776445105, 2.570581836,
        2.446911851, 2.364624252, 2.306004135][degrees]
END::DOUBLE
