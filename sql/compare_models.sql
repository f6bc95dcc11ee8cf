-- Models side by side: their size, and their accuracy on unseen rows (NULL after --folds 0).
-- Accuracies compare fairly only where source, target and validation are the same.
-- Change 'late_orders' and 'late_c45' to your models, or list more.
SELECT
    m.model, m.algorithm, m.source, m.target, m.leaves,
    (SELECT COUNT(DISTINCT c.column_name) FROM sqlmine_conditions AS c WHERE c.model = m.model) AS columns_tested,
    m.validation, m.accuracy, m.majority, m.accuracy - m.majority AS above_majority
FROM sqlmine_models AS m
WHERE m.model IN ('late_orders', 'late_c45')
ORDER BY COALESCE(m.accuracy, -1) DESC, m.leaves, m.model;
