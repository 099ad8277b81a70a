-- From format 1 to format 2, once the new tables and columns of schema.sql are there.

-- Format 1 does not name the user's code, but a firmware hash covers it.
UPDATE trials SET code = (
    SELECT 'firmware ' || group_concat(firmware, ', ')
    FROM (SELECT DISTINCT firmware FROM robots WHERE robots.trial = trials.trial ORDER BY 1)
) WHERE kind != 'simulated';

-- These are the rounds that its robots were told to walk before and after counting.
UPDATE trials SET lead_in = CAST(1000.0 * json_extract(settings, '$.burn_in') / round_ms + 0.999999 AS INTEGER)
WHERE kind != 'simulated' AND round_ms AND json_extract(settings, '$.burn_in');
UPDATE trials SET lead_out = lead_in * (json_extract(settings, '$.started_by') IS 'button') + 1 + rounds / 200
WHERE kind != 'simulated' AND json_extract(settings, '$.threshold') IS NOT NULL;

-- It counted the places of a trial, whether or not a robot was armed for each.
UPDATE trials SET (true_robots, true_marked) = (
    SELECT count(*), CASE WHEN true_marked IS NOT NULL THEN sum(marked) END
    FROM robots WHERE robots.trial = trials.trial
) WHERE json_extract(settings, '$.started_by') IS NOT NULL AND json_extract(revised, '$.true_robots') IS NULL;

-- A schedule's one mean density is the truth only of the robots that ran throughout.
INSERT INTO truths (trial, id, rounds, true_others)
SELECT trial, id, robots.rounds, mean_density * area FROM trials CROSS JOIN robots USING (trial)
WHERE mean_density IS NOT NULL AND robots.rounds >= trials.rounds - 1;

-- A controller may have changed who was marked.
UPDATE trials SET true_marked = NULL
WHERE json_extract(settings, '$.controller') IS NOT NULL
AND true_marked != (SELECT sum(marked) FROM robots WHERE robots.trial = trials.trial);
