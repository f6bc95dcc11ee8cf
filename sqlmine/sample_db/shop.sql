-- The sample shop: an invented seller of home and garden goods, with patterns planted for sqlmine to find.
-- Run it on an empty DuckDB database. Each pattern is marked "Planted" where it is made.

-- Random draws ----------------------------------------------------------------------------------------------

-- hash() and random() change between DuckDB versions, so a draw is integer arithmetic on a row's id (below a
-- million) and a salt, one salt for each decision. Squaring modulo a prime makes the salts independent: with
-- a linear step, each would be a shifted copy of the others.
CREATE TEMP MACRO scramble(x) AS (x * x + 1234567) % 2147483647;
CREATE TEMP MACRO draw(id, salt, low, high) AS
    low + scramble(scramble((salt::BIGINT * 1000000 + id) * 48271 % 2147483647)) % (high - low + 1);
CREATE TEMP MACRO chance(id, salt, percentage) AS draw(id, salt, 1, 100) <= percentage;
CREATE TEMP MACRO pick(id, salt, choices) AS choices[draw(id, salt, 1, len(choices))];

-- Schema ----------------------------------------------------------------------------------------------------

CREATE TABLE categories (
    category_id   INTEGER PRIMARY KEY,
    category_name VARCHAR NOT NULL
);

CREATE TABLE suppliers (
    supplier_id    INTEGER PRIMARY KEY,
    supplier_name  VARCHAR NOT NULL,
    city           VARCHAR NOT NULL,
    country        VARCHAR NOT NULL,
    lead_time_days INTEGER NOT NULL
);

CREATE TABLE products (
    product_id   INTEGER PRIMARY KEY,
    category_id  INTEGER NOT NULL REFERENCES categories (category_id),
    supplier_id  INTEGER NOT NULL REFERENCES suppliers (supplier_id),
    product_name VARCHAR NOT NULL,
    unit_price   DECIMAL(8, 2) NOT NULL,
    description  VARCHAR NOT NULL,
    discontinued BOOLEAN NOT NULL
);

CREATE TABLE shippers (
    shipper_id   INTEGER PRIMARY KEY,
    shipper_name VARCHAR NOT NULL,
    phone        VARCHAR NOT NULL
);

CREATE TABLE employees (
    employee_id INTEGER PRIMARY KEY,
    full_name   VARCHAR NOT NULL,
    title       VARCHAR NOT NULL,
    hire_date   DATE NOT NULL,
    reports_to  INTEGER REFERENCES employees (employee_id)
);

CREATE TABLE customers (
    customer_id     INTEGER PRIMARY KEY,
    company_name    VARCHAR NOT NULL UNIQUE,
    email           VARCHAR NOT NULL,
    phone           VARCHAR NOT NULL,
    city            VARCHAR NOT NULL,
    country         VARCHAR NOT NULL,
    segment         VARCHAR NOT NULL,
    signup_date     DATE NOT NULL,
    annual_spend    VARCHAR NOT NULL,  -- numbers, words and ranges, as people type them
    support_tickets INTEGER NOT NULL,
    satisfaction    VARCHAR NOT NULL,
    notes           VARCHAR,
    churned         BOOLEAN NOT NULL
);

CREATE TABLE orders (
    order_id      INTEGER PRIMARY KEY,
    customer_id   INTEGER NOT NULL REFERENCES customers (customer_id),
    employee_id   INTEGER NOT NULL REFERENCES employees (employee_id),
    shipper_id    INTEGER NOT NULL REFERENCES shippers (shipper_id),
    order_date    DATE NOT NULL,
    required_date DATE NOT NULL,
    priority      VARCHAR NOT NULL,
    channel       VARCHAR NOT NULL,
    weight_kg     DECIMAL(4, 1) NOT NULL,
    weight_lb     DECIMAL(5, 2) NOT NULL,
    freight       DECIMAL(8, 2) NOT NULL,
    currency      VARCHAR NOT NULL,
    ship_city     VARCHAR NOT NULL,
    ship_country  VARCHAR NOT NULL,
    tracking_code VARCHAR NOT NULL UNIQUE,
    notes         VARCHAR,
    late          BOOLEAN  -- NULL until the order ships
);

