-- The text of a SELECT that gives one rule's rows. Run that text on the database that holds the table.
-- It also finds rows without a target, which the rule's support does not count.
-- Change 'late_orders' to your model, and 4 to the number of the rule.
-- REPLACE fills a template, because engines do not agree on how to concatenate.
SELECT REPLACE(
    REPLACE('SELECT * FROM (<source_sql>) AS mined WHERE <condition_sql>', '<source_sql>', m.source_sql),
    '<condition_sql>', r.condition_sql
) AS rows_sql
FROM sqlmine_rules AS r
JOIN sqlmine_models AS m ON m.model = r.model
WHERE r.model = 'late_orders' AND r.rule = 4;
