-- One end of Wilson's 95% interval for a share of `tries`. `side` is -1 or 1.
CREATE MACRO share_bound(share, tries, side) AS CASE
    WHEN share = (1 + side) / 2 THEN share
    ELSE (share + 3.841458821 / (2 * tries)
        + side * sqrt(3.841458821 * (share * (1 - share) + 3.841458821 / (4 * tries)) / tries))
        / (1 + 3.841458821 / tries)
END