-- Orders to try `sqlmine predict` on: the same columns, without the answer.
CREATE TABLE new_orders (
    order_id      INTEGER PRIMARY KEY,
    customer_id   INTEGER NOT NULL REFERENCES customers (customer_id),
    employee_id   INTEGER NOT NULL REFERENCES employees (employee_id),
    shipper_id    INTEGER NOT NULL REFERENCES shippers (shipper_id),
    order_date    DATE NOT NULL,
    required_date DATE NOT NULL,
    priority      VARCHAR NOT NULL,
    channel       VARCHAR NOT NULL,
    weight_kg     DECIMAL(4, 1) NOT NULL,
    weight_lb     DECIMAL(5, 2) NOT NULL,
    freight       DECIMAL(8, 2) NOT NULL,
    currency      VARCHAR NOT NULL,
    ship_city     VARCHAR NOT NULL,
    ship_country  VARCHAR NOT NULL,
    tracking_code VARCHAR NOT NULL UNIQUE,
    notes         VARCHAR
);

-- Kept apart from orders, where shipped_date would give `late` away.
CREATE TABLE shipments (
    order_id     INTEGER PRIMARY KEY REFERENCES orders (order_id),
    shipped_date DATE NOT NULL
);

CREATE TABLE order_lines (
    order_id   INTEGER REFERENCES orders (order_id),
    product_id INTEGER REFERENCES products (product_id),
    unit_price DECIMAL(8, 2) NOT NULL,
    quantity   INTEGER NOT NULL,
    discount   DECIMAL(3, 2) NOT NULL,
    returned   BOOLEAN NOT NULL,
    PRIMARY KEY (order_id, product_id)
);

-- Places, staff and catalogue -------------------------------------------------------------------------------

-- Planted: the city determines the country, in every table that has both.
CREATE TEMP TABLE cities AS
SELECT row_number() OVER (ORDER BY city) AS city_id, city, country
FROM (
    SELECT country, unnest(names) AS city
    FROM (VALUES
        ('Australia',   ['Adelaide', 'Hobart', 'Perth']),
        ('Canada',      ['Calgary', 'Halifax', 'Winnipeg']),
        ('France',      ['Bordeaux', 'Dijon', 'Rennes']),
        ('Germany',     ['Bremen', 'Dresden', 'Freiburg']),
        ('Italy',       ['Bologna', 'Genoa', 'Verona']),
        ('Japan',       ['Kobe', 'Nagoya', 'Sendai']),
        ('Netherlands', ['Delft', 'Groningen', 'Utrecht']),
        ('Poland',      ['Gdansk', 'Lublin', 'Poznan']),
        ('Spain',       ['Bilbao', 'Granada', 'Zaragoza']),
        ('Sweden',      ['Kalmar', 'Lund', 'Uppsala'])
    ) AS countries (country, names)
);

INSERT INTO shippers VALUES
    (1, 'Quillwing Post', '555-0101'),
    (2, 'Marrowgate Freight', '555-0102'),
    (3, 'Snailbrook Couriers', '555-0103');

-- One statement for each rank: a manager must exist before anyone can report to them.
INSERT INTO employees VALUES (1, 'Odile Varnwick', 'Director', '2015-03-02', NULL);
INSERT INTO employees VALUES
    (2, 'Tomas Quillfeld', 'Team lead', '2016-09-12', 1),
    (3, 'Amara Dellowby', 'Team lead', '2017-05-08', 1);
INSERT INTO employees VALUES
    (4, 'Ravi Ostermoor', 'Account manager', '2018-01-15', 2),
    (5, 'Lena Brackenvold', 'Order clerk', '2019-10-07', 2),
    (6, 'Kenji Thornavel', 'Order clerk', '2020-06-22', 2),
    (7, 'Ines Marlowick', 'Account manager', '2021-02-01', 3),
    (8, 'Pavel Underhay', 'Order clerk', '2022-08-29', 3);

