-- The rules, in every stored model, that test one column. Those that cover most rows come first.
-- Change 'weight_kg' to your column.
SELECT r.model, r.rule, r.condition_text, r.prediction, r.support, r.confidence
FROM sqlmine_rules AS r
WHERE EXISTS (
    SELECT 1
    FROM sqlmine_conditions AS c
    WHERE c.model = r.model AND c.rule = r.rule AND c.column_name = 'weight_kg'
)
ORDER BY r.model, r.support DESC, r.rule;
