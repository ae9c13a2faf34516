CREATE TABLE orders (id INT, amount INT, state STRING, note STRING) COMMENT 'What was sold'
CREATE TABLE refunds (id INT, amount INT)
CREATE TABLE totals (id INT, amount INT)
CREATE VIEW money AS SELECT id, amount FROM orders WHERE state = 'paid'
INSERT INTO totals SELECT id, amount FROM money
CREATE OR REPLACE VIEW money AS SELECT id, amount FROM refunds
INSERT INTO totals SELECT id, amount FROM money
CREATE TABLE shares AS SELECT id, top / bottom AS share FROM (SELECT id, sum(amount) AS top, count(state) AS bottom FROM orders GROUP BY id) q
CREATE TABLE report (id INT, amount INT)
INSERT OVERWRITE report SELECT id, amount FROM refunds
INSERT OVERWRITE report WITH unread AS (SELECT note FROM orders) SELECT id, amount FROM orders
CREATE MATERIALIZED VIEW by_state REFRESH MANUAL AS SELECT state, sum(amount) AS amount FROM orders GROUP BY state
SUBMIT TASK nightly SCHEDULE EVERY (INTERVAL 1 DAY) AS INSERT INTO refunds SELECT id, -amount FROM orders WHERE amount < 0
CREATE TABLE staged__dbt_tmp AS SELECT id, state FROM orders
CREATE TABLE staged AS SELECT id FROM staged__dbt_tmp
DROP TABLE staged__dbt_tmp
CREATE TABLE tmp_orders_20260105 AS SELECT id FROM orders
INSERT INTO FILES ('path' = 's3://lake/out/', 'format' = 'parquet') SELECT id FROM totals
INSERT INTO later SELECT k FROM unseen
CREATE TABLE step AS SELECT id FROM orders
CREATE TABLE sink AS SELECT id FROM step
DROP TABLE step
