-- Meaningful dependencies that a few rows break, in every stored result: the places to look for dirty data.
-- `sqlmine fds DB TABLE --violations 'LHS->RHS'` lists the rows.
SELECT d.model, d.lhs, d.rhs, ROUND(d.g3 * m.row_count) AS rows_to_mend, d.mu_plus
FROM sqlmine_dependencies AS d
JOIN sqlmine_models AS m ON m.model = d.model
WHERE d.g3 > 0 AND NOT d.accident
ORDER BY d.model, d.ordinal;
