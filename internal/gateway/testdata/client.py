"""Uses the gateway as Python programs would, and prints what they see."""

import datetime
import decimal

import psycopg
import sqlalchemy

with psycopg.connect() as c:
    day = datetime.date(2024, 1, 31)
    for binary in (False, True):
        row = c.execute(
            "select id, fee, taken_on from exam where school = %s and fee > %s and taken_on = %s and id = any(%s) and course_id < %s",
            ["north", decimal.Decimal("9.499"), day, [1, 2], 1.5],
            binary=binary,
        ).fetchone()
        print("row:", *row)
    print("prepared:", {c.execute("select title from course where id = %s", [2], prepare=True).fetchone() for _ in range(3)})
    with c.cursor("named") as cursor:
        cursor.itersize = 2
        cursor.execute("select id from course where id > %s order by id", [0])
        print("cursor:", [id for id, in cursor])
    try:
        with c.transaction():
            c.execute("select nothing from course")
    except psycopg.errors.UndefinedColumn:
        print("savepoint:", c.execute("select count(*) from course").fetchone())
    with c.cursor().copy("copy (select id, fee from exam where school = 'north' order by id) to stdout (format binary)") as copy:
        copy.set_types(["int8", "numeric"])
        print("copy:", list(copy.rows()))
    c.rollback()

engine = sqlalchemy.create_engine("postgresql+psycopg2://")
inspector = sqlalchemy.inspect(engine)
print("schemas:", inspector.get_schema_names())
print("tables:", sorted(inspector.get_table_names()), inspector.has_table("exam"), inspector.has_table("vault"))
print("views:", sorted(inspector.get_view_names("bulkhead")))
metadata = sqlalchemy.MetaData()
metadata.reflect(engine)
exam, course = metadata.tables["exam"], metadata.tables["course"]
print("columns:", ", ".join(f"{c.name} {c.type}" for c in exam.columns))
print("keys:", [c.name for c in exam.primary_key], [k.target_fullname for k in exam.foreign_keys])
with engine.connect() as connection:
    query = sqlalchemy.select(course.c.title).select_from(exam.join(course)).where(exam.c.taken_on == day)
    print("joined:", connection.execute(query).all())
