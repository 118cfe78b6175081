"""`compare`: scoring methods on the same splits.

`tasks` splits each data set, and `time_budget` may thin the splits out. Each row of a comparison is
a candidate, which `trial` fits and tests on one split. `jobs` gets each outcome from the cache,
this process or a cluster. `records` scores the outcomes in any order, `result` tests the
differences, and `verdict` says what they come to.
"""
