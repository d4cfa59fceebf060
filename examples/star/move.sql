-- A customer moves.
UPDATE customer SET city = 'York' WHERE shop = 'north' AND id = 1;
