\dt
\d
\d exam
\d+ course
\d exam_pkey
\dn
\dt *.c*
\dv bulkhead.*
\l
\set FETCH_COUNT 2
select * from course order by id;
\copy (select * from exam order by id) to stdout csv header