INSERT INTO suppliers
SELECT id, name, city, country, draw(id, 1, 3, 28)
FROM (VALUES
    (1, 'Ashquill Works'), (2, 'Brindlemoor Mill'), (3, 'Cinderwhistle Crafts'), (4, 'Dapplewick Goods'),
    (5, 'Elderspoke Trading'), (6, 'Fallowmere Makers'), (7, 'Gorsewhittle Studio'), (8, 'Hazelthrum Supply')
) AS names (id, name)
JOIN cities ON city_id = draw(id, 2, 1, 30)
ORDER BY id;

CREATE TEMP TABLE catalogue AS
FROM (VALUES
    (1, 'Kitchen',    ['kettle', 'skillet', 'bread tin', 'colander', 'pepper mill']),
    (2, 'Glassware',  ['tumbler', 'carafe', 'vase', 'storage jar', 'fruit bowl']),
    (3, 'Textiles',   ['blanket', 'apron', 'cushion', 'tablecloth', 'towel']),
    (4, 'Garden',     ['trowel', 'watering can', 'planter', 'rake', 'bird feeder']),
    (5, 'Lighting',   ['desk lamp', 'lantern', 'wall light', 'night light', 'lampshade']),
    (6, 'Stationery', ['notebook', 'pencil set', 'letter tray', 'planner', 'clipboard'])
) AS catalogue (category_id, category_name, items);

INSERT INTO categories SELECT category_id, category_name FROM catalogue ORDER BY category_id;

-- 60 products: each item in two styles.
INSERT INTO products
SELECT
    id, category_id, draw(id, 10, 1, 8), style || ' ' || item, draw(id, 11, 4, 48) + 0.50,
    concat_ws(' ', 'This', item,
        pick(id, 12, ['is finished by hand', 'is made in small batches', 'comes in four colours']), 'and',
        pick(id, 13, ['stands up to daily use.', 'arrives in a gift box.', 'has a two-year guarantee.'])),
    chance(id, 14, 12)
FROM (
    SELECT row_number() OVER (ORDER BY category_id, item, style) AS id, category_id, item, style
    FROM (SELECT category_id, unnest(items) AS item FROM catalogue)
    CROSS JOIN (VALUES ('Classic'), ('Modern')) AS styles (style)
)
ORDER BY id;

-- Customers -------------------------------------------------------------------------------------------------

