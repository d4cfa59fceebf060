-- The shops' own database, as it stands at the end of January.
CREATE TABLE product (id integer PRIMARY KEY, name text NOT NULL, category text NOT NULL);
CREATE TABLE customer (shop text, id integer, name text NOT NULL, city text NOT NULL, PRIMARY KEY (shop, id));
CREATE TABLE receipt (
    shop text, id integer, customer_id integer NOT NULL, sold_at timestamptz NOT NULL,
    PRIMARY KEY (shop, id), FOREIGN KEY (shop, customer_id) REFERENCES customer
);
CREATE TABLE line (
    shop text, receipt_id integer, position integer, product_id integer NOT NULL REFERENCES product,
    quantity integer NOT NULL, price numeric(7, 2) NOT NULL,
    PRIMARY KEY (shop, receipt_id, position), FOREIGN KEY (shop, receipt_id) REFERENCES receipt
);

INSERT INTO product VALUES (1, 'Coffee', 'Drinks'), (2, 'Tea', 'Drinks'), (3, 'Bread', 'Bakery');
INSERT INTO customer VALUES ('north', 1, 'Customer 1', 'Leeds'), ('south', 1, 'Customer 2', 'Brighton');
INSERT INTO receipt VALUES ('north', 1, 1, '2024-01-10 09:00Z'), ('south', 1, 1, '2024-01-11 16:30Z');
INSERT INTO line VALUES ('north', 1, 1, 1, 2, 4.50), ('north', 1, 2, 3, 1, 2.20), ('south', 1, 1, 2, 3, 3.00);
