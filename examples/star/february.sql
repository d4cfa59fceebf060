-- Both shops sell, and one of them keys in a negative quantity.
INSERT INTO receipt VALUES ('north', 2, 1, '2024-02-20 10:00Z'), ('south', 2, 1, '2024-02-21 12:00Z');
INSERT INTO line VALUES ('north', 2, 1, 1, 1, 4.50), ('south', 2, 1, 3, -4, 2.20);