-- What is true of each customer. The table shows `spend` only through the text of annual_spend.
CREATE TEMP TABLE customer_facts AS
SELECT
    id, city, country,
    -- 12 x 10 x 5 names: one for each customer.
    ['Alder', 'Bramble', 'Copper', 'Dusk', 'Ember', 'Fern', 'Gale', 'Heron', 'Ivy', 'Juniper', 'Kestrel',
        'Lark'][id % 12 + 1]
        || ['whistle', 'thrum', 'spindle', 'quill', 'mallow', 'fettle', 'wimble', 'tarn', 'dapple',
            'noggin'][id // 12 % 10 + 1]
        || ' ' || ['Group', 'House', 'Partners', 'Collective', 'Guild'][(id + id // 120) % 5 + 1] AS name,
    10 * draw(id, 20, 5, 200) AS spend,
    least(draw(id, 21, 0, 9), draw(id, 22, 0, 9)) AS tickets,
    pick(id, 23, ['very low', 'low', 'low', 'medium', 'medium', 'medium', 'high', 'high', 'high',
        'very high']) AS satisfaction
FROM range(1, 601) AS ids (id)
JOIN cities ON city_id = draw(id, 24, 1, 30);

INSERT INTO customers
SELECT
    id, name, lower(replace(name, ' ', '.')) || '@example.com', printf('555-%04d', 1000 + id * 4099 % 9000),
    city, country,
    pick(id, 25, ['retail', 'retail', 'hospitality', 'office', 'wholesale']),
    DATE '2019-01-01' + draw(id, 26, 0, 1825)::INTEGER,
    -- Planted: about two thirds are numbers; the words and ranges agree with the amount that they hide.
    CASE
        WHEN id % 200 = 77 THEN 'n/a'
        WHEN chance(id, 27, 66) THEN spend::VARCHAR
        WHEN spend > 1800 AND chance(id, 28, 20) THEN '>1800'
        WHEN chance(id, 29, 7) THEN printf('%d-%d', spend // 100 * 100, spend // 100 * 100 + 100)
        WHEN spend <= 350 THEN 'very low'
        WHEN spend <= 800 THEN 'low'
        WHEN spend <= 1200 THEN 'medium'
        WHEN spend <= 1400 AND chance(id, 30, 40) THEN 'fairly high'
        WHEN spend <= 1700 THEN 'high'
        ELSE 'very high'
    END,
    tickets, satisfaction,
    CASE WHEN chance(id, 31, 60) THEN concat_ws(' ',
        pick(id, 32, ['Met us at a trade fair', 'Came through a referral', 'Found the catalogue online',
            'Answered a mailing', 'Walked into the showroom', 'Asked for samples']), 'in',
        pick(id, 33, ['spring', 'summer', 'autumn', 'winter']), 'and',
        pick(id, 34, ['prefers a call in the morning.', 'wants invoices on paper.', 'plans a second site.',
            'likes to see new ranges early.', 'has a new buyer.', 'closes for a month each year.']))
    END,
    -- Planted: small spenders leave unless they are well satisfied, and the others leave after many support
    -- tickets. 4% of the labels are flipped.
    CASE
        WHEN spend <= 800 THEN satisfaction IN ('very low', 'low') OR spend <= 350 AND satisfaction = 'medium'
        ELSE tickets >= 7
    END <> chance(id, 35, 4)
FROM customer_facts
ORDER BY id;

-- Orders ----------------------------------------------------------------------------------------------------

-- Orders 1 to 5000 span two years and the last 100 have not shipped. Orders 5001 to 5025 are new_orders.
-- Lines come first, because freight depends on them. An order has one to five; stepping through the products
-- by at most 11 keeps its products distinct.
CREATE TEMP TABLE all_lines AS
SELECT
    order_id, order_id * 10 + line AS id, product_id, category_id, unit_price,
    draw(id, 40, 1, 12) AS quantity,
    pick(id, 41, [0.00, 0.00, 0.00, 0.05, 0.10, 0.20]) AS discount
FROM (
    SELECT
        order_id, line,
        (draw(order_id, 42, 0, 59) + line * draw(order_id, 43, 1, 11)) % 60 + 1 AS product_id
    FROM range(1, 5026) AS ids (order_id)
    CROSS JOIN range(1, 6) AS lines (line)
    WHERE line <= pick(order_id, 44, [1, 2, 2, 2, 3, 3, 3, 3, 4, 5])
)
JOIN products USING (product_id);

CREATE TEMP TABLE drawn_orders AS
SELECT
    id AS order_id,
    draw(id, 50, 1, 600) AS customer_id,
    draw(id, 51, 2, 8) AS employee_id,
    draw(id, 52, 1, 3) AS shipper_id,
    DATE '2024-01-01' + ((id - 1) * 731 // 5000)::INTEGER AS order_date,
    if(chance(id, 53, 35), 'express', 'standard') AS priority,
    order_date + if(priority = 'express', 4, 14) AS required_date,
    pick(id, 54, ['web', 'web', 'web', 'email', 'phone']) AS channel,
    draw(id, 55, 5, 400) * 0.1 AS weight_kg,
    -- Planted: columns that a profile should drop. One repeats another, one is constant, one is a key.
    round(weight_kg * 2.20462, 2) AS weight_lb,
    'EUR' AS currency,
    printf('TR-%06X', id * 10368889 % 16777216) AS tracking_code,
    -- Planted: freight rises with the value of the order's lines. From 2025, shipper 2 charges 40% more for express.
    round((total * 0.04 + draw(id, 56, 300, 900) * 0.01)
        * if(year(order_date) >= 2025 AND shipper_id = 2 AND priority = 'express', 1.4, 1), 2) AS freight,
    CASE WHEN chance(id, 57, 40) THEN concat_ws(' ',
        pick(id, 58, ['Leave the parcel', 'Please drop the boxes', 'Unload everything', 'Hand the goods over',
            'Stack the cartons', 'Put the delivery']),
        pick(id, 59, ['at the side door', 'at reception', 'by the loading bay', 'in the back yard',
            'at the gatehouse', 'in the storeroom', 'on the first floor']), 'and',
        pick(id, 60, ['ring the bell', 'call the buyer', 'ask for a signature', 'send a photo',
            'tell the caretaker', 'collect the empty crates']),
        pick(id, 61, ['before noon.', 'if you can.', 'on arrival.', 'before you go.', 'as last time.']))
    END AS notes
FROM (
    SELECT order_id AS id, sum(unit_price * quantity * (1 - discount)) AS total
    FROM all_lines
    GROUP BY order_id
);

-- Planted: each customer who has churned stopped ordering on some day from April 2024 to October 2025, and retail
-- customers order seldom. The orders that they do not place go to a regular customer of the same city who is
-- equally a wholesaler or not, so that no other pattern changes.
CREATE TEMP TABLE all_orders AS
SELECT drawn_orders.* REPLACE (
    if(regulars IS NOT NULL AND (
            churned AND order_date > DATE '2024-04-01' + draw(customer_id, 36, 0, 570)::INTEGER
            OR segment = 'retail' AND chance(order_id, 66, 60)),
        pick(order_id, 65, regulars), customer_id) AS customer_id)
FROM drawn_orders
JOIN (
    SELECT
        customer_id, churned, segment,
        list_sort(list(customer_id) FILTER (NOT churned AND segment <> 'retail') OVER alike) AS regulars
    FROM customers
    WINDOW alike AS (PARTITION BY city, segment = 'wholesale')
) USING (customer_id);

INSERT INTO orders BY NAME
SELECT
    all_orders.*, city AS ship_city, country AS ship_country,
    CASE
        WHEN order_id > 4900 THEN NULL
        -- Planted: shipper 3 is late with heavy parcels.
        WHEN shipper_id = 3 AND weight_kg > 20 THEN true
        -- Planted: express orders do not reach overseas countries in time.
        WHEN priority = 'express' AND country IN ('Australia', 'Canada', 'Japan') THEN true
        -- Planted, and seen only with a join to customers: wholesalers' phone orders are late.
        WHEN segment = 'wholesale' AND channel = 'phone' THEN true
        ELSE false
    END <> chance(order_id, 62, 7) AS late  -- 7% of the labels are flipped
FROM all_orders
JOIN customers USING (customer_id)
WHERE order_id <= 5000
ORDER BY order_id;

INSERT INTO new_orders BY NAME
SELECT all_orders.*, city AS ship_city, country AS ship_country
FROM all_orders
JOIN customers USING (customer_id)
WHERE order_id > 5000
ORDER BY order_id;

-- An order is late exactly when shipped_date > required_date.
INSERT INTO shipments
SELECT order_id, required_date + if(late, draw(order_id, 63, 1, 6), -draw(order_id, 64, 0, 3))::INTEGER
FROM orders
WHERE late IS NOT NULL
ORDER BY order_id;

INSERT INTO order_lines
SELECT
    order_id, product_id, unit_price, quantity, discount,
    -- Planted: returns are rare, except for glassware in bulk. Nothing comes back before it ships.
    late IS NOT NULL AND chance(id, 70, if(category_name = 'Glassware' AND quantity >= 8, 25, 2))
FROM all_lines
JOIN orders USING (order_id)
JOIN categories USING (category_id)
ORDER BY order_id, product_id;

-- Leave only the shop behind, so that nothing here shadows a name on this connection.
DROP TABLE all_orders;
DROP TABLE drawn_orders;
DROP TABLE all_lines;
DROP TABLE customer_facts;
DROP TABLE catalogue;
DROP TABLE cities;
DROP MACRO pick;
DROP MACRO chance;
DROP MACRO draw;
DROP MACRO scramble;
