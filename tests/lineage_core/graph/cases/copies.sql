CREATE TABLE feed (id INT, price INT);
CREATE TABLE goods AS SELECT id, price FROM feed;

-- case: a rebuild through three copies keeps the upstream
CREATE TABLE one AS SELECT * FROM goods;
CREATE TABLE two AS SELECT * FROM one;
CREATE TABLE three AS SELECT * FROM two;
DROP TABLE goods;
CREATE TABLE goods AS SELECT * FROM three;
-- tables: feed -> goods, goods -> one, one -> two, two -> three, three -> goods

-- case: a column that only sits beside a copy is no rebuild
CREATE TABLE rates (id INT, rate INT);
CREATE TABLE mixed AS SELECT goods.price, rates.id, rate FROM goods, rates;
INSERT OVERWRITE goods SELECT id, rate FROM mixed;
-- tables: goods -> mixed, rates -> mixed, mixed -> goods

-- case: a column retyped by copy and rename keeps its source
ALTER TABLE goods ADD COLUMN exact DECIMAL(9, 2);
UPDATE goods SET exact = price / 100 WHERE true;
ALTER TABLE goods DROP COLUMN price;
ALTER TABLE goods RENAME COLUMN exact TO price;
-- tables: feed -> goods
-- edge: feed.price -> goods.price has kind=transformation

-- case: so does a column that a rebuild gives another name
CREATE TABLE next AS SELECT id, price AS cost FROM goods;
ALTER TABLE goods SWAP WITH next;
DROP TABLE next;
-- columns: feed.id -> goods.id, goods.id -> goods.id, feed.price -> goods.cost

-- case: a renamed table keeps the chain to its reader only while it has one
CREATE TABLE report AS SELECT price FROM goods;
ALTER TABLE goods RENAME wares;
CREATE TABLE summary AS SELECT price FROM wares;
ALTER TABLE wares RENAME stock;
DROP TABLE report;
-- tables: feed -> wares, wares -> summary, feed -> stock

-- case: edges within a renamed database move whole
CREATE TABLE lab.first AS SELECT price FROM goods;
CREATE VIEW lab.shown AS SELECT price FROM lab.first;
CREATE TABLE lab.second AS SELECT price FROM lab.shown;
ALTER DATABASE lab RENAME shop;
-- tables: feed -> goods, goods -> shop.first, shop.first -> shop.shown, shop.first -> shop.second
-- edge: shop.first.price -> shop.second.price has via=shop.shown via_columns=shop.shown.price

-- case: a materialized view regains a column that comes back
CREATE MATERIALIZED VIEW prices REFRESH MANUAL AS SELECT price FROM feed;
ALTER TABLE feed DROP COLUMN price;
ALTER TABLE feed ADD COLUMN price BIGINT;
-- columns: feed.id -> goods.id, feed.price -> prices.price

-- case: swapping in a scratch table that was never seen is reported
ALTER TABLE goods SWAP WITH goods__dbt_tmp;
-- tables:
-- problems: unknown_schema

-- case: a model that dbt built and never put in place takes its name when the scripts end
CREATE VIEW cheap__dbt_tmp AS SELECT * FROM priced;
CREATE TABLE priced__dbt_tmp AS SELECT price FROM goods;
CREATE TABLE probe__dbt_tmp AS SELECT id FROM goods;
INSERT INTO feed (id) SELECT id FROM probe__dbt_tmp;
-- nodes: feed, goods, priced, cheap
-- edge: priced.price -> cheap.price has kind=identity
