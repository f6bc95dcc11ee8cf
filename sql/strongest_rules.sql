-- A model's ten strongest rules: those whose class is most above its rate in the whole table.
-- Change 'late_orders' to your model, and 20 to the fewest rows that a rule must cover.
SELECT r.rule, r.condition_text, r.prediction, r.support, r.confidence, r.lift
FROM sqlmine_rules AS r
WHERE r.model = 'late_orders' AND r.support >= 20
ORDER BY r.lift DESC, r.support DESC, r.rule
LIMIT 10;
