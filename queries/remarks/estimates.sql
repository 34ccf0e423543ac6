-- That the rows come from ordinary samples, and how many of those have no callers.
SELECT printf('these are estimates from %,d samples of %s', samples, name)
       || iif(alone, printf('; %,d have no known caller', alone), '')
       || iif(alone = samples, ': record with -g, or with a trace', '')
FROM (SELECT *, (SELECT total(self_samples) FROM sample_totals JOIN call_paths ON id = call_path_id
                 WHERE evsel_id = e.evsel_id AND parent_id = 1) AS alone
      FROM sampled_events AS e
      WHERE iif(:event IS NULL, is_default, name = :event));
