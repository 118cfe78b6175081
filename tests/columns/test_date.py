import pytest

import skewless as sk


@pytest.mark.parametrize("ending", ["csv", "arff", "parquet"])
def test_the_first_and_the_last_date_of_a_database_are_read_and_written(file, tmp_path, ending):
    data = sk.read(file("t.csv", "until,y\n9999-12-31,0\n2024-03-01,1\n,0\n0001-01-01,1\n"), "y")
    sk.write(data, tmp_path / f"out.{ending}")
    for table in (data, sk.read(tmp_path / f"out.{ending}", "y")):
        assert table.X["until"].dt.year.fillna(0).tolist() == [9999, 2024, 0, 1]
