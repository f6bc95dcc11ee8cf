-- For each source and target, how many of the stored selections kept each column, and how early it came.
SELECT m.source, m.target, s.column_name, COUNT(*) AS selections, MIN(s.step) AS earliest_step
FROM sqlmine_selections AS s
JOIN sqlmine_models AS m ON m.model = s.model
WHERE s.selected
GROUP BY m.source, m.target, s.column_name
ORDER BY m.source, m.target, selections DESC, earliest_step, s.column_name;
